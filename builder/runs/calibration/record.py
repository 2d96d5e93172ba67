"""What finished calibrations found, and whether one of them covers a contest's settings."""

from pydantic import BaseModel

from blocks.files import digest
from blocks.settings import train_settings
from blocks.tree import loads
from builder.runs.contest import CONTEST, Contest
from builder.runs.plan import METHOD
from builder.store import overview, runs
from builder.store.tables import Run

CONTEST_STAGE, SUMMARY = "contest", "calibration summary"  # in each subject's lane


class Summary(BaseModel):
    run: str
    settings: str  # `settings_key` of its contest
    golden: str
    pairs: int
    right: float
    false_wins: float | None


def training_of(run: Run) -> dict[str, object]:
    """All that decides how a contest's students train and play, as a contest names it."""
    contest, train = Contest.model_validate(run.settings), train_settings(loads(run.project))
    method = runs.stage(run.id, CONTEST, METHOD).result.get("method", train.method)
    shared = contest.model_dump(mode="json", include={"limits", "decoding", "recipe"})
    return shared | {"student": train.student, "method": method, "budget": train.budget}


def settings_key(run: Run) -> str:
    """Equal for contests that train and play alike. How many held-out seeds they play does not count."""
    settings = training_of(run)
    recipe = Contest.model_validate(run.settings).recipe.model_dump(exclude={"held_out"})
    return digest(repr(sorted((settings | {"recipe": recipe}).items())))


def contests_of(run_id: str) -> dict[str, str]:
    """The ids of the contests that a calibration has begun, by subject."""
    return {s.lane: s.result["run"] for s in runs.stages(run_id) if s.name == CONTEST_STAGE and "run" in s.result}


def latest_for(run: Run) -> Summary | None:
    summaries = [Summary.model_validate(result) for result in overview._results_named(SUMMARY)]
    key = settings_key(run) if summaries else None
    return next((summary for summary in reversed(summaries) if summary.settings == key), None)


def note(run: Run, summary: Summary | None) -> str:
    if summary is None:
        return (
            "These settings have not been calibrated, so how often they rank environments rightly is unknown. "
            f"To find out: teachback calibrate --like {run.id}"
        )
    null = "" if summary.false_wins is None else f", with {summary.false_wins:.0%} false wins between equals"
    return (
        f"These settings were calibrated in run {summary.run}, on {summary.golden}: they ordered "
        f"{summary.right:.0%} of {summary.pairs} pairs rightly{null}."
    )
