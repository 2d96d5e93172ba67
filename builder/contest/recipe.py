"""Measuring what a contest's recipe leaves open, from the student and the accepted environments.

The result is the same for every arm. The method, the budget and the warm start go by the authors' median, so that no
one environment decides them. In a comparison of two versions they go by the old one, so that its students can be
reused. The limits leave room for the most that any arm's demonstrations need.
"""

import math
from dataclasses import replace
from statistics import median, median_high

from blocks.kinds import MEASURED_EPISODES
from blocks.settings import Train
from blocks.support.errors import TeachbackError
from builder.contest import CONTEST, plan
from builder.contest.stored import StoredContest
from builder.engine.jobs.work import SPARE_IDLE_CALLS, Setting, Survey, Work
from builder.engine.progress import EPISODE_TOKENS, Progress
from builder.engine.stages import MethodResult
from builder.engine.workers import Workers
from builder.store import runs
from builder.store.keys import Lane, StageKey, StageKind
from builder.store.tables import Run
from students.training.methods import BRANCHING, GRPO, METHODS, WARM_START, Method, Phase, automatic

OFTEN = 0.25  # the share of its tasks that a student must solve untrained, to learn from the reward alone
MOST_WARM_START = 0.5  # of the budget
PILOT_EPISODES = 60  # after which a pilot gives up, however large the budget
LONG_CHAIN = 5  # calls in an episode. Branching has taught chains of up to 3, and undone warm starts on 8 to 10
LONG_CHAIN_EPISODES = 40  # of its warm start. A pilot would pass too early, on partial credit
SHORTEST_TURN = 48  # tokens


def recipe_for(
    run: Run, contest: StoredContest, train: Train, setting: Setting, surveyed: dict[str, Work], workers: Workers
) -> MethodResult:
    """Return the run's measured recipe. It is measured once, so a resume or a growth keeps it."""
    if not (stage := runs.stage_at(run.id, StageKey(Lane(CONTEST), StageKind.METHOD))).finished:
        authored = [entry.name for entry in plan.entries(contest) if entry.author and entry.name in surveyed]
        authored, progress = [contest.reference] if contest.reference else authored, Progress(stage, 3)
        progress.end(_measure(train, setting, surveyed, authored, workers, progress))
    return MethodResult.of(stage)


def applied(measured: MethodResult, setting: Setting) -> Setting:
    """Return the setting with its measured limits and its warm start's share filled in."""
    limits = measured.model_dump(include={"max_turn_tokens", "max_idle_calls"}, exclude_none=True)
    share = measured.model_dump(include={"warm_start_share"}, exclude_none=True)
    return replace(
        setting, decoding=setting.decoding.model_copy(update=limits), recipe=setting.recipe.model_copy(update=share)
    )


def _measure(
    train: Train, setting: Setting, works: dict[str, Work], authored: list[str], workers: Workers, progress: Progress
) -> MethodResult:
    plays = {name: train.method == "auto" and name in authored for name in works}
    found = workers.run([("measuring:survey", (work, plays[name])) for name, work in works.items()])
    surveys = {name: survey for name, survey in zip(works, found, strict=True) if survey}
    unsolved = [name for name, survey in surveys.items() if not survey.has_solution]
    own = [surveys[name] for name in authored if name in surveys]
    solved = [survey.success for survey in own if survey.success is not None]
    success = median(solved) if solved else None
    long = median([survey.calls for survey in own] or [0]) > LONG_CHAIN
    often = bool(unsolved) or (success or 0) >= OFTEN
    method = METHODS.get(train.method) or automatic(often, can_branch=not (setting.tinker or long))
    if unsolved and WARM_START in method.phases:
        raise TeachbackError(
            f"{unsolved[0]} has no reference solution, which {method.name} imitates. Leave the method to be measured."
        )
    tokens = round(median([survey.episode_tokens for survey in own] or [EPISODE_TOKENS]))
    budget = train.budget or int(_rounded(tokens * MEASURED_EPISODES * (2 if method.phases == (GRPO,) else 1)))
    measured = MethodResult(
        method=method.name,
        success=success,
        budget=None if train.budget else budget,
        environments=authored,
        episode_tokens=tokens,
        workers=min(workers.count, 1024),
        **_limits(setting, method, list(surveys.values())),
    )
    progress.advance(1)
    works = {name: replace(work, setting=applied(measured, setting)) for name, work in works.items()}
    phases = {*method.phases, *[WARM_START] * any(work.demonstrations for work in works.values())}
    measured.rates = _rates(works[authored[0]], sorted(phases, key=lambda phase: phase.name), workers)
    progress.advance(2)
    if method.phases[0] == WARM_START and method.reads_reward and not setting.recipe.warm_start_share:
        if long:
            needed = LONG_CHAIN_EPISODES * tokens
        else:
            most, rate = max(1, round(budget * MOST_WARM_START)), measured.rates.get(WARM_START.name)
            tried = min(most, PILOT_EPISODES * tokens)
            pilots = [replace(works[name], phase=WARM_START, total=tried, rate=rate) for name in authored]
            jobs = [("measuring:warm_start_needed", (pilot, BRANCHING in method.phases)) for pilot in pilots]
            needed = median_high(enough or most for enough in workers.run(jobs))
        measured.warm_start_share = min(MOST_WARM_START, _rounded(needed / budget))
    return measured


def _limits(setting: Setting, method: Method, surveys: list[Survey]) -> dict[str, int | None]:
    """A student that imitates gets twice the room that a sound turn needs. One that does not, keeps its own.

    The untrained student's turns go by the median environment, since a single grader may pay it for rambling.
    """
    decoding, imitates = setting.decoding, WARM_START in method.phases
    paid = median_high([survey.longest_paid_turn for survey in surveys if survey.success is not None] or [0])
    longest = max([paid, *(survey.longest_turn for survey in surveys)])
    turn = max(SHORTEST_TURN if imitates and surveys and not decoding.thinking else decoding.turn_tokens, 2 * longest)
    idle = max((survey.idle_calls for survey in surveys), default=0) + (2 if imitates else SPARE_IDLE_CALLS)
    return {
        "max_turn_tokens": None if decoding.max_turn_tokens else 16 * math.ceil(turn / 16),
        "max_idle_calls": None if decoding.max_idle_calls else idle,
    }


def _rates(work: Work, phases: list[Phase], workers: Workers) -> dict[str, float]:
    """Probe once for each optimiser, in the phases whose rate the user has not set."""
    recipe = work.setting.recipe
    phases = [phase for phase in phases if not phase.rate_in(recipe)]
    probes = {phase.optimizer_in(recipe): replace(work, phase=phase) for phase in phases}
    rates = dict(zip(probes, workers.run([("measuring:rate", (probe,)) for probe in probes.values()]), strict=True))
    return {phase.name: _rounded(phase.pace * rates[phase.optimizer_in(recipe)]) for phase in phases}


def _rounded(value: float) -> float:
    """Keep two digits, so that contests of much the same environments can reuse one another's students."""
    return float(f"{value:.2g}")
