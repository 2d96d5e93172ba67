"""What finished calibrations found, and whether one of them covers a contest's settings."""

from blocks.files import digest
from blocks.settings import train_settings
from blocks.tree import loads
from builder.runs.contest import CONTEST, Contest
from builder.runs.stages import METHOD, SUMMARY, LadderResult, MethodResult, StageKind, SummaryResult, of_kind
from builder.store import overview, runs
from builder.store.tables import Run


def training_of(run: Run) -> dict[str, object]:
    """All that decides how a contest's students train and play, as a contest names it."""
    contest, train = Contest._of(run), train_settings(loads(run.project))
    method = MethodResult.of(runs.stage(run.id, CONTEST, METHOD)).method or train.method
    shared = contest.model_dump(mode="json", include={"limits", "decoding", "recipe"})
    return shared | {"student": train.student, "method": method, "budget": train.budget}


def settings_key(run: Run) -> str:
    """Equal for contests that train and play alike. How many held-out seeds they play does not count."""
    settings = training_of(run)
    recipe = Contest._of(run).recipe.model_dump(exclude={"held_out", "report_to"})
    return digest(repr(sorted((settings | {"recipe": recipe}).items())))


def contests_of(run_id: str) -> dict[str, str]:
    """The ids of the contests that a calibration or a study has begun, by lane."""
    return {s.lane: run for s in of_kind(runs.stages(run_id), StageKind.LADDER) if (run := LadderResult.of(s).run)}


def latest_for(run: Run) -> SummaryResult | None:
    summaries = [SummaryResult.of(stage) for stage in overview._finished(SUMMARY)]
    key = settings_key(run) if summaries else None
    return next((summary for summary in reversed(summaries) if summary.settings == key), None)


def note(run: Run, summary: SummaryResult | None) -> str:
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
