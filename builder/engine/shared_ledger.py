"""A run's spending, counted in the database, so that its cap holds across all its parts, processes and machines."""

from collections.abc import Callable
from dataclasses import asdict

from builder.store import runs
from builder.store.tables import Run
from students.policies.hosted.spending import Cap, Ledger, Spend


class SharedLedger(Ledger):
    """What a request sets aside counts as spent until its bill is known, so a kill leaves it charged at that most."""

    def __init__(
        self, run_id: str, check: Callable[[], None] | None = None, interrupt: Callable[[], None] | None = None
    ) -> None:
        whole = runs.whole(run_id)
        super().__init__(cap_of(whole), spent_by(whole), check=check, interrupt=interrupt)
        self._run_id, self._whole, self._others = run_id, whole.id, 0

    def _take(self, most: Spend) -> bool:
        while not runs.spend(self._whole, asdict(most) | {"in_flight": 1}, self.cap.limits()):
            whole = runs.get(self._whole)
            self.spent, self._others = spent_by(whole), whole.in_flight
            if self.cap.passed_by(self.spent + most):  # otherwise a request has settled in the meantime
                return False
        return True

    def _in_flight(self) -> bool:
        return self._others > 0

    def _settle(self, most: Spend, bill: Spend) -> None:
        runs.spend(self._whole, asdict(bill - most) | {"in_flight": -1})
        if self._run_id != self._whole:
            runs.spend(self._run_id, asdict(bill))


def cap_of(run: Run) -> Cap:
    """The cap in force. Until the run has started, that is only what the user set."""
    return Cap(**(run.settings.get("cap", {}) if run.cap is None else run.cap))


def spent_by(run: Run) -> Spend:
    return Spend(run.tokens, run.cost, run.unpriced)
