"""What a contest would do and could show, stated before it starts."""

from collections.abc import Callable
from dataclasses import dataclass

from blocks.errors import TeachbackError
from blocks.files import digest
from blocks.settings import train_settings
from builder.authoring.prompts import author_prompt
from builder.authoring.recordings import recording
from builder.authoring.settings import RecordedAuthor
from builder.runs import lifecycle, plan
from builder.runs.benchmarks import detectable_gain, open_golden, transfer, writer_warnings
from builder.runs.contest import Contest
from builder.web.parts import box, count, facts, hint, notice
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
    from builder.runs.results.wording import times_scored  # SciPy is slow to import

    project, spec = lifecycle._project_and_spec(contest, project_named(contest.project))
    train, prompt = train_settings(project), digest(author_prompt(spec, contest.limits))
    for author in contest.authors:
        if isinstance(author, RecordedAuthor) and (
            contest.environments > 1 or prompt not in {r.prompt_hash for r in recording(author.recording).replies}
        ):
            raise TeachbackError(f"{author.name} holds one environment, for its own template with nothing changed.")
    students = plan.students(contest, [entry.name for entry in plan.entries(contest)])
    summary = {
        "Student": train.student,
        "Method": METHODS[train.method],
        "Training": f"{count(len(students), 'student')}, {contest.recipe.spent(train.budget):,} tokens each",
    }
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


def launcher(read: Callable[[], Contest], label: str) -> None:
    """The outlook of whatever `read` gives, kept up to date, and the button that starts it."""
    launch_panel(label, read, outlook, _draw, _start)


def _start(contest: Contest) -> str:
    outlook(contest)
    run = lifecycle.create(contest, project_named(contest.project), project_key=contest.project)
    lifecycle.launch(run.id)
    return f"/runs/{run.id}"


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
