"""The registry of run kinds. Each kind describes itself in its package's `kind` module, which is imported on demand."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any

from blocks.support.errors import TeachbackError
from builder.engine.estimates import Use
from builder.store import runs
from builder.store.tables import Run

if TYPE_CHECKING:
    from builder.engine.session import Session

NAMES = ("contest", "study", "duel", "calibration")


@dataclass(frozen=True)
class RunKind:
    """What the engine and the interfaces need of one kind of run."""

    conduct: Callable[["Session"], str]  # takes a run as far as it goes, and returns the status in which it ends
    report: Callable[[str], Any]  # a run's results, by its id
    formats: Mapping[str, Callable[[str], str]]  # by name, each writes a run out as text
    _: KW_ONLY
    settings: Callable[[Run], object]  # reads a run's settings, and raises a `ValueError` if they are not valid
    outlook: Callable[[Run], list[str]] = lambda run: []  # what to tell the user first, beside the cost
    uses: Callable[[Run], list[Use]] = lambda run: []  # what a run is likely to pay for
    parts: Callable[[Run], int] = lambda run: 1  # how many runs it is made of, begun or not
    in_standings: bool = False  # whether its contests count for their authors
    on_cluster: bool = False  # whether its jobs can go to a cluster


def kind_of(run: Run) -> RunKind:
    if run.kind not in NAMES:
        raise TeachbackError(f"Run {run.id} is a {run.kind}, which this Teachback does not know.")
    kind: RunKind = import_module(f"builder.{run.kind}.kind").KIND
    return kind


def run_of_kind(run_id: str, *kinds: str) -> Run:
    return require_kind(runs.get(run_id), *kinds)


def require_kind(run: Run, *kinds: str) -> Run:
    """Return the run, unless it is of another kind than these."""
    if run.kind not in kinds:
        raise TeachbackError(f"Run {run.id} is a {run.kind}, not a {' or a '.join(kinds)}.")
    return run
