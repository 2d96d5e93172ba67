"""Inspection of an outside environment."""

from collections.abc import Collection

from students.environments.outside import FRAMEWORKS, Outside
from students.environments.outside.opening import OutsideRunner
from students.inspection import inspect_environment
from students.inspection.driver import NOT_RUN
from students.inspection.findings import Finding
from students.inspection.target import Target
from students.policies.scripted import Scripted
from students.types import EnvironmentFault, Limits

EPISODES_A_TASK = 100  # that the search needs, in a fixed list
FEWEST_TASKS = 4


def inspect_outside(outside: Outside, limits: Limits | None = None, *, override: Collection[str] = ()) -> list[Finding]:
    """Start the user's code and return its findings, errors first. Raises `WorkerFailure` if it hangs or dies.

    The key of a finding's episode is a seed of `open_outside(outside, "all")`, in which it replays.
    """
    try:
        runner = OutsideRunner(outside)
    except EnvironmentFault as fault:
        return [Finding(check="loads", severity="error", message=str(fault))]
    episodes = FRAMEWORKS[outside.framework].episodes
    tasks = runner.tasks[: max(FEWEST_TASKS, episodes // EPISODES_A_TASK)]
    reference = Scripted(lambda episode: runner.solve(int(episode.key))) if runner.has_reference else None
    target = Target(runner.open, reference, tasks, runner.hint, episodes)
    findings = inspect_environment(target, limits, override=override)
    if len(tasks) < len(runner.tasks):
        message = f"Only the first {len(tasks):,} of its {len(runner.tasks):,} tasks were inspected."
        findings.append(Finding(check=NOT_RUN, severity="warning", message=message))
    return findings
