"""The measurements from which a contest's recipe is made. Nothing here can reach a benchmark, or is stored."""

import json
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from statistics import fmean

from builder.engine.jobs.backends import course_of, new_learner, policy_for
from builder.engine.jobs.learning import curriculum_of
from builder.engine.jobs.work import SPARE_IDLE_CALLS, Survey, Work
from builder.engine.services import services_of
from students.environments.authored import assignments
from students.environments.contract import Module, seeds
from students.inspection.bench import PAID
from students.loop import play_all
from students.policies.local.decode_state import idle_calls
from students.policies.local.weights import load_renderer
from students.rendering.renderer import Renderer
from students.training.branching import improvable
from students.training.learner import Course, Learner, cost
from students.training.local import LocalLearner
from students.training.movement import probed_rate
from students.training.warm_start import demonstrations, warm_start
from students.types import EnvironmentFault, Episode, Turn

SHOWN, TASKS = 16, 8  # demonstrations that a survey reads, and tasks that a student is tried on
FIRST_TRY, BETWEEN_TRIES = 12, 6  # steps of a warm start
SCRAPS = 0.15  # of mean reward


def survey(work: Work, play: bool) -> Survey | None:
    """Read some demonstrations, and perhaps have the untrained student `play`. None if neither gave anything."""
    setting, module = work.setting, _module(work)
    dialect = load_renderer(setting.student, setting.decoding)[1]
    if not module.has_solve:
        return _survey_of_play(dialect, _untrained(work, module, 0))
    try:
        shown = list(islice(demonstrations(dialect, module, 2**62, setting.limits, -1), SHOWN))
    except EnvironmentFault:  # no demonstration is usable, which must not choose the other arms' method
        return replace(_survey_of_play(dialect, _untrained(work, module, 0)), has_solution=True) if play else None
    idle = max(idle_calls(e.calls[:end]) for e, _ in shown for end in range(len(e.calls) + 1))
    played = _untrained(work, module, idle) if play else []
    paid = [episode for episode in played if episode.reward and episode.finished]
    rewards = _rewards(played)
    return Survey(
        episode_tokens=fmean(cost(dialect, episode, tape) for episode, tape in shown),
        longest_turn=_longest_turn(dialect, [episode for episode, _ in shown]),
        longest_paid_turn=_longest_turn(dialect, paid),
        calls=fmean(len(episode.calls) for episode, _ in shown),
        idle_calls=idle,
        success=fmean(reward >= PAID for reward in rewards) if rewards else None,
    )


def _survey_of_play(renderer: Renderer, played: list[Episode]) -> Survey:
    """With no reference solution, an episode is taken to cost what the untrained student's own do."""
    sizes = [
        len(renderer.grammar.encode(episode.task + "".join(json.dumps(call.output) for call in episode.calls)))
        + sum(_length(renderer, episode, turn) for turn in episode.turns)
        for episode in played
    ]
    success = fmean(reward >= PAID for reward in _rewards(played) or [0.0])
    return Survey(fmean(sizes), longest_turn=0, idle_calls=0, success=success, has_solution=False)


def rate(work: Work) -> float:
    return probed_rate(new_learner(work))


def warm_start_needed(work: Work, branches: bool) -> int | None:
    """Return the tokens of warm start after which the reward has something to teach. None if it never has."""
    module, learner = _module(work), new_learner(work := replace(work, seed=2**32 - 1))
    course = course_of(work, module)
    try:
        for number, step in enumerate(warm_start(learner, course), 1):
            due = number >= FIRST_TRY and not number % BETWEEN_TRIES and step.tokens < work.total
            if due and ready_for_rewards(learner, course, branches):
                return step.tokens
    except EnvironmentFault:
        pass  # its own training will report that
    return None


def ready_for_rewards(learner: Learner, course: Course, branches: bool) -> bool:
    """Whether the student's rewards have a spread and, if it `branches`, a search improves half of its failures.

    A spread between tasks is not enough: where a task is either solved or far from it, a search finds nothing.
    """
    tasks = assignments(course.module, seeds("pilot", TASKS))
    with learner.playing(course.limits, 0, 0) as policy:
        played = list(play_all(tasks, policy, course.limits))
    if not has_spread(_rewards(played)):
        return False
    if not (branches and isinstance(learner, LocalLearner)):
        return True
    failed = {episode.key for episode in played if episode.reward is not None and episode.reward < PAID}
    return 2 * improvable(learner, course, [task for task in tasks if task.key in failed]) >= len(failed)


def has_spread(rewards: list[float]) -> bool:
    """Whether these rewards differ by more than scraps of partial credit, which teach too slowly, or are all full."""
    return bool(rewards) and (min(rewards) >= PAID or (len(set(rewards)) > 1 and fmean(rewards) >= SCRAPS))


def _untrained(work: Work, module: Module, idle: int) -> list[Episode]:
    decoding = work.setting.decoding
    patient = decoding.model_copy(update={"max_idle_calls": decoding.max_idle_calls or idle + SPARE_IDLE_CALLS})
    policy, _ = policy_for(replace(work, setting=replace(work.setting, decoding=patient)))
    return list(play_all(assignments(module, seeds("survey", 2 * TASKS)), policy, work.setting.limits))


def _module(work: Work) -> Module:
    return curriculum_of(work, services_of(work.run_id, failure=None)).module


def _rewards(episodes: Iterable[Episode]) -> list[float]:
    return [episode.reward for episode in episodes if episode.reward is not None]


def _longest_turn(dialect: Renderer, episodes: list[Episode]) -> int:
    return max((_length(dialect, episode, turn) for episode in episodes for turn in episode.turns), default=0)


def _length(dialect: Renderer, episode: Episode, turn: Turn) -> int:
    """Count the tokens of a turn that the student wrote, or of a script's as the student would write it."""
    grammar = dialect.grammar
    return len(grammar.encode(turn.raw) or grammar.spell(next(iter(turn.calls), None), turn.text, episode.tools))
