"""Planning a calibration, and storing it as a run."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from blocks.project import Project, dumps, loads
from blocks.requirements import demands
from blocks.settings import tool_inputs
from blocks.support.errors import SetOption, TeachbackError
from blocks.support.files import read_text
from blocks.templates import TEMPLATES, open_project, template
from builder.authoring.recordings import recorded_module
from builder.calibration.record import training_of
from builder.calibration.settings import KIND, MOST_COPIES, Calibration, LeftOut, Rung, Subject
from builder.contest.stored import StoredContest
from builder.engine.benchmarks import open_golden, own_benchmark
from builder.engine.kinds import run_of_kind
from builder.engine.services import offered
from builder.engine.settings import Golden
from builder.engine.status import new_id, package_versions
from builder.store import runs
from builder.store.tables import Run
from golden.adapters.module import ModuleBenchmark
from golden.catalog.revised import unrevised
from students.environments.contract import load
from students.environments.flaws import FLAWS, FlawInjector, loaded
from students.types import Limits

QUESTIONS, SEEDS, SOUND_COPIES, SIZE = 48, 3, 2, 0.9
# The full calibration's environments. The quick one has the first.
RECORDINGS = ("parcel-dispatch-d", "ticket-triage-c", "calculator-c", "text-to-sql-a")


def ladder(
    module: Path | None = None,
    *,
    full: bool = False,
    project: str | None = None,
    golden: str | None = None,
    like: str | None = None,
    seeds: int = SEEDS,
    questions: int = QUESTIONS,
    sizes: Sequence[float] = (),
) -> Calibration:
    """Plan a calibration of `module`, or of recorded environments. The contest `like` replaces the default settings.

    `project` is the module's, as a file or a template's name. With none, it is the template that has its tools.
    """
    if (golden or project) and not module:
        raise TeachbackError("A project or a benchmark can be chosen only with an environment of your own.")
    if full and module:
        raise TeachbackError(
            "The full calibration is of recorded environments. Your own can have smaller flaws.", SetOption("size")
        )
    if not all(0 < size <= 1 for size in sizes):
        raise TeachbackError("A flaw's size is above 0, and at most 1.")
    if SOUND_COPIES + len(FLAWS) * len(set(sizes)) > MOST_COPIES:
        raise TeachbackError(
            f"A calibration has room for {(MOST_COPIES - SOUND_COPIES) // len(FLAWS)} sizes of each flaw."
        )
    training = (_training_like(like) if like else {}) | {"seeds": list(range(seeds))}
    limits = Limits.model_validate(training.get("limits", {}))
    recorded = {name: recorded_module(name) for name in RECORDINGS[: None if full else 1]}
    subjects = []
    for name, source in ({module.stem: read_text(module)} if module else recorded).items():
        key, opened = _project_of(name, source, project)
        choice = _benchmark_of(opened, golden, questions)
        benchmark = unrevised(open_golden(choice)[0])
        if isinstance(benchmark, ModuleBenchmark) and benchmark.is_drawn_by(load(source, offered(demands(opened)))):
            raise TeachbackError(
                f"{choice.name} is drawn by {name} itself, so it cannot score it.", SetOption("golden")
            )
        rungs, left_out = _copies(source, blocks := dumps(opened), limits, tuple(sorted(set(sizes))) or (SIZE,))
        subjects.append(
            Subject(name=name, source=source, project=key, blocks=blocks, golden=choice, rungs=rungs, left_out=left_out)
        )
    name = f"Calibration of {module.stem}" if module else "Full calibration" if full else "Quick calibration"
    return Calibration(name=name, subjects=tuple(subjects), training=training, like=like)


def create(calibration: Calibration) -> Run:
    settings = calibration.model_dump(mode="json")
    return runs.put(
        Run(
            id=new_id(),
            kind=KIND,
            name=calibration.name,
            settings=settings,
            versions=package_versions(),
        )
    )


def _training_like(run_id: str) -> dict[str, object]:
    if StoredContest.of(run := run_of_kind(run_id, "contest")).tinker:
        raise TeachbackError(f"Run {run_id} trained on a service, and a calibration trains on this machine alone.")
    return training_of(run)


def _project_of(name: str, source: str, chosen: str | None) -> tuple[str, Project]:
    """Return the project that has the module's tools and inputs, after what a contest calls it."""
    tools = {tool.name: {parameter.name for parameter in tool.parameters} for tool in loaded(source).tools}

    def fits(project: Project) -> bool:
        return {tool: set(inputs) for tool, inputs in tool_inputs(project).items()} == tools

    if chosen is None:
        if found := next((key for key in TEMPLATES if fits(template(key))), None):
            return found, template(found)
        raise TeachbackError(f"No template has the tools of {name}, so name its project.", SetOption("project"))
    if not fits(project := open_project(chosen)):
        listed = ", ".join(f"{tool}({', '.join(inputs)})" for tool, inputs in tool_inputs(project).items())
        raise TeachbackError(f"The tools of {name} are not those of {chosen}, which has {listed or 'none'}.")
    if demands(project).rubrics:
        raise TeachbackError(f"{chosen} has a Rubric block, and a calibration has no judge to apply it.")
    return str(path.resolve()) if (path := Path(chosen).expanduser()).is_file() else chosen, project


def _benchmark_of(project: Project, name: str | None, questions: int) -> Golden:
    if not (choice := Golden(name=name) if name else own_benchmark(project)):
        raise TeachbackError(
            f"No installed benchmark has the tools of {project.name}. Name one, or add another author's module as one.",
            SetOption("golden"),
        )
    open_golden(choice := Golden(name=choice.name, sample=questions))
    return choice


@lru_cache(8)  # the app plans again whenever its form changes
def _copies(
    source: str, blocks: str, limits: Limits, sizes: tuple[float, ...]
) -> tuple[tuple[Rung, ...], tuple[LeftOut, ...]]:
    """Return the copies to train on, and the flawed ones in which scripted episodes do not show the flaw."""
    specimen = FlawInjector(source, limits, offered(demands(loads(blocks))))
    reasons = {Rung(flaw=flaw, size=size): specimen.why_not(flaw, size) for flaw in FLAWS for size in sizes}
    if all(reasons.values()):
        raise TeachbackError(f"No flaw can be planted in this environment. {next(reversed(reasons.values()))}")
    sound = (Rung(number=number + 1) for number in range(SOUND_COPIES))
    return (
        (*sound, *(rung for rung, reason in reasons.items() if not reason)),
        tuple(LeftOut(name=rung.name, reason=reason) for rung, reason in reasons.items() if reason),
    )
