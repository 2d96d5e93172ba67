"""Running a run of any kind from wherever it stopped. The app starts this module, with a run's id, as its worker."""

import sys
from collections.abc import Callable

from builder.runs import session
from builder.runs.calibration import conduct as calibration
from builder.runs.contest import _conduct as contest
from builder.runs.duels import conduct as duel
from builder.store import runs


def execute(run_id: str) -> None:
    """Returns when the run is done, cancelled or waiting for a reply. A failure is stored and then raised."""
    session.conduct(run_id, _PLANS[runs.get(run_id).kind])


_PLANS: dict[str, Callable[[session.Session], str]] = {
    "contest": contest.conduct,
    "duel": duel._conduct,
    "calibration": lambda own: calibration.conduct(own.run.id, execute),
}

if __name__ == "__main__":
    execute(sys.argv[1])
