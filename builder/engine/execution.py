"""Running a run of any kind from wherever it stopped. The app starts this module, with a run's id, as its worker."""

import sys
from collections.abc import Callable

from builder.calibration import conduct as calibration
from builder.contest import conduct as contest
from builder.duel import conduct as duel
from builder.engine import session
from builder.store import runs
from builder.study import conduct as study


def execute(run_id: str) -> None:
    """Returns when the run is done, cancelled or waiting for a reply. A failure is stored and then raised."""
    run = runs.get(runs.get(run_id).settings.get("study") or run_id)  # a part goes on only with its whole study
    session.conduct(run.id, _PLANS[run.kind])


_PLANS: dict[str, Callable[[session.Session], str]] = {
    "contest": contest.conduct,
    "study": study.conduct,
    "duel": duel._conduct,
    "calibration": lambda own: calibration.conduct(own.run.id, execute),
}

if __name__ == "__main__":
    execute(sys.argv[1])
