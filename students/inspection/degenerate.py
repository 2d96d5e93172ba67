"""Checks that there is something to learn: tasks vary, and the answer is not handed over."""

import re
from collections import Counter
from collections.abc import Iterator

from students.inspection.bench import PAID, Bench, Trials
from students.inspection.findings import Finding
from students.types import Episode, Turn

FEWEST_TASKS = 8


def task_variety(bench: Trials) -> Iterator[Finding]:
    """One wording may hide many worlds, as in a guessing game, so outputs count as part of the task."""
    total = len(bench.references)
    distinct = len({(episode.task, str(episode.calls)) for episode in bench.references})
    if distinct < 0.75 * total:
        message = f"{total} seeds gave only {distinct} distinct tasks, which a student can memorise."
        severity = "error" if distinct < FEWEST_TASKS else "warning"
        yield Finding(check="task_variety", severity=severity, message=message, evidence=bench.references[0])


def answer_variety(bench: Bench) -> Iterator[Finding]:
    [(answer, count)] = Counter(episode.answer for episode in bench.references).most_common(1)
    share = count / len(bench.references)
    if share > 2 / 3 and bench.calls_alone < PAID and not _acts_vary(bench):
        message = f"The answer is {answer[:80]!r} on {count} of {len(bench.references)} seeds."
        evidence = next(episode for episode in bench.references if episode.answer == answer)
        yield Finding(
            check="answer_variety", severity="error" if share >= PAID else "warning", message=message, evidence=evidence
        )


def answer_in_task(bench: Bench) -> Iterator[Finding]:
    """A task may list options. It gives the answer away when one fixed rule finds it among them."""
    if bench.calls_alone >= PAID / 2:
        return
    rules: Counter[tuple[str, int]] = Counter()
    shown = []
    for episode, gist in zip(bench.references, _gists(bench), strict=True):
        words = _words(episode.task)
        if gist and set(gist) <= set(words):
            shown.append(episode)
            places = [n for n, word in enumerate(words) if word == gist[0]]
            rules.update({("from the end", len(words) - n) for n in places} | {("from the start", n) for n in places})
            rules.update({(f"after {words[n - 1]}", words[: n - 1].count(words[n - 1])) for n in places if n})
    if rules and max(rules.values()) >= PAID * len(bench.references):
        message = (
            f"The answer stands in the same place in the task on {max(rules.values())} of {len(bench.references)} "
            "seeds."
        )
        yield Finding(check="answer_in_task", severity="error", message=message, evidence=shown[0])


def answer_in_hint(bench: Bench) -> Iterator[Finding]:
    """A hint may name a few possible answers. One alone, or a long table of them, gives the game away."""
    hint = f" {' '.join(_words(bench.module.hint))} "
    shown = [e for e in bench.references if _words(e.answer) and f" {' '.join(_words(e.answer))} " in hint]
    distinct = len({episode.answer for episode in shown})
    if len(shown) > len(bench.references) / 2 and bench.calls_alone < PAID:
        message = f"HINT contains the answer on {len(shown)} of {len(bench.references)} seeds."
        severity = "warning" if 1 < distinct <= FEWEST_TASKS else "error"
        yield Finding(check="answer_in_hint", severity=severity, message=message, evidence=shown[0])


def solve_peeks(bench: Bench) -> Iterator[Finding]:
    good, asked = bench.references[0], bench.demands
    optional = asked and asked.examples and not asked.lookups
    if bench.module.sees_world:
        return
    if all(episode.key in episode.task for episode in bench.references):
        message = "The task shows its seed, from which solve() can rebuild the world. A student cannot."
        yield Finding(check="solve_peeks", severity="error", message=message, evidence=good)
    elif bench.module.tools and not optional and not any(episode.calls for episode in bench.references):
        message = "solve() earns 1 without calling a tool, so it knows something that the tools should have told it."
        yield Finding(check="solve_peeks", severity="error", message=message, evidence=good)
    elif (
        good.calls
        and not optional
        and bench.calls_alone < PAID
        and all(_answers_blind(bench, e) for e in bench.references[:4])
    ):
        message = "solve() gives the same answer when every tool returns nothing, so it does not use what it looks up."
        yield Finding(check="solve_peeks", severity="warning", message=message, evidence=good)


def _answers_blind(bench: Bench, good: Episode) -> bool:
    policy, blind = bench.solver, good.model_copy(update={"turns": []})
    turn = Turn()
    for _ in range(bench.limits.max_calls):
        [(_, turn)] = policy.advance([blind])
        if not turn.calls:
            break
        blind.turns.append(turn)  # its call keeps an output of None
    policy.release(blind)
    return not turn.calls and turn.failure is None and turn.text == good.answer


def _acts_vary(bench: Bench) -> bool:
    """Whether the work is in the calls: some argument is neither in the task nor in an earlier output."""
    for episode in bench.references:
        seen = episode.task
        for call in episode.calls:
            if any(str(value) not in seen for value in call.arguments.values()):
                return True
            seen += str(call.output)
    return False


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def _gists(bench: Bench) -> list[list[str]]:
    """Return each answer without the words that all answers share."""
    answers = [_words(episode.answer) for episode in bench.references]
    shared = set.intersection(*map(set, answers))
    return [[word for word in answer if word not in shared] for answer in answers]
