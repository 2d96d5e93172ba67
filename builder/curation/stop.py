"""Stopping an import at once, even while it waits for a server or for the checks."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from blocks.support.errors import TeachbackError

Result = TypeVar("Result")


class Stopped(TeachbackError):
    """The user stopped the import. All that had arrived is saved."""


class Stop:
    def __init__(self) -> None:
        self._requested = threading.Event()

    def request(self) -> None:
        self._requested.set()

    def check(self) -> None:
        if self._requested.is_set():
            raise Stopped("Stopped. Every reply so far is saved.")

    def wait_for(self, work: Callable[[], Result]) -> Result:
        """Do `work` in a thread, which a stop leaves to end unheeded. So `work` must store nothing."""
        outcome: Future[Result] = Future()

        def run() -> None:
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)

        self.check()
        threading.Thread(target=run, daemon=True).start()
        while not wait([outcome], timeout=0.1).done:
            self.check()
        return outcome.result()
