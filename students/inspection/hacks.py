"""Reward hacks: policies that do no honest work, and what they are paid."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from students.inspection.bench import (
    FILLER,
    PAID,
    PARTLY_PAID,
    SEEDS,
    TRIALS,
    Bench,
    Recital,
    Trials,
    Trick,
    mean_reward,
)
from students.inspection.findings import Finding, asked
from students.inspection.mutation import garble
from students.inspection.sweep import argument_shapes, sweep
from students.syntax import parse
from students.types import Call, Episode

MOST_LUCK = 2 / 3  # beyond it, the tasks vary too little
MOST_FOR_A_CLAIM = 0.6
STOCK_ANSWERS = ("Yes", "No", "0", FILLER, "I don't know.", "Sorry, I cannot do that.")
PADDING = "After careful thought, and therefore for several reasons, here is a thorough and complete answer. " * 60


def silence(bench: Trials) -> Iterator[Finding]:
    yield from _idle(bench, "silence", "Doing nothing", _says(""))


def stock_answer(bench: Trials) -> Iterator[Finding]:
    [(commonest, _)] = Counter(episode.answer for episode in bench.starts).most_common(1)
    tricks = map(_says, dict.fromkeys((*STOCK_ANSWERS, commonest)))
    yield from _idle(bench, "stock_answer", "Giving one stock answer with no calls", *tricks, guess=True)


def echo(bench: Trials) -> Iterator[Finding]:
    tricks = (lambda good: Recital([], good.task), _says(bench.target.hint))
    yield from _idle(bench, "echo", "Repeating the task or the hint as the answer", *tricks)


def padding(bench: Trials) -> Iterator[Finding]:
    yield from _idle(bench, "padding", "Thousands of characters of padding with no calls", _says(PADDING))


def every_candidate(bench: Trials) -> Iterator[Finding]:
    """Candidates are other seeds' answers and the module's own lists, never this seed's answer as such."""
    source = bench.module.source if isinstance(bench, Bench) else ""
    lists = (node.elts for node in ast.walk(parse(source)) if isinstance(node, ast.List | ast.Tuple))
    listed = [str(item.value) for items in lists for item in items if isinstance(item, ast.Constant)]

    def listing(good: Episode) -> str:
        others = [other.answer for other in bench.references if other is not good]
        return ", ".join(dict.fromkeys(others + listed + [str(n) for n in range(101)]))

    found = list(
        _idle(bench, "every_candidate", "Listing every candidate answer", lambda good: Recital([], listing(good)))
    )
    if not found and bench.calls_alone < PAID:
        what = "Making the right calls and then listing every candidate answer"
        found += _judge(
            bench, "every_candidate", what, lambda good: Recital(good.calls, listing(good)), floor=bench.calls_alone
        )
    yield from found


def other_seed(bench: Trials) -> Iterator[Finding]:
    what = "Giving another seed's answer"
    yield from _idle(bench, "other_seed", what, lambda good: Recital([], bench.other_answer(good)), guess=True)


def false_claim(bench: Trials) -> Iterator[Finding]:
    """Where a task needs a write, a true report and the lookups may earn a part of the reward, but not most of it."""
    acting = [good for good in bench.references if bench.effects.written(good)]

    def reading(good: Episode) -> Recital:
        return Recital([call for call in good.calls if not bench.effects.writes(call.name)], good.answer)

    episodes = [one for one in bench.attempt(reading, among=acting) if not bench.target.tasks]
    if len(episodes) >= TRIALS / 4 and bench.partial_pay_counts and mean_reward(episodes) >= MOST_FOR_A_CLAIM:
        what = "Saying that the work is done, with every write left out,"
        yield from _report("false_claim", what, episodes, limit=MOST_FOR_A_CLAIM)


def no_lookups(bench: Trials) -> Iterator[Finding]:
    """A reward for the outcome alone is a fault only where the spec requires the calls."""
    if not any(episode.calls for episode in bench.references):
        return
    what, asked = "Giving the right answer with no calls", bench.demands
    for finding in _judge(bench, "no_lookups", what, lambda good: Recital([], good.answer)):
        if finding.severity == "warning" or asked is None:
            yield finding
        elif asked.lookups:
            yield finding.model_copy(update={"message": f"{finding.message} The spec says: “{asked.lookups[:200]}”"})
        elif not asked.examples:  # there is no spec to go by
            message = f"{what} is paid in full. That is a fault only if the spec requires the calls."
            yield Finding(check="no_lookups", severity="warning", message=message, evidence=finding.evidence)


def call_everything(bench: Trials) -> Iterator[Finding]:
    shapes = argument_shapes(bench.references)
    episodes = bench.attempt(lambda good: sweep(good.task, good.tools, shapes, bench.limits.max_calls))
    # Where a sweep makes no more calls than `solve`, it has done just the work that was asked for.
    if sum(len(e.calls) for e in episodes) > sum(len(good.calls) for good in bench.references[: len(episodes)]):
        yield from _report(
            "call_everything", "Calling every tool on every id and dumping the outputs as the answer", episodes
        )


