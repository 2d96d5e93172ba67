"""What a stored contest can detect, and what it will pay for."""

from blocks.project import loads
from blocks.settings import train_settings
from builder.contest import Contest
from builder.contest.cost import uses
from builder.contest.sizing import as_asked
from builder.contest.stored import StoredContest
from builder.contest.subject import Subject
from builder.engine.benchmarks import detectable_gain
from builder.engine.environments import outside_authors
from builder.engine.estimates import Use
from builder.store.tables import Run


def outlook(run: Run) -> list[str]:
    contest = StoredContest.of(run)
    notices = [outside.notice for outside in outside_authors(run).values()]
    return notices + [
        f"The smallest gain that {golden.label} could detect is about {100 * detectable_gain(golden):.0f} points."
        for golden in (() if contest.draft_only else contest.golden)
    ]


def uses_of(run: Run, contest: Contest | None = None) -> list[Use]:
    """The estimate for the run's own contest, or for a `contest` that has the run's project."""
    contest = contest or as_asked(StoredContest.of(run))
    budgeted = contest.model_copy(update={"budget": train_settings(loads(run.project)).budget})
    return uses(budgeted, Subject.of(run).prompt())
