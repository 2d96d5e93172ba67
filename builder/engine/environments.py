"""Opening a run's accepted environment, which is a sandboxed module unless the user named outside code for it."""

from collections.abc import Mapping

from blocks.support.errors import TeachbackError
from builder.engine.stages import AuthoringResult
from builder.store import runs
from builder.store.keys import StageKind
from builder.store.tables import Run
from students.environments.contract import Module, load
from students.environments.outside import Outside
from students.environments.outside.opening import Part, open_outside
from students.environments.services import Services


def outside_authors(run: Run) -> dict[str, Outside]:
    """The outside environments that the run's settings name, by author. Those of an imported run are never started."""
    named = [author for author in run.settings.get("authors", ()) if author["kind"] == "outside"]
    if named and run.history.get("imported"):
        raise TeachbackError(
            f"Run {run.id} came in a bundle, so it cannot start {named[0]['environment']}, which has no sandbox. "
            "To run that code, name it in a contest of your own."
        )
    return {
        one["name"]: Outside.parse(one["environment"], one["python"]).model_copy(update={"skip": tuple(one["skip"])})
        for one in named
    }


def outside_sources(run: Run) -> dict[str, Outside]:
    """The same, by the line that stands as each one's source."""
    named, written = outside_authors(run), runs.stages(run.id, StageKind.AUTHORING)
    return {AuthoringResult.of(s).source or "": named[s.key.lane.author] for s in written if s.key.lane.author in named}


def open_source(source: str, services: Services, outside: Mapping[str, Outside], part: Part = "training") -> Module:
    """Open a module, or the outside environment for which `source` stands. Of a fixed list of tasks, it has `part`."""
    if source not in outside:
        return load(source, services)
    if (module := open_outside(outside[source], part)).source != source:
        raise TeachbackError(f"{outside[source]} has changed since this run began. Put it back, or start a new run.")
    return module
