"""Whether a task leaves a value to the student, so that another value is as good as the reference solution's."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Any, NamedTuple

from blocks.support.walking import leaves
from students.inspection.bench import Trials
from students.inspection.search import wording
from students.inspection.search.scene import Scene, refused, written
from students.policies.scripted import Script, Scripted
from students.rendering.formats import to_json
from students.types import Call, Episode, Policy

_MOST_HIDDEN = 12  # of the reference solution's choices, one after another
_USUALLY = 0.7


class Swap(NamedTuple):
    """Another value for an input of the reference's call at `place`. In a list, `old` or `new` may be None."""

    place: int
    name: str
    old: Any
    new: Any


def misled(reference: Policy, task: str, edit: Callable[[Any], Any], playing: Episode) -> Script:
    """Play as the reference solution does when it is shown this task, and each output as `edit` changes it."""
    shown = Episode(key=playing.key, task=task, tools=playing.tools)
    try:
        while (turn := reference.advance([shown])[0][1]).calls:
            shown.turns.append(turn := turn.model_copy(deep=True))
            for call in turn.calls:
                call.output = edit((yield call.model_copy()))
        return turn.text
    finally:
        reference.release(shown)


class Freedom:
    """Reads the task's words, and asks the reference solution what else it would choose."""

    def __init__(self, trials: Trials) -> None:
        self._trials, self._effects = trials, trials.effects
        counts = Counter(part for good in trials.references for part in set(wording.sentences(good.task)))
        self._boilerplate = {part for part, count in counts.items() if count > _USUALLY * len(trials.references)}
        self._eligible: dict[tuple[str, int, str, Any], tuple[list[Any], bool]] = {}

    def allows(self, scene: Scene, swap: Swap) -> bool:
        good, call = scene.good, scene.good.calls[swap.place]
        if self.is_prose(scene, swap.place, swap.name):
            required = any(p.name == swap.name and p.required for p in scene.tools[call.name].parameters)
            quoted = isinstance(swap.old, str) and re.search(rf"""["'“‘]{re.escape(swap.old)}["'”’]""", good.task)
            return not (required and quoted)
        if swap.old is None:
            return wording.offers_choice(good.task) and bool(wording.BOUND.search(good.task))
        if self._offered_together(scene, swap):
            return True
        if self._stated(good, call.name, swap):
            return _is_a_bound(good.task, swap.old)
        return self._is_a_default(scene, swap) or self._is_a_choice(scene, swap)

    def is_prose(self, scene: Scene, place: int, name: str) -> bool:
        """Say whether an input is free text, such as a note: it takes nonsense, and is not looked up anywhere."""
        call = scene.good.calls[place]
        value, described = call.arguments.get(name), scene.tools[call.name].description
        if not isinstance(value, str) or any(value in menu for menu in wording.menus(described)):
            return False
        seen = " ".join([scene.good.task, *(to_json(earlier.output) for earlier in scene.good.calls[:place])])
        invented = not wording.places(seen, value) and (" " in value or bool(self._trials.target.tasks))
        invented &= not wording.is_quantity(value) or bool(self._trials.target.tasks)
        if not (invented or wording.PROSE.search(wording.spaced(name))):
            return False
        return len(value.split()) > 3 or not refused(self._effects.reply_to_nonsense(scene, place, name))

    def is_optional(self, scene: Scene, call: Call) -> bool:
        """Say whether a write of the reference is a courtesy that the task does not ask for."""
        words, task = wording.spaced(call.name), scene.good.task
        message, remark = wording.MESSAGES.search(words), wording.REMARKS.search(words)
        about = [
            part
            for part in wording.sentences(task)
            if wording.shares_stem(part, remark[0] if remark else words) or (message and wording.MESSAGES.search(part))
        ]
        return all(map(wording.OPTIONAL.search, about)) if about else bool(message or remark)

    def is_open_ended(self, good: Episode) -> bool:
        """Say whether a task may have solutions that use other tools than the reference's."""
        return wording.offers_choice(good.task) or bool(re.search(r"\bor\b", self._particulars(good)))

    def _particulars(self, good: Episode) -> str:
        return " ".join(part for part in wording.sentences(good.task) if part not in self._boilerplate)

    def _uses(self, tool: str, name: str) -> list[tuple[Episode, Any]]:
        calls = ((good, call) for good in self._trials.references for call in good.calls if call.name == tool)
        return [(good, leaf) for good, call in calls if name in call.arguments for leaf in leaves(call.arguments[name])]

    def _is_a_policy(self, good: Episode, tool: str, name: str) -> bool:
        """Say whether the task names every value that an input ever has, as a table of rules does."""
        values = {value for _, value in self._uses(tool, name)}
        return len(values) > 1 and not self._trials.target.tasks and all(wording.places(good.task, v) for v in values)

    def _offered_together(self, scene: Scene, swap: Swap) -> bool:
        """Say whether the task names both values or their objects as alternatives, as in "Ana or Ben"."""
        good = scene.good
        if self._is_a_policy(good, good.calls[swap.place].name, swap.name):
            return False
        old, new = ({value, *scene.facts.details(value)} for value in (swap.old, swap.new))
        for part in wording.sentences(good.task):
            first, second = (
                [span for v in side for span in wording.places(part, v)] for side in (old - new, new - old)
            )
            gaps = (part[min(a[1], b[1]) : max(a[0], b[0]) + 40 * (a[0] != b[0])] for a in first for b in second)
            if any(re.match(r"(?i)[^.;]{0,40}?\bor\b(?! (?:more|less|fewer|not))", gap) for gap in gaps):
                return True
        both = wording.places(good.task, swap.old) and wording.places(good.task, swap.new)
        return bool(
            both
            and any({str(swap.old), str(swap.new)} <= set(menu) for menu in wording.menus(good.task))
            and wording.offers_choice(good.task)
        )

    def _stated(self, good: Episode, tool: str, swap: Swap) -> bool:
        """Say whether the task gives the value. In one that offers a choice, a number may be there by chance."""
        if not wording.places(good.task, swap.old) or self._is_a_policy(good, tool, swap.name):
            return False
        if not wording.is_quantity(swap.old) or not wording.offers_choice(good.task):
            return True
        uses = [(other, value) for other, value in self._uses(tool, swap.name) if wording.offers_choice(other.task)]
        return sum(bool(wording.places(other.task, value)) for other, value in uses) >= _USUALLY * len(uses)

    def _is_a_default(self, scene: Scene, swap: Swap) -> bool:
        """Say whether the reference always falls back on this value, of which the task says nothing."""
        good, tool = scene.good, scene.good.calls[swap.place].name
        unstated = [value for other, value in self._uses(tool, swap.name) if not wording.places(other.task, value)]
        found = any(swap.old in leaves(call.output) for call in good.calls[: swap.place]) and type(swap.old) is str
        if found or any(value != swap.old for value in unstated) or wording.DECISIONS.search(wording.spaced(swap.name)):
            return False
        if type(swap.old) is bool:
            return not wording.shares_stem(good.task, swap.name)
        if wording.is_number(swap.old):
            return len(unstated) > 1
        return not wording.shares_stem(good.task, str(swap.old))

    def _is_a_choice(self, scene: Scene, swap: Swap) -> bool:
        """Judge a value that the reference solution has worked out or looked up."""
        good, tool = scene.good, scene.tools[scene.good.calls[swap.place].name]
        eligible, complete = self._would_choose(scene, swap)
        outputs = " ".join(to_json(call.output) for call in good.calls[: swap.place])
        passed_over = complete and wording.places(outputs, swap.new) and swap.new not in eligible
        if passed_over and _names_a_thing(scene, swap) and swap.new not in self._chosen_anew(good, swap, _reversed):
            return False
        if wording.offers_choice(good.task) and not wording.AMOUNTS.search(wording.spaced(swap.name)):
            return not (self._is_looked_up(scene, swap) and self._chooses_something_else(scene, swap))
        ranked = swap.new in eligible and wording.RANKING.search(f"{tool.description} {outputs}")
        if ranked or wording.RANKING.search(good.task):
            tied = _are_twins(scene, swap) or swap.new in self._chosen(good, swap, _reversed)
            return tied and not wording.POSITION.search(good.task)
        return swap.new in eligible or wording.gives_a_range(self._particulars(good), swap.name, swap.old)

    def _is_looked_up(self, scene: Scene, swap: Swap) -> bool:
        """Say whether the reference copies a value from one place in an output, and has no other in mind."""
        copies = swap.new in self._chosen(scene.good, swap, partial(_exchanged, swap.old, swap.new))
        return copies and not self._varies(scene, swap)

    def _varies(self, scene: Scene, swap: Swap) -> bool:
        return len(self._would_choose(scene, swap)[0]) > 1 or swap.old not in self._chosen(scene.good, swap, _reversed)

    def _chooses_something_else(self, scene: Scene, swap: Swap) -> bool:
        """Say whether the choice that a task offers can be that of another input."""
        good = scene.good
        others = (
            Swap(place, name, leaf, None)
            for place in self._effects.written(good)
            for name, value in good.calls[place].arguments.items()
            for leaf in leaves(value)
            if leaf != swap.old and not self.is_prose(scene, place, name)
        )
        return any(
            not self._stated(good, good.calls[other.place].name, other)
            and (
                self._varies(scene, other)
                or (wording.is_quantity(other.old) and not _names_a_thing(scene, other) and _names_a_thing(scene, swap))
            )
            for other in others
        )

    def _would_choose(self, scene: Scene, swap: Swap) -> tuple[list[Any], bool]:
        """Hide the reference's choices from it, one by one. Return them all, and whether it then had none left."""
        good = scene.good
        if (key := (good.key, swap.place, swap.name, swap.old)) not in self._eligible:
            hidden = [swap.old]
            while len(hidden) <= _MOST_HIDDEN:
                played = self._misled(good, partial(_without, hidden, swap.name))
                if not (fresh := [value for value in _anew(good, played, swap) if value not in hidden]):
                    break
                hidden.append(fresh[0])
            call = good.calls[swap.place]
            # To hide a number that another input has too, as seat 1 of show 1, also hides what that one stands for.
            kept = [leaf for name, value in call.arguments.items() if name != swap.name for leaf in leaves(value)]
            kept = [*filter(wording.is_number, kept), *_given(played.calls, call.name, swap.name)]
            self._eligible[key] = hidden, not fresh and not any(value in hidden for value in kept)
        return self._eligible[key]

    def _chosen(self, good: Episode, swap: Swap, edit: Callable[[Any], Any]) -> list[Any]:
        return _given(self._misled(good, edit).calls, good.calls[swap.place].name, swap.name)

    def _chosen_anew(self, good: Episode, swap: Swap, edit: Callable[[Any], Any]) -> list[Any]:
        return _anew(good, self._misled(good, edit), swap)

    def _misled(self, good: Episode, edit: Callable[[Any], Any]) -> Episode:
        assert self._trials.target.reference
        return self._trials.play(good.key, Scripted(partial(misled, self._trials.target.reference, good.task, edit)))


