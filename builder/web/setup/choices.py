"""What a new contest can be made of. Everything here reads the database or the disk."""

from dataclasses import dataclass

from blocks.project import Project, loads
from blocks.support.errors import TeachbackError
from blocks.templates import TEMPLATES, template
from builder.authoring.recordings import recording_names
from builder.duel.training import FROM_DUEL, _project_of
from builder.engine.benchmarks import catalog, open_golden, own_benchmark
from builder.engine.settings import Golden
from builder.store import models, projects, runs
from students.policies.hosted.settings import Endpoint

_AS_RUN = "run:"  # before a run's id, it names that run's copy of its project


@dataclass(frozen=True)
class Offer:
    """A golden benchmark, as the form offers it."""

    name: str
    description: str
    tracks: tuple[str, ...] = ()
    questions: int = 0
    obstacle: str | None = None  # why it cannot be chosen


@dataclass(frozen=True)
class Choices:
    projects: dict[str, str]  # labels, by a saved project's id or a template's name
    models: dict[str, Endpoint]
    recordings: list[str]


def choices() -> Choices:
    labels = {saved.id: saved.name for saved in projects.every()}
    labels |= {name: f"{template(name).name} (template)" for name in TEMPLATES}
    return Choices(labels, models.every(), recording_names())


def benchmark_offers() -> list[Offer]:
    """Slow the first time, when every benchmark is verified."""
    return [_offer(name) for name in catalog().names()]


def project_named(key: str) -> Project:
    """A template, a saved project, or the project that a run or a duel had."""
    if key.startswith((_AS_RUN, FROM_DUEL)):
        return _project_of(runs.get(key.removeprefix(_AS_RUN).removeprefix(FROM_DUEL)))
    return template(key) if key in TEMPLATES else loads(projects.get(key).body)


def suited(project_key: str) -> str | None:
    """Return the name of the project's own benchmark. With none, the user must choose."""
    own = own_benchmark(project_named(project_key))
    return own.name if own else None


def _offer(name: str) -> Offer:
    description = ""
    try:
        description = catalog().describe(name)
        if not catalog().installed(name):
            return Offer(name, description, obstacle="Not installed.")
        benchmark, items = open_golden(Golden(name=name))
    except TeachbackError as error:
        return Offer(name, description, obstacle=str(error))
    return Offer(name, description, tuple(benchmark.tracks), len(items))
