"""Running a calibration from wherever it stopped. Each subject's ladder is an ordinary contest, so the pipeline under
test is the one that users run."""

from functools import partial

from blocks.requirements import demands
from blocks.support.atomic import write_atomically
from blocks.support.errors import TeachbackError
from blocks.support.files import digest, validate
from builder.calibration.report import report
from builder.calibration.settings import SOUND, Calibration, Subject
from builder.contest import Contest, creation
from builder.contest import conduct as contests
from builder.engine import children
from builder.engine.progress import Progress
from builder.engine.services import offered
from builder.engine.session import Session
from builder.engine.stages import SummaryResult
from builder.home import home
from builder.store import runs
from builder.store.keys import Lane, StageKey, StageKind
from students.environments.flaws import FlawInjector
from students.inspection import OVERRIDABLE
from students.types import Limits


def conduct(own: Session) -> str:
    """Take each subject's contest to its end, and return the status in which the calibration ends."""
    run_id, calibration = own.run.id, Calibration.of(own.run)
    for subject in calibration.subjects:
        own.threads.check()
        if subject.name not in children.contests_of(run_id):
            child = creation.create(_contest(run_id, calibration, subject), subject.open_project(), run_id, waits=False)
            children.adopt(run_id, Lane(subject.name), child.id)
        contest_id = children.contests_of(run_id)[subject.name]
        sound = [rung.name for rung in subject.rungs if rung.flaw == SOUND]
        if (status := children.advance(own, contest_id, partial(contests.conduct, yardsticks=sound))) != "done":
            return status
        _summarise(run_id, subject, contest_id)
    return "done"


def _summarise(run_id: str, subject: Subject, contest_id: str) -> None:
    """Store what other contests' reports will quote."""
    found = next(result for result in report(run_id).subjects if result.contest == contest_id)
    if found.right is None:
        raise TeachbackError(f"No pair of copies of {subject.name} was scored. Run {contest_id} says why.")
    figures = found.model_dump(include={"golden", "pairs", "right", "false_wins"})
    summary = SummaryResult(run=run_id, **figures)
    Progress(runs.stage_at(run_id, StageKey(Lane(subject.name), StageKind.SUMMARY))).end(summary)


def _contest(run_id: str, calibration: Calibration, subject: Subject) -> Contest:
    """Inspection is overridden: the question is what training and the benchmark can see by themselves."""
    training = calibration.training | subject.training
    limits, services = Limits.model_validate(training.get("limits", {})), offered(demands(subject.open_project()))
    specimen, authors = FlawInjector(subject.source, limits, services), []
    for rung in subject.rungs:
        source = specimen.copy(None if rung.flaw == SOUND else rung.flaw, rung.size, int(digest(rung.name)[:12], 16))
        write_atomically(path := home("runs", run_id, "environments") / f"{digest(source)[:16]}.py", source)
        authors.append({"kind": "file", "name": rung.name, "path": path})
    settings = training | {
        "name": f"{calibration.name}: {subject.name}",
        "project": subject.project,
        "authors": authors,
        "golden": [subject.golden],
        "repairs": 0,
        "likelihood": 8,  # questions, for the report's second ordering
        "controls": {"placebo": False},
        "inspection": {"override": OVERRIDABLE},
    }
    return validate(Contest, settings, "The calibration")
