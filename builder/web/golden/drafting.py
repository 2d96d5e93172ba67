"""Imports at work. Each has a thread, so that it outlives the page that started it."""

import threading
from dataclasses import dataclass

from blocks.support.errors import TeachbackError
from builder.curation import importing
from builder.curation.stop import Stop, Stopped


@dataclass(frozen=True)
class Activity:
    doing: str = ""  # empty when it has stopped
    error: str = ""
    stopped: str = ""  # what to say if the user stopped it


_activities: dict[str, Activity] = {}
_workers: dict[str, tuple[threading.Thread, Stop]] = {}


def activity(name: str) -> Activity:
    return _activities.get(name, Activity())


def work_on(name: str, reply: str | None = None) -> None:
    def work() -> None:
        ending = Activity(error="The import failed. The server's log says why.")
        try:
            importing.advance(name, reply, lambda doing: _activities.update({name: Activity(doing)}), stopper)
            ending = Activity()
        except Stopped as stopped:
            ending = Activity(stopped=str(stopped))
        except (TeachbackError, OSError) as error:
            ending = Activity(error=str(error))
        finally:
            _activities[name] = ending

    if not activity(name).doing:
        _activities[name] = Activity("Starting.")
        _workers[name] = thread, stopper = threading.Thread(target=work, daemon=True), Stop()
        thread.start()


def stop(name: str) -> None:
    """Stop the work on an import, and wait until it has ended."""
    if name in _workers:
        thread, stopper = _workers[name]
        stopper.request()
        thread.join()


def forget(name: str) -> None:
    _activities.pop(name, None)
    _workers.pop(name, None)
