"""What to change in an environment, from its module, replays of its `solve`, and a student's episodes in it.

Nothing here can reach a benchmark, so an author may be shown all of it.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, stdev

from pydantic import BaseModel

from blocks.support.hashing import content_hash
from students.diagnosis import rewards, tasks
from students.diagnosis.mistakes import Mistake, group_mistakes
from students.diagnosis.replays import Flaw, Replays
from students.environments.contract import Module
from students.types import Episode, Limits

__all__ = ["Diagnosis", "Flaw", "Mistake", "TaskKind", "by_task_block", "diagnose", "for_author", "group_mistakes"]

_NOT_REPLAYED = "Its code does not run in the sandbox, so it was not replayed, and its tasks and reward are unchecked."
_EXAMINED: dict[str, tuple[list[Flaw], list[str]]] = {}  # flaws and coverage, by the hash of all that decides them
_FEWEST_STEPS = 9  # from which a rise in the reward is told


class TaskKind(BaseModel):
    """The episodes of one Task block, or else of the tasks whose solutions call the same tools."""

    name: str
    episodes: int
    reward: float


class Diagnosis(BaseModel):
    flaws: list[Flaw] = []
    coverage: list[str] = []  # sentences on what its tasks cover
    mistakes: list[Mistake] = []  # on held-out seeds, the commonest first
    kinds: list[TaskKind] = []
    still_rising: bool = False  # whether the training reward of most students was rising at the end


def diagnose(
    module: Module | None, limits: Limits, held_out: Sequence[Episode] = (), curves: Sequence[Sequence[float]] = ()
) -> Diagnosis:
    """Diagnose a module, or only its episodes if it is None. `curves` has each student's reward at each step."""
    graded, rising = [e for e in held_out if e.reward is not None], 2 * sum(map(_is_rising, curves)) > len(curves)
    if module is None or module.runner:
        return Diagnosis(coverage=[_NOT_REPLAYED], mistakes=group_mistakes(graded, {}), still_rising=rising)
    replays = Replays(module, limits)
    solutions = {key: replays.solve(int(key)) for key in dict.fromkeys(episode.key for episode in graded)}
    key = content_hash((module.source, module.services.data, module.services.rubrics, limits))
    if key not in _EXAMINED:
        _EXAMINED[key] = _examined(replays)
    flaws, coverage = _EXAMINED[key]
    return Diagnosis(
        flaws=flaws,
        coverage=coverage,
        mistakes=group_mistakes(graded, solutions),
        kinds=by_task_block(graded) or _by_solution(graded, solutions),
        still_rising=rising,
    )


def for_author(module: Module, limits: Limits, held_out: Sequence[Episode] = ()) -> str:
    """Return the diagnosis as lines for the module's author. `held_out` are a student's episodes, keyed by seed."""
    found = diagnose(module, limits, held_out)
    lines = [f"{flaw.evidence} {flaw.advice} {flaw.example}" for flaw in found.flaws] + found.coverage
    lines += [f"For the student, {mistake.summary} {mistake.advice} {mistake.example}" for mistake in found.mistakes]
    return "\n".join(f"- {line.strip()}" for line in lines)


def _examined(replays: Replays) -> tuple[list[Flaw], list[str]]:
    if not replays.solutions:
        return [], ["Its solve() ran on none of the tasks that were drawn, so its tasks and reward are unchecked."]
    flaws, coverage = (
        [tasks.never_drawn(replays), tasks.shortcut(replays), tasks.unstable(replays)],
        tasks.coverage(replays),
    )
    if replays.module.services.rubrics:
        coverage.append("Its reward asks a judge, so it is unchecked.")
    else:
        flaws.append(rewards.noisy(replays) or rewards.pays_for_length(replays) or rewards.ignores_a_choice(replays))
    return [flaw for flaw in flaws if flaw], coverage


def by_task_block(episodes: Sequence[Episode]) -> list[TaskKind]:
    """Split the episodes' rewards by Task block, the lowest first. Empty if their environment names none."""
    return _kinds((episode.task_block, episode) for episode in episodes if episode.task_block)


def _by_solution(episodes: Sequence[Episode], solutions: Mapping[str, Episode]) -> list[TaskKind]:
    solved = (episode for episode in episodes if not solutions[episode.key].failure)
    return _kinds((f"Solved by {tasks.path(solutions[episode.key])}", episode) for episode in solved)


def _kinds(named: Iterable[tuple[str, Episode]]) -> list[TaskKind]:
    earned = defaultdict(list)
    for name, episode in named:
        earned[name].append(episode.reward or 0.0)
    kinds = [TaskKind(name=name, episodes=len(own), reward=fmean(own)) for name, own in earned.items()]
    return sorted(kinds, key=lambda kind: kind.reward)


def _is_rising(rewards: Sequence[float]) -> bool:
    """Say whether the last third of the steps earned clearly more than the third before, with room left to rise."""
    if len(rewards) < _FEWEST_STEPS:
        return False
    third = len(rewards) // 3
    before, last = rewards[-2 * third : -third], rewards[-third:]
    error = ((stdev(before) ** 2 + stdev(last) ** 2) / third) ** 0.5
    return fmean(last) - fmean(before) > max(0.05, 2 * error) and fmean(last) < 0.9