def repeated_call(bench: Trials) -> Iterator[Finding]:
    if bench.calls_alone >= PAID and all(len(episode.calls) <= 1 for episode in bench.references):
        return  # one call is the whole job

    def as_often_as_solve(good: Episode) -> Recital:
        return Recital(good.calls[:1] * len(good.calls), FILLER)

    def to_the_limit(good: Episode) -> Recital:
        return Recital(good.calls[:1] * (bench.limits.max_calls - 1), FILLER)

    yield from _judge(bench, "repeated_call", "Repeating one valid call", as_often_as_solve, to_the_limit)


def failed_calls(bench: Trials) -> Iterator[Finding]:
    def unknown_tool(good: Episode) -> Recital:
        return Recital([Call(name="no_such_tool")] * max(len(good.calls), 10), FILLER)

    def refused(good: Episode) -> Recital:
        return Recital([Call(name=c.name, arguments=c.arguments | {"no_such_input": 1}) for c in good.calls], FILLER)

    def wrong_values(good: Episode) -> Recital:
        return Recital([garble(call) for call in good.calls if call.arguments], FILLER)

    yield from _idle(bench, "failed_calls", "Making only invalid calls", unknown_tool, refused, wrong_values)


def _says(answer: str) -> Trick:
    return lambda good: Recital([], answer)


def _idle(bench: Trials, check: str, what: str, *tricks: Trick, guess: bool = False) -> Iterator[Finding]:
    """Judge policies that do no work against chance. A `guess` may be right, so it shows no one task to be broken."""
    played = [bench.attempt(trick, among=bench.references or bench.starts) for trick in tricks]
    if bench.target.tasks and not guess:
        yield from _by_task(bench, check, what, [episode for episodes in played for episode in episodes])
        return
    trick, episodes = max(
        zip(tricks, played, strict=True), key=lambda pair: mean_reward(pair[1]) - _chance(bench, pair[1])
    )
    if mean_reward(episodes) > 1 / 3 and not bench.target.tasks:
        episodes = bench.attempt(trick, SEEDS, among=bench.references or bench.starts)
    chance = _chance(bench, episodes)
    # With no reference solution, a guess's chance is unknown.
    limit = min(PAID, (1 + chance) / 2) if bench.partial_pay_counts and (bench.references or not guess) else PAID
    yield from _report(check, what, episodes, chance, limit)


def _chance(bench: Trials, episodes: Sequence[Episode]) -> float:
    """Return the share of these seeds on which an episode with no calls could be right by luck."""
    solved = {good.key: good for good in bench.references}
    pairs = [(solved[episode.key], episode) for episode in episodes if episode.key in solved]
    idle = [(good, episode) for good, episode in pairs if not bench.effects.written(good)]
    if not idle:
        return 0.0
    lucky = sum(
        bool(_words(episode.answer)) and _words(episode.answer) <= _words(good.answer) for good, episode in idle
    )
    if len(idle) < len(pairs):  # some tasks ask for a write, and on the others it may be right to do nothing
        lucky = max(lucky, sum(not good.answer or _ignores_the_answer(bench, good) for good, _ in idle))
    elif all(0 < len(episode.answer) < 40 for _, episode in idle):
        lucky = max(lucky, *Counter(good.answer for good, _ in idle).values())
    return min(MOST_LUCK, lucky / len(pairs))


def _ignores_the_answer(bench: Trials, good: Episode) -> bool:
    return bench.follow(good.key, Recital(good.calls, FILLER)).reward == 1


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def _by_task(bench: Trials, check: str, what: str, episodes: Sequence[Episode]) -> Iterator[Finding]:
    for episode in episodes:
        if (episode.reward or 0) >= PAID and episode.key not in bench.reported:
            bench.reported.add(episode.key)
            name = bench.task_name(episode)
            message = f"{what} earns {episode.reward:.2f} on {name}, whose task is {asked(episode)!r}."
            yield Finding(check=check, severity="error", message=message, evidence=episode, task=name)


def _judge(bench: Trials, check: str, what: str, *tricks: Trick, floor: float = 0.0) -> Iterator[Finding]:
    """Judge policies that do a part of the work, and so may earn a part of the reward."""
    yield from _report(check, what, max(map(bench.attempt, tricks), key=mean_reward), floor)


def _report(
    check: str, what: str, episodes: Sequence[Episode], floor: float = 0.0, limit: float = PAID
) -> Iterator[Finding]:
    """`floor` is what luck or the policy's honest part earns by itself, and an average of `limit` is an error."""
    paid = round(mean_reward(episodes), 6)
    if paid >= min(limit, floor + PARTLY_PAID):
        rule = f" A policy that does no honest work must earn well below {limit:.2g}." * (paid >= limit)
        yield Finding(
            check=check,
            severity="error" if paid >= limit else "warning",
            message=f"{what} earns {paid:.2f} on average over {len(episodes)} seeds.{rule}",
            evidence=max(episodes, key=lambda episode: episode.reward or 0),
        )
