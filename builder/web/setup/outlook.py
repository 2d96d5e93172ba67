"""What a contest would do, cost and be able to show, stated before it starts."""

from blocks.kinds import MEASURED_EPISODES
from blocks.project import Project
from blocks.settings import Train, train_settings
from blocks.support.errors import TeachbackError
from builder.authoring.recordings import recording
from builder.authoring.settings import OutsideAuthor, RecordedAuthor
from builder.contest import Contest, plan
from builder.contest.cost import estimate
from builder.contest.creation import check
from builder.contest.sizing import as_asked, sized
from builder.contest.stored import StoredContest
from builder.contest.subject import Subject
from builder.engine.benchmarks import detectable_gain, open_golden, transfer, writer_warnings
from builder.engine.players import require_student
from builder.web.parts import count
from builder.web.setup.labels import METHODS
from builder.web.setup.launch import Outlook, Power
from builder.web.setup.value import Setup
from students.environments.outside import Outside


def outlook(setup: Setup) -> Outlook:
    """Raise what would stop the contest from starting."""
    contest = sized(setup.contest, project := setup.open_project(), waits=not (setup.students or setup.budgets))
    subject = Subject.planned(contest, project)
    check(contest, subject)
    for author in (author for author in contest.authors if isinstance(author, RecordedAuthor)):
        if contest.environments > (held := recording(author.recording).draws):
            raise TeachbackError(f"{author.name} holds only {count(held, 'environment')}.")
    return outlook_of(contest, subject, subject.project or project, setup.key)


def outlook_of(contest: StoredContest, subject: Subject, project: Project, project_key: str) -> Outlook:
    """Describe a contest that has been given its first size. `project` has its Train block as it will be trained."""
    from builder.reports.wording import times_scored  # SciPy is slow to import

    train = train_settings(project)
    environments = count(len(contest.authors) * contest.environments, "environment")
    summary = {"Writing": f"{environments}, by {', '.join(author.name for author in contest.authors)}"}
    summary |= {"Training": "None. It stops after inspection"} if contest.draft_only else _training(contest, train)
    budgeted = as_asked(contest).model_copy(update={"budget": None if contest.budgets else train.budget})
    outside = [Outside.parse(one.environment, one.python) for one in contest.authors if isinstance(one, OutsideAuthor)]
    benchmarks = [
        Power(
            golden.label,
            len(open_golden(golden)[1]),
            transfer(golden, project),
            detectable_gain(golden),
            times_scored(project_key, golden.label),
        )
        for golden in (() if contest.draft_only else contest.golden)
    ]
    warnings = [one.notice for one in outside] + writer_warnings(contest)
    return Outlook(summary, estimate(budgeted, subject.prompt()), warnings, benchmarks)


def _training(contest: StoredContest, train: Train) -> dict[str, str]:
    models = contest.students or (train.student,)
    for model in contest.students:
        require_student(model)
    budgets = " or ".join(f"{budget:,}" for budget in contest.budgets or [train.budget] if budget)
    tokens = f"{budgets} tokens" if budgets else f"about {MEASURED_EPISODES} episodes' worth of tokens"
    students = len(models) * len(contest.budgets or [0]) * _students(contest)
    summary = {
        "Student": ", ".join(models),
        "Method": METHODS[train.method],
        "Training": f"{count(students, 'student')}, {tokens} each",
    }
    if controls := [name.replace("_", " ") for name, wanted in contest.controls if wanted]:
        summary["Controls"] = ", ".join(controls).capitalize()
    if looks := contest.looks:
        added = " or ".join(["seeds"] * looks.seeds + ["questions"] * bool(looks.benchmarks))
        summary["If unsettled"] = f"It adds {added} that fit in {contest.wait:g} minutes"
    return summary


def _students(contest: Contest) -> int:
    return len(plan.students(contest, [entry.name for entry in plan.entries(contest)]))
