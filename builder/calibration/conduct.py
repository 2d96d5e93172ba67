"""Running a calibration from wherever it stopped. Each subject's ladder is an ordinary contest, so the pipeline under
test is the one that users run."""

from collections.abc import Callable

from blocks.requirements import demands
from blocks.support.errors import TeachbackError
from blocks.support.files import digest, validate
from builder.calibration.report import report
from builder.calibration.settings import KIND, SOUND, Calibration, Subject
from builder.contest import Contest
from builder.engine import lifecycle
from builder.engine.playing import Cancelled, check_cancelled
from builder.engine.progress import Progress
from builder.engine.services import offered
from builder.engine.stages import LADDER, SUMMARY, ChildRun, SummaryResult
from builder.home import home
from builder.store import runs
from students.environments.flaws import FlawInjector
from students.inspection import OVERRIDABLE
from students.types import Limits


def conduct(run_id: str, execute: Callable[[str], None]) -> str:
    """The status in which it ends. `execute` takes a contest to its end."""
    calibration = Calibration.of(runs.get(run_id))
    for subject in calibration.subjects:
        stage = runs.stage(run_id, subject.name, LADDER)
        if stage.finished:
            continue
        check_cancelled(run_id)
        if not (contest_id := ChildRun.of(stage).run):
            contest = _contest(run_id, calibration, subject)
            contest_id = lifecycle.create(contest, subject.open_project(), f"{KIND}:{run_id}:{subject.name}").id
        progress = Progress(ChildRun(run=contest_id).store(stage))
        lifecycle.withdraw_cancel(contest_id)
        check_cancelled(run_id)
        execute(contest_id)
        if runs.get(contest_id).status != "done":
            raise Cancelled
        _summarise(run_id, subject, contest_id)
        progress.end(ChildRun(run=contest_id))
    return "done"


def _summarise(run_id: str, subject: Subject, contest_id: str) -> None:
    """Store what other contests' reports will quote."""
    found = next(result for result in report(run_id).subjects if result.contest == contest_id)
    if found.right is None:
        raise TeachbackError(f"No pair of copies of {subject.name} was scored. Run {contest_id} says why.")
    figures = found.model_dump(include={"golden", "pairs", "right", "false_wins"})
    summary = SummaryResult(run=run_id, **figures)
    Progress(runs.stage(run_id, subject.name, SUMMARY)).end(summary)


def _contest(run_id: str, calibration: Calibration, subject: Subject) -> Contest:
    """Inspection is overridden: the question is what training and the benchmark can see by themselves."""
    training = calibration.training | subject.training
    limits, services = Limits.model_validate(training.get("limits", {})), offered(demands(subject.open_project()))
    specimen, authors = FlawInjector(subject.source, limits, services), []
    for rung in subject.rungs:
        source = specimen.copy(None if rung.flaw == SOUND else rung.flaw, rung.size, int(digest(rung.name)[:12], 16))
        (path := home("runs", run_id, "environments") / f"{digest(source)[:16]}.py").write_text(source, "utf-8")
        authors.append({"kind": "file", "name": rung.name, "path": path})
    settings = training | {
        "name": f"{calibration.name}: {subject.name}",
        "project": subject.project,
        "authors": authors,
        "golden": [subject.golden],
        "repairs": 0,
        "likelihood": 8,  # questions, for the report's second ordering
        "play_held_out": False,  # a ladder is read on its benchmark
        "controls": {"placebo": False},
        "inspection": {"override": OVERRIDABLE},
    }
    return validate(Contest, settings, "The calibration")