def _given(calls: Iterable[Call], tool: str, name: str) -> list[Any]:
    return [leaf for call in calls if call.name == tool for leaf in leaves(call.arguments.get(name, []))]


def _anew(good: Episode, played: Episode, swap: Swap) -> list[Any]:
    """Return an input's values in the calls that only `played` makes. Of a list, only the new items count."""
    call, made = good.calls[swap.place], set(map(written, good.calls))
    own = _given(good.calls, call.name, swap.name) if isinstance(call.arguments.get(swap.name), list | dict) else []
    others = (other for other in played.calls if written(other) not in made)
    return [value for value in _given(others, call.name, swap.name) if value not in own]


def _is_a_bound(task: str, value: Any) -> bool:
    """Say whether the task gives a value only as a limit, as in "at least 5" or "Friday or later"."""
    for start, end in wording.places(task, value) if wording.is_quantity(value) else ():
        before, after = " ".join(wording.sentences(task[:start])[-1].split()[-3:]), " ".join(task[end:].split()[:3])
        ranged = wording.offers_choice(task) and re.search(r"(?i)\b(?:from|by|until)\b", before)
        between = re.search(r"(?i)\bbetween \S+ and\W*$", before)
        if (
            ranged
            or between
            or wording.BOUND.search(" ".join(before.split()[-2:]))
            or re.search(r"(?i)\bthan\b", before)
        ):
            return True
        if re.search(r"(?i)\b(?:or (?:more|less|fewer|later|earlier|higher|lower|above|below)|at the \w+st)\b", after):
            return True
    return False


