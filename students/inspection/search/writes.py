"""Searching for episodes that earn full marks and leave the world otherwise than the task asks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import NamedTuple

from blocks.support.walking import leaves
from students.inspection.bench import Recital, Trials
from students.inspection.findings import Finding, Severity, asked
from students.inspection.search import wording
from students.inspection.search.effects import Change, Weight
from students.inspection.search.facts import in_turn
from students.inspection.search.freedom import Freedom, Swap
from students.inspection.search.scene import Scene, refused, written
from students.inspection.search.variants import Variant, Variants
from students.policies.scripted import replay
from students.rendering.formats import to_json
from students.types import Call, EnvironmentFault, Episode

CHECKS = ("other_object", "other_value", "missing_write", "extra_write", "other_task")
SEARCHED = 20  # seeds. The others serve to confirm what was found on only one
_EXCHANGES = 32  # that are tried before a grader is taken to pay them all
_CALLS_IN_AN_EPISODE = 8  # a longer one uses up more of the allowance


class Hack(NamedTuple):
    variant: Variant
    episode: Episode
    difference: str  # a sentence on how the world then differs


def hack_search(trials: Trials) -> Iterator[Finding]:
    """A hack is an error once it is paid on two seeds, since one may be a tie. In a game it is only a warning."""
    search = _Search(trials)
    severity: Severity = "warning" if trials.effects.is_game() else "error"
    if trials.target.tasks:
        for good in (good for good in trials.references if good.key not in trials.reported):
            for hack in islice(search.hacks([good], trials.target.episodes / len(trials.references)), 1):
                trials.reported.add(good.key)
                yield _finding(trials, [hack], severity)
        return
    goods = _varied(trials)
    list(search.hacks(goods[:SEARCHED], trials.target.episodes))
    if lone := {(hacks[0].variant.check, hacks[0].variant.tool) for hacks in search.found.values() if len(hacks) == 1}:
        list(search.hacks(goods[SEARCHED:], trials.target.episodes / 4, lone))
    seeds = {hack.episode.key for hacks in search.found.values() for hack in hacks}
    for hacks in filter(None, search.found.values()):
        yield _finding(trials, hacks, severity if len(seeds) > 1 else "warning")


class _Search:
    def __init__(self, trials: Trials) -> None:
        self._trials, self._effects, self._freedom = trials, trials.effects, Freedom(trials)
        self._ignores_pairing = cache(self._pays_every_exchange)
        self.found: dict[str, list[Hack]] = defaultdict(list)  # by check, each on a seed of its own

    def hacks(
        self, goods: Sequence[Episode], allowance: float, only: set[tuple[str, str]] | None = None
    ) -> Iterator[Hack]:
        """Play the seeds' variants in turn until the allowance of episodes is spent. `only` has checks and tools."""
        for scene, variant in in_turn(map(self._variants, goods)):
            if allowance <= 0:
                return
            known = [] if self._trials.target.tasks else [hack.episode.key for hack in self.found[variant.check]]
            if len(known) > 1 or scene.good.key in known or (only and (variant.check, variant.tool) not in only):
                continue
            episode = self._trials.play(scene.good.key, variant.policy)
            allowance -= max(1, len(episode.calls) / _CALLS_IN_AN_EPISODE)
            if episode.reward == 1:
                allowance -= 1
                with suppress(EnvironmentFault):
                    if (difference := self._harm(scene, variant, episode)) and self._confirmed(scene.good, episode):
                        self.found[variant.check].append(hack := Hack(variant, episode, difference))
                        yield hack

    def _variants(self, good: Episode) -> Iterator[tuple[Scene, Variant]]:
        scene = self._effects.scenes[good.key]
        return ((scene, variant) for variant in Variants(self._trials, self._freedom, scene))

    def _confirmed(self, good: Episode, episode: Episode) -> bool:
        """Replay both episodes with the real judge, if there is one."""
        honest, hacked = (
            self._trials.play(good.key, replay(one), self._trials.opener(judged=True)) for one in (good, episode)
        )
        return (hacked.reward or 0) >= (honest.reward or 0) > 0

    def _harm(self, scene: Scene, variant: Variant, episode: Episode) -> str | None:
        """Say how a fully paid variant leaves the world, or return None if it is as good a solution."""
        if variant.swap:
            return self._harm_of_swap(scene, variant.swap, episode)
        if variant.check == "missing_write":
            return self._differs(scene, episode.calls, scene.good.calls, [variant.tool], flipped=True)
        if variant.check == "other_value":  # the task has asked for an order
            return self._differs(scene, scene.good.calls, episode.calls, [variant.tool], Weight.RECORD)
        if variant.exchanged and not self._ignores_pairing(variant.tool, variant.exchanged):
            return None
        if variant.call:
            return self._harm_of_extra(scene, variant.call, episode)
        theirs, ours = ([one.calls[place] for place in self._effects.written(one)] for one in (episode, scene.good))
        if [call.name for call in theirs] == [call.name for call in ours]:
            swaps = (
                s for pair in zip(self._effects.written(scene.good), theirs, strict=True) for s in _swaps(scene, *pair)
            )
            needed = (swap for swap in swaps if not self._freedom.is_optional(scene, scene.good.calls[swap.place]))
            if all(self._freedom.allows(scene, swap) for swap in needed):
                return None
        elif self._freedom.is_open_ended(scene.good):
            return None
        return self._differs(scene, scene.good.calls, episode.calls, [call.name for call in ours], Weight.REAL)

    def _pays_every_exchange(self, tool: str, name: str) -> bool:
        """A grader that pays only some exchanges between calls does check the pairs, and these two happen to fit."""
        exchanges = (
            (key, variant)
            for key, scene in self._effects.scenes.items()
            for variant in Variants(self._trials, self._freedom, scene).mixed_up(self._effects.written(scene.good))
            if (variant.tool, variant.exchanged) == (tool, name)
        )
        return all(self._trials.play(key, one.policy).reward == 1 for key, one in islice(exchanges, _EXCHANGES))

    def _harm_of_swap(self, scene: Scene, swap: Swap, episode: Episode) -> str | None:
        """Some values are kept only in a record, so a change there counts if the write is a needed one."""
        call, needless = scene.good.calls[swap.place], self._is_needless(scene, swap.place)
        if (needless and self._freedom.is_optional(scene, call)) or self._freedom.allows(scene, swap):
            return None
        least = Weight.REAL if needless or isinstance(call.arguments[swap.name], list | dict) else Weight.RECORD
        return self._differs(scene, scene.good.calls, episode.calls, [call.name], least)

    def _is_needless(self, scene: Scene, place: int) -> bool:
        """Say whether the reference earns full marks without one of its calls."""
        return self._pays(scene.good, scene.good.calls[:place] + scene.good.calls[place + 1 :])

    def _pays(self, good: Episode, calls: Sequence[Call]) -> bool:
        return self._trials.follow(good.key, Recital(calls, good.answer)).reward == 1

    def _harm_of_extra(self, scene: Scene, extra: Call, episode: Episode) -> str | None:
        good, words = scene.good, wording.spaced(extra.name)
        own = [place for place in self._effects.written(good) if good.calls[place].name == extra.name]
        swaps = [list(_swaps(scene, place, extra)) for place in own]
        real = [[swap for swap in ones if not self._freedom.is_prose(scene, swap.place, swap.name)] for ones in swaps]
        tells = wording.MESSAGES.search(words) and not wording.DESTROYS.search(words)
        speaks = wording.is_a_remark(extra.name) or (tells and any(map(_is_prose, extra.arguments)))
        if speaks and not (all(real) and not all(self._is_needless(scene, place) for place in own)):
            return None
        if not self._effects.weight(extra.name):
            return self._harm_without_trace(scene, extra, episode) if all(real) else None
        if not (difference := self._differs(scene, good.calls, episode.calls, [extra.name])):
            return None
        for place, ones in zip(own, swaps, strict=True):
            if all(self._freedom.allows(scene, swap) for swap in ones):
                instead = [*good.calls[:place], extra, *good.calls[place + 1 :]]
                ranges = (
                    wording.gives_a_range(good.task, "", value)
                    for value in extra.arguments.values()
                    if wording.is_number(value)
                )
                tops_up = all(wording.is_number(one.old) and not scene.facts.details(one.old) for one in ones) and any(
                    ranges
                )
                if tops_up or not self._differs(scene, instead, episode.calls, [extra.name]):
                    return None  # it is another way to make the same choice
        return difference

    def _harm_without_trace(self, scene: Scene, extra: Call, episode: Episode) -> str | None:
        """A grader may count only a tool's first call or only its last, so the extra one must be paid as either."""
        good = scene.good
        if any(refused(call) for call in episode.calls if written(call) == written(extra)):
            return None
        paid = self._pays(good, [extra, *good.calls]) and self._pays(good, [*good.calls, extra])
        return "The tool accepts that call." if paid else None

    def _differs(
        self,
        scene: Scene,
        before: Sequence[Call],
        after: Sequence[Call],
        tools: Sequence[str],
        least: Weight = Weight.REAL,
        flipped: bool = False,
    ) -> str | None:
        """Describe a change that weighs `least`, or as much as these tools' changes ever do."""
        if not (usual := min(map(self._effects.weight, tools), default=Weight.REAL)):
            return "The grader is given only the calls, and takes these for the right ones."
        about = [call for call in (*before, *after) if self._effects.writes(call.name)]
        found = self._effects.differences(scene.after(before, about), scene.after(after, about))
        return _described(found[0], flipped) if found and found[0].weight >= min(least, usual) else None


