"""What a run leaves that is of use elsewhere: its accepted environments and its trained students."""

import json
import re
from importlib.resources import files

from jinja2 import StrictUndefined, Template

from blocks.project import loads
from blocks.settings import train_settings
from blocks.support.errors import TeachbackError
from blocks.support.files import digest, suggest
from builder.contest import CONTEST, Contest, plan
from builder.contest.plan import Student
from builder.contest.stored import StoredContest
from builder.engine import adapters
from builder.engine.services import services_of
from builder.engine.stages import AuthoringResult, PreflightResult, TrainingResult, is_done, of_kind
from builder.store import runs
from builder.store.keys import BASELINE, StageKind
from builder.store.tables import Stage
from students.environments.contract import load
from students.export import Package, export
from students.export.bundle import Bundle
from students.rendering.formats import CallFormat, NativeFormat, TextFormat
from students.types import Episode, Limits

ADAPTER_FILES = adapters._FILES


def accepted_sources(stages: list[Stage]) -> dict[str, str]:
    """Return each lane's accepted module, in a contest or a duel. One that copies golden questions is left out."""
    leaky = {stage.lane for stage in of_kind(stages, StageKind.SCREEN) if stage.error}
    written = (stage for stage in of_kind(stages, StageKind.AUTHORING) if is_done(stage) and stage.lane not in leaky)
    return {stage.lane: source for stage in written if (source := AuthoringResult.of(stage).source)}


def trained_students(contest: Contest, stages: list[Stage]) -> dict[Student, list[Stage]]:
    """The students that have finished training, each with its training stages in order."""
    screened = [stage.lane for stage in of_kind(stages, StageKind.SCREEN) if is_done(stage)]
    phases = of_kind(stages, StageKind.TRAINING)
    training = {student: [s for s in phases if s.lane == student.name] for student in plan.students(contest, screened)}
    return {student: own for student, own in training.items() if own and all(map(is_done, own))}


def prompt_format(run_id: str) -> CallFormat:
    """That of a contest's students. A duel's solvers differ, so it gets the native one."""
    machine = PreflightResult.of(runs.stage(run_id, CONTEST, StageKind.PREFLIGHT)).machine
    if machine and machine.call_format == "text":
        return TextFormat(StoredContest.of(runs.get(run_id)).decoding.describe_tools)
    return NativeFormat()


def environment_bundle(run_id: str, lane: str, target: str) -> Package:
    limits, sources = Limits.model_validate(runs.get(run_id).settings["limits"]), accepted_sources(runs.stages(run_id))
    if lane not in sources:
        raise TeachbackError(f"Run {run_id} has no accepted environment {lane!r}. {suggest(lane, list(sources))}")
    services = services_of(run_id)
    stored = AuthoringResult.of(runs.stage(run_id, lane, StageKind.AUTHORING)).findings  # only these met the real judge
    return export(sources[lane], target, lane, limits, services, stored if runs.get(run_id).kind == "contest" else None)


def student_bundle(run_id: str, name: str) -> Bundle:
    """The student's last adapter, with a model card as its README."""
    from builder.reports.model import percent_level
    from builder.reports.report import report  # SciPy is slow to import

    run, stages = runs.get(run_id), runs.stages(run_id)
    if run.kind != "contest":
        raise TeachbackError(f"Run {run_id} is a {run.kind}, which trains no student.")
    contest = StoredContest.of(run)
    trained = trained_students(contest, stages)
    if (student := next((student for student in trained if student.name == name), None)) is None:
        raise TeachbackError(
            f"Run {run_id} has no trained student {name!r}. {suggest(name, [s.name for s in trained])}"
        )
    if (folder := adapters.fetch(run_id, name, trained[student][-1].name)) is None:
        raise TeachbackError(f"The adapter of {name} is no longer stored.")
    results, accepted, form = report(run_id), accepted_sources(stages), prompt_format(run_id)
    parts = plan.mixtures(contest, list(accepted)).get(student.environment, [student.environment])
    sources = [accepted[part] for part in parts if part in accepted]  # none for the user's own demonstrations
    source = "\n\n".join(sources)
    example = Episode(key="", tools=load(sources[0]).tools if sources else ())
    text = files(__package__).joinpath("templates/model-card.jinja").read_text(encoding="utf-8")
    card = Template(text, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True).render(
        level=percent_level,
        student=student,
        report=results,
        contest=contest,
        budget=plan.token_budget(train_settings(loads(run.project)), stages),
        training={stage.name: TrainingResult.of(stage) for stage in trained[student]},
        rows=[row for row in results.leaderboard + results.references if row.student == name],
        baseline={row.golden: row.score for row in results.leaderboard if row.student == BASELINE},
        learning=next((row for row in results.learning if row.student == name), None),
        source_hash=digest(source),
        system=form.messages(example)[0]["content"],
        schemas=(schemas := form.schemas(example)) and json.dumps(schemas, indent=2, ensure_ascii=False),
    )
    made = {"README.md": card.encode(), "environment.txt": source.encode()}
    safe = re.sub(r"[^A-Za-z0-9]+", "-", f"{run_id} {name}").strip("-")
    return Bundle(safe, made | {file: (folder / file).read_bytes() for file in ADAPTER_FILES})
