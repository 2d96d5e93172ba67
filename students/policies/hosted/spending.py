"""Counting tokens and cost against a hard cap."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pydantic import Field

from blocks.support.errors import TeachbackError
from blocks.support.files import Strict


class Cap(Strict):
    cost: float | None = Field(default=None, ge=0)  # needs prices on the endpoints
    tokens: int | None = Field(default=None, ge=0)


class CapReached(TeachbackError):
    """The next request could pass the cap, so it was not sent."""


@dataclass
class Spend:
    tokens: int = 0
    cost: float = 0.0


class Ledger:
    """A request sets aside the most that it could use before it is sent, so concurrent ones cannot pass the cap."""

    def __init__(
        self,
        cap: Cap | None = None,
        spent: Spend | None = None,
        on_change: Callable[[Spend], None] | None = None,
        check: Callable[[], None] | None = None,
    ) -> None:
        """`check` is called before each request and while one waits to be retried. It raises to stop them."""
        self._check = check or (lambda: None)
        self.spent = spent or Spend()
        self._cap, self._on_change = cap or Cap(), on_change
        self._held: list[Spend] = []
        self._turn = threading.Condition()

    @contextmanager
    def reserve(self, most: Spend) -> Iterator[Spend]:
        """Yields the bill for the caller to fill in."""
        with self._turn:
            self._turn.wait_for(lambda: self._fits(most) or not self._held)
            if not self._fits(most):
                raise self._reached(most)
            self._held.append(most)
        bill = Spend()
        try:
            self._check()
            yield bill
        finally:
            with self._turn:
                self._held.remove(most)
                self.spent = Spend(self.spent.tokens + bill.tokens, self.spent.cost + bill.cost)
                self._turn.notify_all()
                if self._on_change:
                    self._on_change(self.spent)

    def _reached(self, most: Spend) -> CapReached:
        return CapReached(
            f"Stopped at the cap: {self.spent.tokens:,} tokens and {self.spent.cost:.4f} are spent, and the next "
            f"request could take {most.tokens:,} tokens and {most.cost:.4f}. Resume with a higher cap."
        )

    def _fits(self, most: Spend) -> bool:
        everything = [self.spent, most, *self._held]
        totals = (
            (sum(s.tokens for s in everything), self._cap.tokens),
            (sum(s.cost for s in everything), self._cap.cost),
        )
        return all(cap is None or total <= cap for total, cap in totals)
