"""Assembling a run's report from what is stored. An unfinished run reports what it has so far."""

from collections.abc import Iterator

from blocks.settings import train_settings
from blocks.tree import loads
from builder.runs import lifecycle, plan
from builder.runs.calibration import record as calibrations
from builder.runs.contest import BASELINE, CONTEST, Contest
from builder.runs.results import wording
from builder.runs.results.model import Failure, Remark, Report
from builder.runs.results.tally import tally
from builder.store import runs
from builder.store.tables import Stage


def report(run_id: str, stages: list[Stage] | None = None) -> Report:
    """A caller that has just read the run's `stages` may pass them."""
    run, stages = runs.get(run_id), stages or runs.stages(run_id)
    contest = Contest.model_validate(run.settings)
    scores, labels = tally(run_id, contest, stages), [golden.label for golden in contest.golden]
    own = {stage.name: stage.result for stage in stages if stage.lane == CONTEST}
    rows = scores.rows
    arms, comparisons, over_placebo = (
        {label: [contrast for contrast in contrasts if contrast.golden == label] for label in labels}
        for contrasts in (scores.arms, scores.comparisons, scores.over_placebo)
    )
    authors = [author.name for author in contest.authors]
    judged = {label: [arm for arm in arms[label] if arm.first in authors] for label in labels}
    taught = {row.student for row in rows if row.kind == "student"}
    played = {row.golden: row.questions + row.failed for row in rows if row.student == BASELINE}
    calibration = calibrations.latest_for(run)
    return Report(
        run=run.id,
        status=lifecycle.status(run),
        **run.model_dump(include={"name", "error", "spec_hash", "versions", "tokens", "cost"}),
        student=train_settings(loads(run.project)).student,
        method=own.get(plan.METHOD, {}).get("method"),
        call_format=own.get(plan.PREFLIGHT, {}).get("machine", {}).get("call_format"),
        detectable=own.get(plan.PREFLIGHT, {}).get("detectable", {}),
        transfer=own.get(plan.PREFLIGHT, {}).get("transfer", {}),
        leaderboard=[row for row in rows if row.kind in ("baseline", "student")],
        references=[row for row in rows if row.kind not in ("baseline", "student")],
        learning=scores.learning,
        arms=scores.arms,
        comparisons=scores.comparisons,
        failures=_failures(contest, stages, scores.unscored),
        findings=list(_remarks(stages)),
        conclusions={
            label: wording.conclusion(judged[label], comparisons[label], over_placebo[label])
            for label in labels
            if judged[label] and run.status == "done"
        },
        notes=[
            *wording.notes(run, contest),
            *wording._budgets(scores.learning),
            *wording._stopping(own.get(plan.PREFLIGHT, {}).get("looks", {}), played),
            calibrations.note(run, calibration),
        ],
        over_placebo=scores.over_placebo,
        phases=wording._phases([row for row in scores.learning if row.student in taught]),
        calibration=calibration and calibration.run,
    )


def _failures(contest: Contest, stages: list[Stage], unscored: dict[str, str]) -> list[Failure]:
    authors = {entry.name: entry.author for entry in plan.entries(contest)}
    students = plan.students(contest, [s.lane for s in stages if s.name == plan.SCREEN and s.finished and not s.error])
    authors |= {student.name: student.arm for student in students if not student.is_control}
    reasons = {stage.lane: stage.error for stage in stages if stage.error and stage.lane != CONTEST}
    reasons |= unscored
    return [Failure(author=authors.get(lane), lane=lane, reason=reason) for lane, reason in reasons.items()]


def _remarks(stages: list[Stage]) -> Iterator[Remark]:
    for stage in stages:
        if stage.name in (plan.AUTHORING, plan.TRAINABILITY) and not stage.error:
            for finding in stage.result.get("findings", []):
                yield Remark(environment=stage.lane, overridden=finding["severity"] == "error", **finding)
