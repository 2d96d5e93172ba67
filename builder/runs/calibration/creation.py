"""The quick and the full ladder, and storing a calibration as a run."""

from collections.abc import Sequence
from pathlib import Path

from blocks.errors import TeachbackError
from blocks.files import read_text
from blocks.settings import tool_inputs
from blocks.templates import TEMPLATES, template
from builder.authoring.recordings import _recorded_module
from builder.runs import lifecycle
from builder.runs.benchmarks import open_golden, own_benchmark
from builder.runs.calibration.record import training_of
from builder.runs.calibration.settings import KIND, Calibration, Rung, Subject
from builder.runs.contest import Golden
from builder.store import runs
from builder.store.tables import Run
from students.environments.flaws import FLAWS, Specimen
from students.types import Limits

QUESTIONS, SEEDS, SOUND_COPIES = 48, 3, 2
SMALL, LARGE = 0.5, 0.9  # sizes of flaws. The full ladder has both for its first environment
RECORDINGS = ("parcel-dispatch-c", "ticket-triage-b", "calculator-b")  # not tuned on; the quick ladder has the first


def ladder(
    module: Path | None = None,
    *,
    full: bool = False,
    golden: str | None = None,
    like: str | None = None,
    seeds: int = SEEDS,
    questions: int = QUESTIONS,
    sizes: Sequence[float] = (),
) -> Calibration:
    """Plan a calibration of `module`, or of recorded environments. The contest `like` replaces the default settings."""
    if like and runs.get(like).kind != "contest":
        raise TeachbackError(f"Run {like} is a {runs.get(like).kind}, which has no settings to calibrate.")
    if golden and not module:
        raise TeachbackError("A benchmark can be chosen only with an environment of your own.")
    if not all(0 < size <= 1 for size in sizes):
        raise TeachbackError("A flaw's size is above 0, and at most 1.")
    training = (training_of(runs.get(like)) if like else {}) | {"seeds": list(range(seeds))}
    limits = Limits.model_validate(training.get("limits", {}))
    recorded = {name: _recorded_module(name) for name in RECORDINGS[: None if full else 1]}
    sources = {module.stem: read_text(module)} if module else recorded
    if SOUND_COPIES + len(FLAWS) * len(set(sizes)) > 32:
        raise TeachbackError(f"A ladder has room for {(32 - SOUND_COPIES) // len(FLAWS)} sizes of each flaw.")
    subjects = (
        _subject(name, source, limits, golden, questions, sizes or ((SMALL, LARGE) if full and not place else (LARGE,)))
        for place, (name, source) in enumerate(sources.items())
    )
    name = f"Calibration of {module.stem}" if module else "Full calibration" if full else "Quick calibration"
    return Calibration(name=name, subjects=tuple(subjects), training=training)


def create(calibration: Calibration) -> Run:
    settings = calibration.model_dump(mode="json")
    return runs.put(
        Run(
            id=lifecycle.new_id(),
            kind=KIND,
            name=calibration.name,
            settings=settings,
            versions=lifecycle.package_versions(),
        )
    )


def _subject(
    name: str, source: str, limits: Limits, golden: str | None, questions: int, sizes: Sequence[float]
) -> Subject:
    """Describe one module to calibrate on. Its benchmark is the named one, or that of the template with its tools."""
    tools = {tool.name for tool in Specimen(source, limits).module.tools}
    project = next((project for project in TEMPLATES if tool_inputs(template(project)).keys() == tools), None)
    own = own_benchmark(template(project)) if project else None
    if not (golden := golden or (own.name if own else None)):
        raise TeachbackError(f"No template has the tools of {name}, so name the benchmark to score on, with --golden.")
    choice = Golden(name=golden, sample=questions)
    open_golden(choice)
    rungs = [Rung(number=number + 1) for number in range(SOUND_COPIES)]
    rungs += [Rung(flaw=flaw, size=size) for flaw in FLAWS for size in sorted(set(sizes))]
    return Subject(name=name, source=source, project=project or TEMPLATES[0], golden=choice, rungs=tuple(rungs))
