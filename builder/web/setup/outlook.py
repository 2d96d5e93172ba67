"""What a contest would do and could show, stated before it starts."""

from collections.abc import Callable
from dataclasses import dataclass

from blocks.kinds import MEASURED_EPISODES
from blocks.settings import train_settings
from blocks.support.errors import TeachbackError
from builder.authoring.recordings import recording
from builder.authoring.settings import RecordedAuthor
from builder.contest import Contest, plan
from builder.contest.cost import estimate
from builder.contest.creation import _require_roles
from builder.contest.sizing import sized
from builder.contest.subject import Subject
from builder.duel.training import FROM_DUEL
from builder.engine import lifecycle
from builder.engine.benchmarks import detectable_gain, open_golden, transfer, writer_warnings
from builder.store import runs
from builder.study.creation import create_run
from builder.web.parts import box, count, facts, hint, notice
from builder.web.runs.state import _address_of
from builder.web.setup.choices import project_named
from builder.web.setup.launch import CHECK_SECONDS as CHECK_SECONDS
from builder.web.setup.launch import launch_panel
from builder.web.setup.sections import METHODS
from builder.web.widgets import text


@dataclass(frozen=True)
class Power:
    golden: str
    questions: int
    transfer: str
    detectable: float
    times_scored: str | None


@dataclass(frozen=True)
class Outlook:
    facts: dict[str, str]
    benchmarks: list[Power]
    warnings: list[str]


def outlook(contest: Contest) -> Outlook:
    """`contest.project` is a saved project's id or a template's name."""
    from builder.reports.wording import times_scored  # SciPy is slow to import

    study = len(contest.students or [0]) * len(contest.budgets or [0])
    contest = sized(contest, opened := project_named(contest.project), waits=not (contest.students or contest.budgets))
    subject = Subject.planned(contest, opened)
    project = subject.project
    assert project is not None
    _require_roles(contest, subject.demands)
    train = train_settings(project)
    subject.require_recordings()
    _require_enough_recorded(contest)
    students = count(study * len(plan.students(contest, [entry.name for entry in plan.entries(contest)])), "student")
    budgets = " or ".join(f"{budget:,}" for budget in contest.budgets or [train.budget] if budget)
    tokens = f"{budgets} tokens" if budgets else f"about {MEASURED_EPISODES} episodes' worth of tokens"
    summary = {
        "Student": ", ".join(contest.students) or train.student,
        "Method": METHODS[train.method],
        "Training": f"{students}, {tokens} each",
    }
    if contest.looks:
        summary["If unsettled"] = f"It adds seeds or questions that fit in {contest.wait:g} minutes"
    if cost := estimate(
        contest.model_copy(update={"budget": None if contest.budgets else train.budget}), subject.prompt()
    ):
        summary["Endpoints"] = cost
    benchmarks = [
        Power(
            golden.label,
            len(open_golden(golden)[1]),
            transfer(golden, project),
            detectable_gain(golden),
            times_scored(contest.project, golden.label),
        )
        for golden in contest.golden
    ]
    return Outlook(summary, benchmarks, writer_warnings(contest))


def _require_enough_recorded(contest: Contest) -> None:
    for author in (author for author in contest.authors if isinstance(author, RecordedAuthor)):
        if contest.environments > (held := recording(author.recording).draws):
            raise TeachbackError(f"{author.name} holds only {count(held, 'environment')}.")


def launcher(read: Callable[[], Contest], label: str, on_started: Callable[[], None] = lambda: None) -> None:
    """The outlook of whatever `read` gives, kept up to date, and the button that starts it."""
    launch_panel(label, read, outlook, _draw, _start, on_started)


def _start(contest: Contest) -> str:
    outlook(contest)
    key = contest.project
    if key.startswith(FROM_DUEL) and not runs.get(key.removeprefix(FROM_DUEL)).project:
        contest = contest.model_copy(update={"project": ""})  # its stand-in promises no tools
    run = create_run(contest, project_named(key), project_key=key)
    lifecycle.launch(run.id)
    return _address_of(run)


def _draw(shown: Outlook) -> None:
    facts(shown.facts)
    for warning in shown.warnings:
        notice(warning, "warn")
    for power in shown.benchmarks:
        with box("power"):
            text("b", f"{100 * power.detectable:.0f} points")
            text("p", f"is about the smallest gain that {power.golden} could detect.")
            hint(f"{count(power.questions, 'question')}, {power.transfer} transfer.")
            hint(power.times_scored or f"This project has never been scored on {power.golden}.")
