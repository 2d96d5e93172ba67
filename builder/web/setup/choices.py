"""What a new run can be made of. Everything here reads the database or the disk."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from blocks.project import Project, loads
from blocks.settings import tool_inputs
from blocks.support.errors import TeachbackError
from blocks.support.files import read_text
from blocks.templates import TEMPLATES, template
from builder.authoring.recordings import recording_names
from builder.engine.benchmarks import catalog, own_benchmark
from builder.store import models, projects
from students.policies.hosted.settings import Endpoint


@dataclass(frozen=True)
class Choices:
    projects: dict[str, str]  # labels, by a saved project's id or a template's name
    models: dict[str, Endpoint]
    recordings: list[str]
    benchmarks: list[str]
    saved: list[str]  # the ids among `projects`
    deleted: str | None  # the one of `projects` that no longer opens


def choices(project: str | None = None) -> Choices:
    """The projects include `project`, even if that is a kept copy or has been deleted."""
    labels = {saved.id: saved.name for saved in projects.every()}
    saved_ids, deleted = list(labels), None
    labels |= {name: f"{template(name).name} (template)" for name in TEMPLATES}
    if project and project not in labels:
        try:
            labels = {project: f"{project_named(project).name} (as it was run)"} | labels
        except TeachbackError:
            labels, deleted = {project: "A deleted project"} | labels, project
    return Choices(labels, models.every(), recording_names(), catalog().names(), saved_ids, deleted)


def project_named(key: str) -> Project:
    """Open a template by its name, a saved project by its id, or a kept copy by its path."""
    if Path(key).is_absolute():
        return loads(read_text(Path(key)))
    return template(key) if key in TEMPLATES else loads(projects.get(key).body)


def own_benchmarks(project: str) -> list[dict[str, object]]:
    """Return the project's own benchmark as a contest lists it, or an empty list if it has none."""
    with suppress(TeachbackError):  # the form says elsewhere that the project is gone
        if own := project and own_benchmark(project_named(project)):
            return [own.model_dump()]
    return []


def project_for(benchmark: str, offered: Choices) -> str | None:
    """Find a project that has the benchmark's tools."""
    with suppress(TeachbackError):  # the form says elsewhere why the benchmark does not open
        if wanted := {tool.name for tool in catalog().tools(benchmark)}:
            return next((key for key in offered.projects if tool_inputs(project_named(key)).keys() == wanted), None)
    return None
