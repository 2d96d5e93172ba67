"""A run's spending, counted in the database, so that its cap holds across all its processes and machines."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from builder.engine.settings import stored_settings
from builder.store import runs
from students.policies.hosted.spending import Cap, Ledger, Spend


class SharedLedger(Ledger):
    """What a request sets aside counts as spent until its bill is known, so a kill leaves it charged at that most."""

    def __init__(self, run_id: str, check: Callable[[], None] | None = None) -> None:
        run = runs.get(run_id)
        super().__init__(Cap(**stored_settings(run)["cap"]), Spend(run.tokens, run.cost), check=check)
        self._run_id = run_id

    @contextmanager
    def reserve(self, most: Spend) -> Iterator[Spend]:
        with self._turn:
            while not runs._spend(self._run_id, most.tokens, most.cost, self._cap.tokens, self._cap.cost):
                if not self._held:
                    run = runs.get(self._run_id)
                    self.spent = Spend(run.tokens, run.cost)
                    raise self._reached(most)
                self._turn.wait()
            self._held.append(most)
        bill = Spend()
        try:
            self._check()
            yield bill
        finally:
            with self._turn:
                self._held.remove(most)
                self._turn.notify_all()
                runs._spend(self._run_id, bill.tokens - most.tokens, bill.cost - most.cost)
