"""What finished calibrations found, and whether one of them covers a contest's settings."""

from contextlib import suppress

from blocks.project import loads
from blocks.settings import train_settings
from blocks.support.errors import TeachbackError
from blocks.support.hashing import content_hash
from builder.contest.stored import StoredContest
from builder.engine.children import contests_of
from builder.engine.stages import SummaryResult
from builder.store import overview, runs
from builder.store.keys import StageKind
from builder.store.tables import Run
from students.training.methods import METHODS


def training_of(run: Run) -> dict[str, object]:
    """How a contest's students train and play, as a contest names it. What was measured stays open."""
    contest, train = StoredContest.of(run), train_settings(loads(run.project))
    shared = contest.model_dump(mode="json", include={"limits", "decoding", "recipe"})
    return shared | {"student": train.student, "method": train.method, "budget": train.budget}


def describe_training(student: str, method: str, budget: int | None) -> str:
    how = METHODS[method].wording.label if method in METHODS else "a measured method"
    return f"{student}, {how}, {f'{budget:,} tokens' if budget else 'a measured budget'}"


def settings_key(run: Run) -> str:
    """Equal for contests that train and play alike. How many held-out seeds they play does not count."""
    contest = StoredContest.of(run)
    recipe = contest.recipe.model_dump(exclude={"held_out", "report_to"})
    return content_hash(training_of(run) | {"recipe": recipe, "on_a_service": bool(contest.tinker)})


def latest_for(run: Run) -> SummaryResult | None:
    """Return the latest calibration's summary whose contest trained and played as this run does."""
    for stage in reversed(overview.finished_stages(StageKind.SUMMARY)):
        with suppress(TeachbackError):  # its contest has been deleted
            if settings_key(runs.get(contests_of(stage.run_id).get(stage.lane, ""))) == settings_key(run):
                return SummaryResult.of(stage)
    return None


def note(summary: SummaryResult | None) -> str:
    if summary is None:
        return "These settings have not been calibrated, so how often they rank environments rightly is unknown."
    null = "" if summary.false_wins is None else f", with {summary.false_wins:.1%} false wins between equals"
    return (
        f"These settings were calibrated in run {summary.run}, on {summary.golden}: they ordered "
        f"{summary.right:.0%} of {summary.pairs} pairs rightly{null}."
    )