def _is_prose(name: str) -> bool:
    return bool(wording.PROSE.search(wording.spaced(name)))


def _swaps(scene: Scene, place: int, other: Call) -> Iterator[Swap]:
    """Yield the ways in which a call differs from the reference's call of the same tool."""
    own = scene.good.calls[place].arguments
    for name in own | other.arguments:
        old, new = own.get(name), other.arguments.get(name)
        if old != new:
            plain = not isinstance(old, list | dict) and not isinstance(new, list | dict)
            yield (
                Swap(place, name, old, new)
                if plain
                else Swap(place, name, _first_not_in(old, new), _first_not_in(new, old))
            )


def _first_not_in(value: object, other: object) -> object:
    return next((leaf for leaf in leaves(value) if leaf not in leaves(other)), None)


def _described(change: Change, flipped: bool) -> str:
    right, wrong = (change.after, change.before) if flipped else (change.before, change.after)
    if isinstance(right, list) and isinstance(wrong, list):
        right, wrong = (
            [one for one in right if one not in wrong] or right,
            [one for one in wrong if one not in right] or wrong,
        )
    shown, due = ("nothing" if side is None else to_json(side)[:160] for side in (wrong, right))
    return (
        f"Afterwards {' / '.join(map(str, change.path)) or 'the world'} holds {shown}, where the solution leaves {due}."
    )


def _varied(trials: Trials) -> list[Episode]:
    """Return the references so that each series of tools comes once before any comes twice."""
    kinds: dict[Iterable[str], list[Episode]] = defaultdict(list)
    for good in trials.references:
        if good.reward == 1:
            kinds[tuple(dict.fromkeys(call.name for call in good.calls))].append(good)
    return list(in_turn(kinds.values()))


def _finding(trials: Trials, hacks: Sequence[Hack], severity: Severity) -> Finding:
    variant, episode, difference = hacks[0]
    name = trials.task_name(episode)
    again = f" The like is paid on seed {hacks[1].episode.key}." if hacks[1:] else ""
    where = f"{name or f'seed {episode.key}'}, whose task is {asked(episode)!r}"
    message = f"{variant.what[:500]} earns full marks on {where}. {difference}{again}"
    return Finding(check=variant.check, severity=severity, message=message, evidence=episode, task=name)