def _are_twins(scene: Scene, swap: Swap) -> bool:
    """Say whether two values stand for objects that differ in nothing else."""
    old, new = ([leaf for leaf in scene.facts.details(value) if leaf != value] for value in (swap.old, swap.new))
    return bool(old) and old == new


def _names_a_thing(scene: Scene, swap: Swap) -> bool:
    if wording.is_number(swap.old):
        return bool(scene.facts.details(swap.old)) and not wording.AMOUNTS.search(wording.spaced(swap.name))
    return isinstance(swap.old, str) and not wording.is_quantity(swap.old)


def _without(hidden: Collection[Any], name: str, output: Any) -> Any:
    """Return an output without the entries of its lists and tables that stand for a hidden value of an input."""

    def stands_for_one(item: Any) -> bool:
        if not isinstance(item, dict):
            return any(value in hidden for value in (item if isinstance(item, list) else [item]))
        own = {*list(item)[:1], name, name.removesuffix("s"), "id", "number"}
        return any(value in hidden and (isinstance(value, str) or field in own) for field, value in item.items())

    if isinstance(output, list):
        return [_without(hidden, name, item) for item in output if not stands_for_one(item)]
    if isinstance(output, dict):
        return {key: _without(hidden, name, inner) for key, inner in output.items() if key not in map(str, hidden)}
    return output


def _exchanged(old: Any, new: Any, output: Any) -> Any:
    if isinstance(output, list):
        return [_exchanged(old, new, item) for item in output]
    if isinstance(output, dict):
        return {str(new) if key == str(old) else key: _exchanged(old, new, inner) for key, inner in output.items()}
    return new if output == old and type(output) is type(old) else output


def _reversed(output: Any) -> Any:
    if isinstance(output, list):
        return [_reversed(item) for item in reversed(output)]
    return {key: _reversed(output[key]) for key in reversed(output)} if isinstance(output, dict) else output
