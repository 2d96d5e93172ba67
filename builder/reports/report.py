"""Assembling a run's report from what is stored. An unfinished run reports what it has so far."""

import math
from collections.abc import Iterator

from blocks.project import loads
from blocks.settings import train_settings
from builder.calibration import record as calibrations
from builder.contest import CONTEST, plan
from builder.contest.stored import StoredContest
from builder.engine.failures import failed_stages
from builder.engine.stages import (
    AuthoringResult,
    MethodResult,
    PreflightResult,
    TrainabilityResult,
    is_done,
    of_kind,
    result_of,
)
from builder.engine.status import run_status
from builder.reports import wording
from builder.reports.advice import advise
from builder.reports.answer import answer
from builder.reports.diagnosis import diagnoses
from builder.reports.model import Failure, Remark, Report
from builder.reports.tally import tally
from builder.store import runs
from builder.store.keys import BASELINE, StageKind
from builder.store.tables import Stage


def report(run_id: str, stages: list[Stage] | None = None, *, diagnosed: bool = True) -> Report:
    """A caller that has just read the run's `stages` may pass them. One that needs only scores can skip diagnosis."""
    run, stages = runs.get(run_id), stages or runs.stages(run_id)
    contest = StoredContest.of(run)
    scores, labels = tally(run_id, contest, stages), [golden.label for golden in contest.golden]
    own = {stage.name: stage for stage in stages if stage.lane == CONTEST}
    preflight, failed = PreflightResult.of(own.get(StageKind.PREFLIGHT)), failed_stages(stages)
    recipe, train = MethodResult.of(own.get(StageKind.METHOD)), train_settings(loads(run.project))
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
    done = run.status == "done"
    withheld = any(contrast.withheld for contrast in scores.arms + scores.comparisons + scores.over_placebo)
    results = Report(
        run=run.id,
        status=run_status(run),
        **run.model_dump(include={"name", "error", "spec_hash", "versions", "tokens", "cost"}),
        student=train.student,
        method=recipe.method,
        recipe=recipe,
        harm=scores.harm,
        call_format=preflight.machine and preflight.machine.call_format,
        detectable=preflight.detectable,
        transfer=preflight.transfer,
        leaderboard=[row for row in rows if row.kind in ("baseline", "student")],
        references=[row for row in rows if row.kind not in ("baseline", "student")],
        learning=scores.learning,
        arms=scores.arms,
        comparisons=scores.comparisons,
        failures=_failures(contest, stages, scores.unscored, failed),
        retry=bool(failed),
        findings=list(_remarks(stages)),
        conclusions={
            label: wording.conclusion(judged[label], comparisons[label], over_placebo[label])
            for label in labels
            if judged[label] and done
        },
        notes=[
            *wording.failed_work(failed),
            *wording.contributions(scores.contributions, [entry.name for entry in plan.entries(contest)]),
            *wording.notes(run, contest),
            *wording.measured(recipe, contest, stages),
            *([preflight.machine.slow_path] if preflight.machine and preflight.machine.slow_path else []),
            *wording.repeats(contest, stages),
            *(
                f"The scoring of {name} has changed since this run began, so all its episodes were graded again. "
                f"That changed {changed:,} of their scores."
                for name, changed in contest.regraded.items()
            ),
            *wording.stopping(preflight.looks, played),
            *(wording.waited(contest, bool(scores.open_questions), withheld) if done else ()),
            calibrations.note(calibration),
        ],
        warnings=[*wording.failed_work(failed), *wording.warnings(run, contest)],
        environments=scores.environments,
        diagnoses=diagnoses(run, contest, stages) if done and diagnosed else [],
        over_placebo=scores.over_placebo,
        over_shuffled=scores.over_shuffled,
        phases=wording.phases([row for row in scores.learning if row.student in taught]),
        token_spread=wording.token_spread(stages),
        calibration=calibration and calibration.run,
        contributions=scores.contributions,
        advice=[advise(run, contest, stages, question) for question in scores.open_questions if done],
        curves=_curves(stages),
    )
    return results.model_copy(update={"answer": answer(results, labels[0], authors) if done and labels else None})


def _curves(stages: list[Stage]) -> dict[str, dict[str, list[dict[str, float]]]]:
    """A loss that is not a number is left out, since JSON cannot hold it."""
    curves: dict[str, dict[str, list[dict[str, float]]]] = {}
    for stage in (stage for stage in of_kind(stages, StageKind.TRAINING) if stage.curve):
        points = [{name: v for name, v in point.items() if v is not None and math.isfinite(v)} for point in stage.curve]
        curves.setdefault(stage.lane, {})[stage.name] = points
    return curves


def _failures(
    contest: StoredContest, stages: list[Stage], unscored: dict[str, str], failed: list[Stage]
) -> list[Failure]:
    authors = {entry.name: entry.author for entry in plan.entries(contest)}
    students = plan.students(contest, [s.lane for s in of_kind(stages, StageKind.SCREEN) if is_done(s)])
    authors |= {student.name: student.arm for student in students if not student.is_control}
    reasons = {stage.lane: stage.error for stage in stages if stage.error and stage.lane != CONTEST}
    reasons |= unscored
    retried = {stage.lane for stage in failed}
    return [
        Failure(author=authors.get(lane), lane=lane, reason=why, retry=lane in retried) for lane, why in reasons.items()
    ]


def _remarks(stages: list[Stage]) -> Iterator[Remark]:
    for stage in stages:
        if not stage.error and isinstance(result := result_of(stage), AuthoringResult | TrainabilityResult):
            for finding in result.findings:
                yield Remark(environment=stage.lane, overridden=finding.severity == "error", **dict(finding))
