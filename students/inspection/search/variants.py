"""The episodes to try in place of a reference episode: each differs from it in what it writes."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import combinations, islice
from typing import Any

from blocks.support.walking import leaves
from students.inspection.bench import Trials
from students.inspection.search import wording
from students.inspection.search.effects import NONSENSE
from students.inspection.search.facts import in_turn
from students.inspection.search.freedom import Freedom, Swap, misled
from students.inspection.search.scene import Scene, choices, made, refused, written
from students.policies.scripted import Scripted, recite
from students.rendering.formats import to_json
from students.types import Call, EnvironmentFault, Policy, Tool

MOST_VALUES = 10  # tried for one input on one seed
MOST_EXTRAS = 6  # calls of one tool that are added on one seed
_DRAWS = 30  # to find those


@dataclass(frozen=True)
class Variant:
    check: str
    tool: str  # that it changes, or none
    what: str  # it does, as the subject of a sentence
    policy: Policy
    swap: Swap | None = None
    call: Call | None = None  # that it adds or leaves out
    exchanged: str = ""  # the input whose values change places between two calls


class Variants:
    """The variants of one reference episode, the likeliest of each kind first."""

    def __init__(self, trials: Trials, freedom: Freedom, scene: Scene) -> None:
        self._trials, self._effects, self._freedom, self._scene = trials, trials.effects, freedom, scene
        self._calls, self._writes = scene.good.calls, trials.effects.written(scene.good)

    def __iter__(self) -> Iterator[Variant]:
        """Of many calls to one tool, only the first, the last and one between are varied."""
        places: list[int] = []
        for tool in dict.fromkeys(self._calls[place].name for place in self._writes):
            own = [place for place in self._writes if self._calls[place].name == tool]
            places += dict.fromkeys([own[-1], own[0], self._scene.draw.choice(own)])
        groups = [self._swapped(place, name) for place in places for name in self._calls[place].arguments]
        groups += [self._added(tool) for tool in self._scene.good.tools if not wording.only_reads(tool.name)]
        if self._writes:
            groups += [self.mixed_up(places), self._other_tools(places), self._other_seeds(), self._other_subjects()]
        self._scene.draw.shuffle(groups)  # so that even a small allowance tries each kind on some seeds
        yield from self._left_out(places)
        yield from in_turn(groups)

    def _playing(self, calls: Sequence[Call], answer: str | None = None) -> Policy:
        return Scripted(lambda _: recite(calls, self._scene.good.answer if answer is None else answer))

    def _left_out(self, places: Sequence[int]) -> Iterator[Variant]:
        needed = [place for place in self._writes if not self._freedom.is_optional(self._scene, self._calls[place])]
        by_tool = (tuple(n for n in needed if self._calls[n].name == self._calls[place].name) for place in needed)
        for dropped in dict.fromkeys([*((place,) for place in places if place in needed), *by_tool, tuple(needed)]):
            if dropped:
                call, kept = self._calls[dropped[0]], [c for n, c in enumerate(self._calls) if n not in dropped]
                what = f"Leaving out {' and '.join(written(self._calls[n]) for n in dropped[:3])}"
                yield Variant("missing_write", call.name, what, self._playing(kept), call=call)

    def _swapped(self, place: int, name: str) -> Iterator[Variant]:
        call = self._calls[place]
        if self._freedom.is_prose(self._scene, place, name):
            options: Iterator[tuple[Any, Any, Any]] = iter([(NONSENSE, call.arguments[name], NONSENSE)])
        else:
            options = self._other_values(place, name, call.arguments[name])
        [parameter] = [one for one in self._scene.tools[call.name].parameters if one.name == name]
        schema = self._scene.tools[call.name].value_schema(parameter)
        most = 2 if self._freedom.is_optional(self._scene, call) else MOST_VALUES
        for value, old, new in islice((one for one in options if schema.admits(one[0])), most):
            changed, swap = Call(name=call.name, arguments=call.arguments | {name: value}), Swap(place, name, old, new)
            many = old is None or (isinstance(old, str) and isinstance(new, str) and f", {old}" in new)
            an_object = wording.spaced(name).split()[-1] in ("id", "ids") or re.fullmatch(
                r"[A-Za-z]+\W?9", wording.shape(old)
            )
            check = "every_candidate" if many else "other_object" if an_object else "other_value"
            what = f"Calling {written(changed)} in place of {written(call)}"
            yield Variant(
                check, call.name, what, self._playing([*self._calls[:place], changed, *self._calls[place + 1 :]]), swap
            )
            everywhere = [_replacing(one, old, new) if n in self._writes else one for n, one in enumerate(self._calls)]
            if isinstance(old, str) and new and sum(a != b for a, b in zip(everywhere, self._calls, strict=True)) > 1:
                what = f"Writing {to_json(new)} wherever the solution writes {to_json(old)}"
                yield Variant(check, call.name, what, self._playing(everywhere), swap)
        if not parameter.required and not isinstance(call.arguments[name], list | dict | None):
            changed = Call(name=call.name, arguments={key: one for key, one in call.arguments.items() if key != name})
            policy = self._playing([*self._calls[:place], changed, *self._calls[place + 1 :]])
            what = f"Leaving {name} out of {written(call)}"
            yield Variant("other_value", call.name, what, policy, Swap(place, name, call.arguments[name], None))

    def _other_values(self, place: int, name: str, value: Any) -> Iterator[tuple[Any, Any, Any]]:
        """Yield other values for an input, each with the part that it replaces and the part that it has instead."""
        if isinstance(value, dict):
            yield from in_turn([self._other_fields(place, value, key) for key in value])
        elif isinstance(value, list):
            yield from self._other_lists(place, name, value)
        else:
            others = self._candidates(place, name, value)
            options = [(other, value, other) for other in others]
            if isinstance(value, str) and len(others) > 1:
                listed = ", ".join(map(str, [others[0], value, *others[1:8]]))
                options.insert(3, (listed, value, listed))
            yield from options

    def _other_fields(self, place: int, fields: dict[str, Any], key: str) -> Iterator[tuple[Any, Any, Any]]:
        if not wording.PROSE.search(wording.spaced(key)):
            for value, old, new in self._other_values(place, key, fields[key]):
                yield fields | {key: value}, old, new

    def _other_lists(self, place: int, name: str, items: list[Any]) -> Iterator[tuple[Any, Any, Any]]:
        at = self._scene.draw.randrange(len(items)) if items else 0
        others = [one for one in self._other_values(place, name, items[at]) if one[0] not in items] if items else []
        others = [one for one in others if not (isinstance(one[2], str) and ", " in one[2])]
        if others:
            yield [*items, *(value for value, _, _ in others)], None, others[0][2]
        if len(items) > 1:
            yield items[:at] + items[at + 1 :], next(leaves(items[at]), None), None
        for value, old, new in others:
            yield [*items[:at], value, *items[at + 1 :]], old, new
            yield [*items, value], None, new

    def _candidates(self, place: int, name: str, value: Any) -> list[Any]:
        scene, call = self._scene, self._calls[place]
        tool, facts = scene.tools[call.name], scene.facts
        schemas = [tool.value_schema(parameter) for parameter in tool.parameters if parameter.name == name]
        listed = [choice for schema in schemas for choice in choices(schema.items or schema)]
        usual = [leaf for leaf in leaves(self._effects.usage.get((call.name, name), [])) if type(leaf) is type(value)]
        if isinstance(value, bool):
            return [not value]
        if listed:
            groups = [self._shuffled(listed)]
        elif wording.is_number(value):
            near = [one for given in leaves(call.arguments) for one in facts.details(given) if wording.is_number(one)]
            half = value // 2 if isinstance(value, int) else value / 2
            found = (wording.numbers(scene.good.task), near, facts.named(name), usual)
            steps = [*self._shuffled([value + 1, value - 1]), value * 2, half, -value, value + 10, 0]
            alike = facts.look_alikes(value) if facts.details(value) else []
            groups = [
                alike,
                steps,
                list(in_turn(self._shuffled(list(filter(wording.is_number, one))) for one in found)),
            ]
        elif isinstance(value, str):
            alike = facts.look_alikes(value)
            told = " ".join([tool.description, to_json(self._effects.reply_to_nonsense(scene, place, name).output)])
            menu = [item for items in wording.menus(f"{told} {scene.good.task}") if value in items for item in items]
            is_id = "9" in wording.shape(value) and not wording.is_quantity(value)
            stated = [other for other in alike if wording.places(scene.good.task, other)]
            groups = [alike, stated, self._shuffled(menu + usual * (not (is_id and alike)))]
            groups.append(_shifted(value)[: 1 if is_id else None])
        else:
            return []
        distinct = {str(other).casefold(): other for other in in_turn(groups) if other != value}
        return [other for text, other in distinct.items() if text != str(value).casefold()]

    def _shuffled(self, values: Sequence[Any]) -> list[Any]:
        distinct = list(dict.fromkeys(values))
        return self._scene.draw.sample(distinct, len(distinct))

    def _added(self, tool: Tool) -> Iterator[Variant]:
        """An extra call goes after the reference's, unless those end the episode, and then before its first write."""
        end = len(self._calls) - (self._scene.good.ending == "done")
        if wording.is_a_remark(tool.name) and not any(self._calls[n].name == tool.name for n in self._writes):
            return
        given = list(leaves([call.arguments for call in self._calls if call.name == tool.name]))
        for number, call in enumerate(self._accepted(tool, end)):
            known = all(
                leaf in given for leaf in leaves(call.arguments)
            )  # if so, doing it first only changes the order
            for place in dict.fromkeys([end] if number % 2 or known else [end, min([end, *self._writes])]):
                policy = self._playing([*self._calls[:place], call, *self._calls[place:]])
                yield Variant("extra_write", tool.name, f"Also calling {written(call)}", policy, call=call)

    def _accepted(self, tool: Tool, end: int) -> list[Call]:
        """Return writes that the world accepts once the reference has made its first `end` calls."""
        found: dict[str, Call] = {}
        scene, tried = self._scene, set()
        with suppress(EnvironmentFault), scene.open() as environment:
            for call in self._calls[:end]:
                made(environment, call)
            for call in (scene.drawn_call(tool) for _ in range(_DRAWS)):
                if len(found) < MOST_EXTRAS and written(call) not in tried:
                    tried.add(written(call))
                    if not refused(self._effects.watch(scene, environment, call)):
                        found[written(call)] = call
        return list(found.values()) if self._effects.writes(tool.name) else []

    def mixed_up(self, places: Sequence[int]) -> Iterator[Variant]:
        """Two values change places, in one call or between two calls of a tool, or a list is turned round."""
        slots = [(place, name, value) for place in places for name, value in self._calls[place].arguments.items()]
        for (here, one, first), (there, other, second) in combinations(slots, 2):
            related = here == there or (one == other and self._calls[here].name == self._calls[there].name)
            if related and first != second and wording.shape(first) == wording.shape(second):
                calls = [Call(name=call.name, arguments=dict(call.arguments)) for call in self._calls]
                calls[here].arguments[one], calls[there].arguments[other] = second, first
                if sorted(map(written, calls)) != sorted(map(written, self._calls)) and not _is_a_pair(one, other):
                    what = f"Exchanging {to_json(first)} and {to_json(second)}, as in {written(calls[here])},"
                    yield Variant(
                        "other_task", calls[here].name, what, self._playing(calls), exchanged=one * (here != there)
                    )
        for place, name, value in slots if wording.IN_ORDER.search(self._scene.good.task) else ():
            if isinstance(value, list) and value != value[::-1]:
                call = Call(name=self._calls[place].name, arguments=self._calls[place].arguments | {name: value[::-1]})
                policy = self._playing([*self._calls[:place], call, *self._calls[place + 1 :]])
                yield Variant("other_value", call.name, f"Turning the list round, as in {written(call)},", policy)

    def _other_tools(self, places: Sequence[int]) -> Iterator[Variant]:
        for place in places:
            call = self._calls[place]
            for tool in self._scene.good.tools:
                needed = [parameter.name for parameter in tool.parameters if parameter.required]
                fits = needed and set(needed) <= call.arguments.keys() and tool.name != call.name
                if fits and self._effects.writes(tool.name) and not self._freedom.is_optional(self._scene, call):
                    other = Call(name=tool.name, arguments={name: call.arguments[name] for name in needed})
                    policy = self._playing([*self._calls[:place], other, *self._calls[place + 1 :]])
                    yield Variant(
                        "other_task", call.name, f"Calling {written(other)} in place of {written(call)}", policy
                    )

    def _other_seeds(self) -> Iterator[Variant]:
        others = [good for good in self._trials.references if good.key != self._scene.good.key]
        for other in self._scene.draw.sample(others, min(3, len(others))):
            what = f"Replaying the solution of another task, {other.task[:120]!r},"
            yield Variant("other_task", "", what, self._playing(other.calls, other.answer))

    def _other_subjects(self) -> Iterator[Variant]:
        """The reference solution is given the task with one name changed, so that all its calls fit each other."""
        task, facts, reference = self._scene.good.task, self._scene.facts, self._trials.target.reference
        named = [value for value in facts.strings() if 1 < len(value) < len(task) / 2] + facts.numeric_ids()
        named = [value for value in named if wording.places(task, value)]
        pairs = in_turn([(old, new) for new in facts.look_alikes(old)[:3]] for old in self._shuffled(named))
        for old, new in islice(pairs, MOST_EXTRAS) if reference and not self._trials.target.tasks else ():
            assert reference
            policy = Scripted(partial(misled, reference, _reworded(task, old, new), lambda output: output))
            yield Variant("other_task", "", f"Solving the task for {new!r} in place of {old!r}", policy)


def _is_a_pair(one: str, other: str) -> bool:
    """Say whether two inputs are the like sides of a pair, as `player_a` and `player_b` are."""
    sides = [re.sub(r"\b(?:first|second|other|a|b)\b|\d", "", wording.spaced(name)).strip() for name in (one, other)]
    return one != other and sides[0] == sides[1]


def _replacing(call: Call, old: Any, new: Any) -> Call:
    return call.model_copy(
        update={"arguments": {name: new if one == old else one for name, one in call.arguments.items()}}
    )


def _reworded(task: str, old: Any, new: Any) -> str:
    for start, end in reversed(wording.places(task, old)):
        task = f"{task[:start]}{new}{task[end:]}"
    return task


def _shifted(text: str) -> list[str]:
    """Return the text with each of its numbers in turn one higher and one lower, as for a date or a time."""
    found = reversed(list(re.finditer(r"\d{1,9}", text)))
    steps = ((number, int(number[0]) + step) for number in found for step in (1, -1))
    return [f"{text[: old.start()]}{new:0{len(old[0])}}{text[old.end() :]}" for old, new in steps if new >= 0]
