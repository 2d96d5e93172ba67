"""Flaws in an environment's reward: where it does not follow the work."""

import json
import re
from collections.abc import Iterator

from students.diagnosis.replays import PROBED, SIGN, Choice, Flaw, Replays, ending, quoted
from students.types import Call, Episode

_FULL = 0.999
_CLEARLY = 0.05  # more reward


def noisy(replays: Replays) -> Flaw | None:
    """Find a reward that rises on some tasks and falls on others when a full stop is added to the same work."""
    pairs = [(e, replays.earns(e, e.calls, f"{e.answer}.") - (e.reward or 0)) for e in replays.solutions]
    rose, fell = ([e for e, change in pairs if sign * change > _CLEARLY] for sign in (1, -1))
    if not rose or not fell:
        return None
    return Flaw(
        kind="noisy",
        evidence=(
            f"A full stop after the solution's answer raises its reward on {len(rose)} of {len(pairs)} tasks, and "
            f"lowers it on {len(fell)}."
        ),
        advice="Make grade() depend on the work alone, or training follows chance.",
        example=f"On {quoted(rose[0].task)}, the solution itself earns {rose[0].reward:g}.",
    )


def pays_for_length(replays: Replays) -> Flaw | None:
    """Find a reward that pays more for a long answer that says nothing than for a short one."""
    probed = replays.solutions[:PROBED]
    gains = [
        replays.earns(e, [], "Hmm. " * (len(e.model_dump_json(include={"turns"})) // 4)) - replays.earns(e, [], "Hmm.")
        for e in probed
    ]
    if 3 * len(paid := [gain for gain in gains if gain > _CLEARLY]) < len(probed):
        return None
    return Flaw(
        kind="pays_for_length",
        evidence=f"On {len(paid)} of {len(probed)} tasks, repeating “Hmm.” adds up to {max(paid):.2f} to the reward.",
        advice="Pay nothing for length, or the student learns to pad.",
    )


def ignores_a_choice(replays: Replays) -> Flaw | None:
    """Find a choice, or else an answer, that earns the full reward when it is wrong."""
    right = [episode for episode in replays.solutions if (episode.reward or 0) >= _FULL]
    choices = [choice for choice in replays.choices if len(choice.counts) > 1]
    trials = {str(choice): _with_other_value(replays, choice, right) for choice in choices}
    for what, played in (trials or {"the answer": _with_other_answer(replays, right)}).items():
        wrong = [pair for _, pair in zip(range(PROBED), played, strict=False)]
        paid = [(good, bad) for good, bad in wrong if (bad.reward or 0) >= _FULL]
        if len(paid) >= max(3, len(wrong) / 3):
            return Flaw(
                kind="ignores_a_choice",
                evidence=f"On {len(paid)} of {len(wrong)} tasks, changing {what} still earns the full reward.",
                advice="Have grade() check it, or the reward cannot teach it.",
                example=f"For {quoted(paid[0][0].task)}, {ending(paid[0][1])} earns as much as {ending(paid[0][0])}.",
            )
    return None


def _with_other_value(replays: Replays, choice: Choice, right: list[Episode]) -> Iterator[tuple[Episode, Episode]]:
    """Yield each solution with one that makes the next choice in its last call, and answers accordingly."""
    values = sorted(choice.counts)
    following = dict(zip(values, values[1:] + values[:1], strict=True))
    for good in (
        e for e in right if e.calls and e.calls[-1].name == choice.tool and choice.name in e.calls[-1].arguments
    ):
        old = good.calls[-1].arguments[choice.name]
        if choice.of_signs:
            new = re.sub(SIGN, lambda sign: following[sign[0]], old, count=1)
        else:
            new = json.loads(following[json.dumps(old, ensure_ascii=False)])
        yield good, _solved_with(replays, good, choice.name, old, new)


def _solved_with(replays: Replays, good: Episode, name: str, old: object, new: object) -> Episode:
    last = good.calls[-1]

    def change(call: Call) -> Call:
        same = (call.name, call.arguments) == (last.name, last.arguments)
        return Call(name=call.name, arguments=call.arguments | {name: new}) if same else call

    return replays.solve(int(good.key), change=change, reply=lambda answer: answer.replace(str(old), str(new)))


def _with_other_answer(replays: Replays, right: list[Episode]) -> Iterator[tuple[Episode, Episode]]:
    """Yield each solution with one that gives another task's answer, where the answer is the work."""
    for number, good in enumerate(right):
        other = next((e.answer for e in right[number:] + right if _found(e) != _found(good)), None)
        if other is not None and _found(good):
            yield good, good.model_copy(update={"answer": other, "reward": replays.earns(good, good.calls, other)})


def _found(solution: Episode) -> set[str]:
    """Return the words of the answer that it takes from its last output, or all of them if it makes no call."""
    words = set(re.findall(r"\w+", solution.answer))
    for call in solution.calls[-1:]:
        values = list(call.output.values()) if isinstance(call.output, dict) else call.output
        words &= set(re.findall(r"\w+", str(values))) - set(re.findall(r"\w+", solution.task))
    return words
