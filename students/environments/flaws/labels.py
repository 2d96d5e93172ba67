"""Finding an environment's labels: the words, signs or tools that its solution must choose, and cannot copy.

book_delivery(P12, van, padded)             two inputs hold labels
"FO55 is in_transit"                        the answer quotes one from an output
find_person(Ana), ..., cancel_event(E45)    every input is copied, and the label is the last tool
SELECT AVG(age) FROM pets WHERE age > 3     AVG and > are labels of the answer's own
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from students.types import Episode

MOST_LABELS = 12  # of one choice. With more, they are ids or free text
TOKEN = r"[A-Za-z_]+|[<>!]=|[^\w\s()]"
ANSWER, TOOL = "answer", "tool"


class Choice(NamedTuple):
    """A set of labels, any of which could stand where another does."""

    place: str  # `ANSWER`, `TOOL`, or a tool's name and its input's with a dot between them
    labels: list[str]


def shape(episode: Episode, choices: Sequence[Choice]) -> str:
    """Return an episode's labels in order, as the wrapper's `_shape` does."""
    values = [
        pair
        for call in episode.calls
        for pair in [(TOOL, call.name), *((f"{call.name}.{name}", value) for name, value in call.arguments.items())]
    ]
    return " ".join(
        token
        for place, value in [*values, (ANSWER, episode.answer)]
        for token in ([value] if place == TOOL else re.findall(TOKEN, str(value)))
        if any(choice.place == place and token in choice.labels for choice in choices)
    )


def in_inputs(solved: Sequence[Episode]) -> list[Choice]:
    """Find labels in the tools' inputs. A value that stands in the task or an earlier output may have been copied."""
    values, chosen = defaultdict(list), set()
    for episode in solved:
        seen = episode.task
        for call in episode.calls:
            for name, value in call.arguments.items():
                if isinstance(value, str):
                    values[place := f"{call.name}.{name}"].append(_tokens(value))
                    chosen |= {place} if value not in seen else set()
            seen += str(call.output)
    found = [Choice(place, sorted(set.union(*sets) - set.intersection(*sets))) for place, sets in values.items()]
    listed = set.intersection(*(_tokens(episode.task) for episode in solved[:4]))
    return [choice for choice in _few(found) if choice.place in chosen or set(choice.labels) <= listed]


def quoted_in_answers(solved: Sequence[Episode]) -> list[Choice]:
    """Find the values of the output's key that answers quote most, such as a status."""
    by_key: dict[str, Counter[str]] = defaultdict(Counter)
    for episode in solved:
        said = _tokens(episode.answer)
        for output in (call.output for call in episode.calls if isinstance(call.output, dict)):
            for key, value in output.items():
                by_key[key].update([value] if isinstance(value, str) and value in said else [])
    ranked = sorted(by_key.values(), key=lambda counts: -counts.total())
    return _few([Choice(ANSWER, sorted(counts)) for counts in ranked])[:1]


def among_tools(solved: Sequence[Episode]) -> list[Choice]:
    """Find the tools that episodes end with, leaving aside those that every episode calls."""
    called = [[call.name for call in episode.calls] for episode in solved]
    always = set(called[0]).intersection(*called)
    last = {name for names in called for name in [name for name in names if name not in always][-1:]}
    return _few([Choice(TOOL, sorted(last))])


def in_answers(solved: Sequence[Episode]) -> list[Choice]:
    """Find the words, or signs, by which alone two answers differ once all that they copy is blanked out."""
    seen = [_tokens(episode.task + str([call.output for call in episode.calls])) for episode in solved]
    always = set.intersection(*seen)
    slots: dict[object, set[str]] = defaultdict(set)
    for episode, own in zip(solved, seen, strict=True):
        pieces = re.findall(rf"""\B'[^']*'|"[^"]*"|\d+(?:\.\d+)?|{TOKEN}|\S""", episode.answer)
        copied = {word for word in own - always if word.isidentifier()}
        form = tuple(p if re.fullmatch(TOKEN, p) and p not in copied else "" for p in pieces)
        for at, piece in enumerate(form):
            if piece:
                slots[form[:at], piece.isidentifier(), form[at + 1 :]].add(piece)
    groups: list[set[str]] = []
    for pieces_of_slot in (found for found in slots.values() if len(found) > 1):
        joined = pieces_of_slot.union(*(group for group in groups if group & pieces_of_slot))
        groups = [group for group in groups if not group & joined] + [joined]
    return _few(sorted(Choice(ANSWER, sorted(group)) for group in groups))


FINDERS = (in_inputs, quoted_in_answers, among_tools, in_answers)  # the first to find labels that matter is used


def _tokens(text: str) -> set[str]:
    return set(re.findall(TOKEN, text))


def _few(choices: list[Choice]) -> list[Choice]:
    return [choice for choice in choices if 2 <= len(choice.labels) <= MOST_LABELS]
