"""Running a run of any kind from wherever it stopped. The app starts this module, with a run's id, as its worker."""

import sys

from builder.engine import session
from builder.engine.kinds import kind_of
from builder.store import runs


def execute(run_id: str) -> None:
    """Returns when the run is done, cancelled, paused or waiting for a reply. A failure is stored and then raised."""
    run = runs.whole(run_id)
    session.conduct(run.id, kind_of(run).conduct)


if __name__ == "__main__":
    execute(sys.argv[1])
