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
from builder.engine.kinds import run_of_kind
from builder.engine.services import services_of
from builder.engine.stages import AuthoringResult, PreflightResult, TrainingResult, is_done, of_kind
from builder.store import runs
from builder.store.keys import BASELINE, StageKind
from builder.store.tables import Run, Stage
from students.environments.contract import load
from students.export import Package, export
from students.export.bundle import Bundle
from students.rendering.formats import CallFormat, NativeFormat, TextFormat
from students.types import Episode, Limits

ADAPTER_FILES = adapters.FILES


def accepted_sources(stages: list[Stage]) -> dict[str, str]:
    """Return each lane's accepted module, in a contest or a duel. One that copies golden questions is left out."""
    leaky = {stage.lane for stage in of_kind(stages, StageKind.SCREEN) if stage.error}
    written = (stage for stage in of_kind(stages, StageKind.AUTHORING) if is_done(stage) and stage.lane not in leaky)
    return {stage.lane: source for stage in written if (source := AuthoringResult.of(stage).source)}


def outside_lanes(run: Run, stages: list[Stage]) -> set[str]:
    """Return the environments that are the user's own trusted code, whose stored source only names them."""
    authors = {author["name"] for author in run.settings["authors"] if author["kind"] == "outside"}
    return {stage.lane for stage in of_kind(stages, StageKind.AUTHORING) if stage.key.lane.author in authors}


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
    run, stages = runs.get(run_id), runs.stages(run_id)
    if lane not in (sources := accepted_sources(stages)):
        raise TeachbackError(f"Run {run_id} has no accepted environment {lane!r}. {suggest(lane, list(sources))}")
    if lane in outside_lanes(run, stages):
        raise TeachbackError(f"{lane} is code from another framework, and only a module of our contract is exported.")
    # What went on to a leak screen had the whole inspection, with the real judge. The rest is inspected now.
    screened = is_done(runs.stage(run_id, lane, StageKind.SCREEN))
    stored = AuthoringResult.of(runs.stage(run_id, lane, StageKind.AUTHORING)).findings if screened else None
    return export(
        sources[lane], target, lane, Limits.model_validate(run.settings["limits"]), services_of(run_id), stored
    )


def student_bundle(run_id: str, name: str) -> Bundle:
    """The student's last adapter, with a model card as its README."""
    from builder.reports.figures import percent_level
    from builder.reports.report import report  # SciPy is slow to import
    from builder.reports.wording import given_away

    run, stages = run_of_kind(run_id, "contest"), runs.stages(run_id)
    contest = StoredContest.of(run)
    trained = trained_students(contest, stages)
    if (student := next((student for student in trained if student.name == name), None)) is None:
        raise TeachbackError(
            f"Run {run_id} has no trained student {name!r}. {suggest(name, [s.name for s in trained])}"
        )
    if (folder := adapters.fetch(run_id, name, trained[student][-1].name)) is None:
        raise TeachbackError(f"The adapter of {name} is no longer stored.")
    results, accepted, form = report(run_id, diagnosed=False), accepted_sources(stages), prompt_format(run_id)
    parts = plan.mixtures(contest, list(accepted)).get(student.environment, [student.environment])
    sources = [accepted[part] for part in parts if part in accepted]  # none for the user's own demonstrations
    source, outside = "\n\n".join(sources), bool(outside_lanes(run, stages) & set(parts))
    example = Episode(key="", tools=load(sources[0]).tools if sources and not outside else ())
    text = files(__package__).joinpath("templates/model-card.jinja").read_text(encoding="utf-8")
    card = Template(text, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True).render(
        level=percent_level,
        student=student,
        outside=outside,
        given_away=list(given_away(contest)),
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
