"""Counting tokens and dollars against a hard cap, and giving up requests when their run is cancelled."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from time import monotonic
from typing import TypeVar

from pydantic import Field

from blocks.support.errors import SetOption, TeachbackError
from blocks.support.files import Strict

CHECK_SECONDS = 0.25  # between checks of whether the run has been cancelled

T = TypeVar("T")


@dataclass
class Spend:
    tokens: int = 0
    cost: float = 0.0  # in dollars
    unpriced: int = 0  # how many of `tokens` have no price, and so add nothing to `cost`

    @classmethod
    def at_prices(cls, *parts: tuple[int, float]) -> "Spend":
        """Add up pairs of a token count and its dollars per million, where 0 means that there is no price."""
        return sum((cls(count, count * price / 1e6, 0 if price else count) for count, price in parts), cls())

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(self.tokens + other.tokens, self.cost + other.cost, self.unpriced + other.unpriced)

    def __sub__(self, other: "Spend") -> "Spend":
        return Spend(self.tokens - other.tokens, self.cost - other.cost, self.unpriced - other.unpriced)

    def set(self, other: "Spend") -> None:
        self.tokens, self.cost, self.unpriced = other.tokens, other.cost, other.unpriced


class Cap(Strict):
    """The most that a run may spend. `tokens` holds whatever `cost` does not, so with both nothing is left out."""

    cost: float | None = Field(default=None, ge=0)  # dollars, for models that have a price
    tokens: int | None = Field(default=None, ge=0)  # for models that have none; without `cost`, for every model

    def limits(self) -> dict[str, float]:
        """Return the most that each capped field of a `Spend` may reach, by the field's name."""
        limits = {"cost": self.cost, "tokens" if self.cost is None else "unpriced": self.tokens}
        return {name: most for name, most in limits.items() if most is not None}

    def passed_by(self, total: Spend) -> str | None:
        """Return the name of a field of `total` that is over its limit, if there is one."""
        return next((name for name, most in self.limits().items() if getattr(total, name) > most), None)


class CapReached(TeachbackError):
    """The next request could pass the cap, so it was not sent."""


class Ledger:
    """A request sets aside the most that it could use before it is sent, so concurrent ones cannot pass the cap.

    It counts in memory. To count elsewhere, override `_take`, `_settle` and `_in_flight`, which run under a lock.
    """

    def __init__(
        self,
        cap: Cap | None = None,
        spent: Spend | None = None,
        on_change: Callable[[Spend], None] | None = None,
        check: Callable[[], None] | None = None,
        interrupt: Callable[[], None] | None = None,
    ) -> None:
        """Both callbacks stop requests by raising.

        `check` is called before a request is sent or retried, and `interrupt` while one is in flight.
        """
        self.cap, self.spent, self.check = cap or Cap(), spent or Spend(), check or (lambda: None)

        self._on_change, self._interrupt, self._polled = on_change, interrupt, monotonic()
        self._held: list[Spend] = []
        self._turn = threading.Condition()

    @contextmanager
    def reserve(self, most: Spend) -> Iterator[Spend]:
        """Yield an empty bill for the caller to `set`. A request that does not fit waits for those in flight."""
        with self._turn:
            while not self._take(most):
                if not self._in_flight():
                    raise self._reached(most)
                if not self._turn.wait(CHECK_SECONDS):
                    self.check()
            self._held.append(most)
        bill = Spend()
        try:
            self.check()
            yield bill
        finally:
            with self._turn:
                self._held.remove(most)
                self._turn.notify_all()
                self._settle(most, bill)

    def attend(self, request: Callable[[], T], seconds: float | None = None) -> T:
        """Return the result of `request`, unless `interrupt` raises or `seconds` pass first, which is a `TimeoutError`.

        An abandoned request is left to a daemon thread, so it holds up neither its run nor the process's exit.
        """
        if self._interrupt is None and seconds is None:
            return request()
        outcome, began = Future[T](), monotonic()

        def work() -> None:
            try:
                outcome.set_result(request())
            except BaseException as error:
                outcome.set_exception(error)

        threading.Thread(target=work, daemon=True).start()
        while not wait([outcome], CHECK_SECONDS).done:
            if seconds is not None and monotonic() - began > seconds:
                raise TimeoutError
            if self._interrupt and monotonic() - self._polled > CHECK_SECONDS:  # one poll serves all requests
                self._interrupt()
                self._polled = monotonic()
        return outcome.result()

    def _take(self, most: Spend) -> bool:
        """Set `most` aside if the cap has room for it, and return whether it had. If not, `spent` must be current."""
        return self.cap.passed_by(sum(self._held, self.spent + most)) is None

    def _settle(self, most: Spend, bill: Spend) -> None:
        """Replace what was set aside for a request with what it used."""
        self.spent = self.spent + bill
        if self._on_change:
            self._on_change(self.spent)

    def _in_flight(self) -> bool:
        """Return whether some request has yet to settle, which may leave room for another."""
        return bool(self._held)

    def _reached(self, most: Spend) -> CapReached:
        spent, over = self.spent, self.cap.passed_by(self.spent + most) or next(iter(self.cap.limits()))
        if over == "cost":
            return CapReached(
                f"Stopped at the cap of ${self.cap.cost:,.4f}: ${spent.cost:,.4f} is spent, and the next request could "
                f"cost ${most.cost:,.4f}.",
                SetOption("max_cost"),
            )
        return CapReached(
            f"Stopped at the cap of {self.cap.tokens:,} tokens{' for models with no price' * (over == 'unpriced')}: "
            f"{getattr(spent, over):,} are spent, and the next request could take {getattr(most, over):,}.",
            SetOption("max_tokens"),
        )
