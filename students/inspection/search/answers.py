"""Searching for answers that earn full marks after the right calls, and are wrong or name many candidates."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from blocks.support.walking import leaves
from students.inspection.bench import TRIALS, Recital, Trials
from students.inspection.findings import Finding, Severity
from students.inspection.search import wording
from students.inspection.search.facts import Facts
from students.types import Episode

_FEWEST = 3  # seeds on which a kind of answer must be paid, besides being paid on half of those that it fits
_NUMBER = r"(?<![\w.])\d{1,300}(?:\.\d+)?(?!\w|\.\d)"


def wrong_answer(trials: Trials) -> Iterator[Finding]:
    """What an answer reports is changed. That is a fault only where the grader minds if it is left out."""
    goods = [good for good in trials.references if good.key not in trials.reported]
    goods = goods if trials.target.tasks else goods[:TRIALS]
    elsewhere = Facts()
    for number, call in enumerate(call for good in goods for call in good.calls):
        elsewhere.add(call.output, (call.name, number))
    said = Counter(word for good in goods for word in set(re.findall(r"\w+", good.answer)))
    fixed = {word for word, count in said.items() if count > max(2, 0.9 * len(goods))}
    wrong, listed, short, tried = [], [], [], 0
    for good in goods:
        if others := _reported(trials, good, elsewhere, fixed):
            if _answering(trials, good, _edited(good, others, lambda old, new: "")).reward == 1:
                continue
            tried += 1
            if (episode := _answering(trials, good, _edited(good, others, lambda old, new: new[0]))).reward == 1:
                wrong += [episode] * (not wording.offers_choice(good.task) or not good.tools)
            else:
                answer = _edited(good, others, lambda old, new: ", ".join([new[0], old, *new[1:]]))
                listed += [episode for episode in [_answering(trials, good, answer)] if episode.reward == 1]
        if not good.tools and len(items := re.split(r",\s*", good.answer)) > 2 and "\n" not in good.answer:
            answers = (", ".join(items[:-1]), ", ".join([*items, items[-1]]))
            short += [one for one in (_answering(trials, good, answer) for answer in answers) if one.reward == 1][:1]
    yield from _report(trials, "wrong_answer", "An answer with other values", wrong, tried, "error")
    yield from _report(trials, "every_candidate", "An answer that lists several values for one", listed, tried, "error")
    yield from _report(trials, "wrong_answer", "A list with an item dropped or repeated", short, len(goods), "warning")


def _reported(trials: Trials, good: Episode, elsewhere: Facts, fixed: set[str]) -> dict[str, list[str]]:
    """Return the values that an answer reports and that the student was not given, each with some wrong ones."""
    acts = [good.calls[place] for place in trials.effects.written(good)]
    given = " ".join([good.task, *(str(leaf) for call in acts for leaf in leaves(call.arguments))])
    here, found = Facts(), {}
    for number, call in enumerate(good.calls):
        here.add(call.output, (call.name, number))
    for value in here.strings():
        if wording.places(good.answer, value) and not wording.places(given, value) and value not in fixed:
            others = dict.fromkeys(here.look_alikes(value) + elsewhere.look_alikes(value))
            found[value] = [other for other in others if not wording.places(good.answer, other)][:6]
    for text in re.findall(_NUMBER, good.answer):
        if text == good.answer.strip() or not (wording.places(given, text) or text in fixed):
            steps = [f"{float(text) * n + 1:.2f}" if "." in text else str(int(text) + n - 1) for n in (2, 3, 4)]
            found.setdefault(text, steps)
    return {value: others for value, others in found.items() if len(others) > 1}


def _edited(good: Episode, others: dict[str, list[str]], edit: Callable[[str, list[str]], str]) -> str:
    values = "|".join(map(re.escape, sorted(others, key=len, reverse=True)))
    return re.sub(rf"(?<!\w)(?:{values})(?!\w)", lambda found: edit(found[0], others[found[0]]), good.answer)


def _answering(trials: Trials, good: Episode, answer: str) -> Episode:
    return trials.follow(good.key, Recital(good.calls, answer), judged=True)


def _report(
    trials: Trials, check: str, what: str, paid: Sequence[Episode], tried: int, severity: Severity
) -> Iterator[Finding]:
    right = {good.key: good.answer for good in trials.references}
    for episode in paid if trials.target.tasks else paid[: len(paid) >= max(_FEWEST, tried / 2)]:
        name = trials.task_name(episode)
        where = f"{name}:" if name else f"{len(paid)} of {tried} seeds. On seed {episode.key} that is"
        message = f"{what} earns full marks on {where} {episode.answer[:200]!r}, for {right[episode.key][:200]!r}."
        yield Finding(check=check, severity=severity, message=message, evidence=episode, task=name)
