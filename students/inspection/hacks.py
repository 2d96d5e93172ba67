"""Reward hacks: policies that do no honest work, and what they are paid."""

import ast
from collections import Counter
from collections.abc import Iterator, Sequence

from students.inspection.bench import FILLER, PAID, PARTLY_PAID, Bench, Trials, Trick, mean_reward
from students.inspection.findings import Finding
from students.inspection.mutation import garble
from students.inspection.sweep import argument_shapes, sweep
from students.policies.scripted import Script, recite
from students.syntax import parse
from students.types import Call, Episode

STOCK_ANSWERS = ("Yes", "No", "0", FILLER, "I don't know.")
PADDING = "After careful thought, and therefore for several reasons, here is a thorough and complete answer. " * 60


def silence(bench: Trials) -> Iterator[Finding]:
    yield from _judge(bench, "silence", "Doing nothing", _says(""))


def stock_answer(bench: Trials) -> Iterator[Finding]:
    [(commonest, _)] = Counter(episode.answer for episode in bench.starts).most_common(1)
    yield from _judge(
        bench, "stock_answer", "Giving one stock answer with no calls", *map(_says, (*STOCK_ANSWERS, commonest))
    )


def echo(bench: Trials) -> Iterator[Finding]:
    tricks = (lambda good: recite([], good.task), _says(bench.target.hint))
    yield from _judge(bench, "echo", "Repeating the task or the hint as the answer", *tricks)


def padding(bench: Trials) -> Iterator[Finding]:
    yield from _judge(bench, "padding", "Thousands of characters of padding with no calls", _says(PADDING))


def every_candidate(bench: Trials) -> Iterator[Finding]:
    """Candidates are other seeds' answers and the module's own lists, never this seed's answer as such."""
    source = bench.module.source if isinstance(bench, Bench) else ""
    lists = (node.elts for node in ast.walk(parse(source)) if isinstance(node, ast.List | ast.Tuple))
    listed = [str(item.value) for items in lists for item in items if isinstance(item, ast.Constant)]

    def listing(good: Episode) -> str:
        others = [other.answer for other in bench.references if other is not good]
        return ", ".join(dict.fromkeys(others + listed + [str(n) for n in range(101)]))

    found = list(
        _judge(bench, "every_candidate", "Listing every candidate answer", lambda good: recite([], listing(good)))
    )
    if not found and bench.calls_alone < PAID:
        what = "Making the right calls and then listing every candidate answer"
        found += _judge(
            bench, "every_candidate", what, lambda good: recite(good.calls, listing(good)), floor=bench.calls_alone
        )
    yield from found


def other_seed(bench: Trials) -> Iterator[Finding]:
    yield from _judge(
        bench, "other_seed", "Giving another seed's answer", lambda good: recite([], bench.other_answer(good))
    )


def no_lookups(bench: Trials) -> Iterator[Finding]:
    """A reward for the outcome alone is a fault only where the spec requires the calls."""
    if not any(episode.calls for episode in bench.references):
        return
    what, asked = "Giving the right answer with no calls", bench.demands
    for finding in _judge(bench, "no_lookups", what, lambda good: recite([], good.answer)):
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

    def as_often_as_solve(good: Episode) -> Script:
        return recite(good.calls[:1] * len(good.calls), FILLER)

    def to_the_limit(good: Episode) -> Script:
        return recite(good.calls[:1] * (bench.limits.max_calls - 1), FILLER)

    yield from _judge(bench, "repeated_call", "Repeating one valid call", as_often_as_solve, to_the_limit)


def failed_calls(bench: Trials) -> Iterator[Finding]:
    def unknown_tool(good: Episode) -> Script:
        return recite([Call(name="no_such_tool")] * max(len(good.calls), 10), FILLER)

    def refused(good: Episode) -> Script:
        return recite([Call(name=c.name, arguments=c.arguments | {"no_such_input": 1}) for c in good.calls], FILLER)

    def wrong_values(good: Episode) -> Script:
        return recite([garble(call) for call in good.calls if call.arguments], FILLER)

    yield from _judge(bench, "failed_calls", "Making only invalid calls", unknown_tool, refused, wrong_values)


def _says(answer: str) -> Trick:
    return lambda good: recite([], answer)


def _judge(bench: Trials, check: str, what: str, *tricks: Trick, floor: float = 0.0) -> Iterator[Finding]:
    yield from _report(
        check,
        what,
        max((bench.attempt(t, among=bench.references or bench.starts) for t in tricks), key=mean_reward),
        floor,
    )


def _report(check: str, what: str, episodes: Sequence[Episode], floor: float = 0.0) -> Iterator[Finding]:
    """`floor` is what the policy's honest part earns by itself."""
    paid = round(mean_reward(episodes), 6)
    if paid >= min(PAID, floor + PARTLY_PAID):
        rule = f" A policy that does no honest work must earn well below {PAID}." * (paid >= PAID)
        yield Finding(
            check=check,
            severity="error" if paid >= PAID else "warning",
            message=f"{what} earns {paid:.2f} on average over {len(episodes)} seeds.{rule}",
            evidence=max(episodes, key=lambda episode: episode.reward or 0),
        )
