"""One test case: what its tools return, and which episodes pass it."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from golden.benchmark import Fact
from golden.quiz.answers import plain
from students.types import Call, Tool

NOT_FOUND = {"error": "Nothing was found for these arguments."}
SPARE_LOOKUPS = 5  # beyond those that are expected. With no limit, trying every word of a request would pass


class Expected(BaseModel, frozen=True):
    """A call that a case wants. Arguments that it does not name may be anything."""

    name: str
    arguments: dict[str, Any] = {}
    free: tuple[str, ...] = ()  # the arguments that are prose, for which any text will do

    def is_met_by(self, call: Call) -> bool:
        fixed = {name: value for name, value in self.arguments.items() if name not in self.free}
        worded = all(isinstance(text := call.arguments.get(name), str) and text.strip() for name in self.free)
        return call.name == self.name and worded and _holds(call.arguments, fixed)

    def __str__(self) -> str:
        values = (f"{k}={'any text' if k in self.free else to_text(v)}" for k, v in self.arguments.items())
        return f"{self.name}({', '.join(values)})"


class Case(BaseModel, frozen=True):
    id: str
    request: str
    tools: tuple[Tool, ...]
    lookups: tuple[str, ...]  # the tools that change nothing. The others are actions
    expected: tuple[Expected, ...]  # none, if the right thing is to reply without a call
    results: tuple[Call, ...] = ()  # each is the output of the calls that have its name and its arguments
    state: Any = None  # the output of a lookup that has no results
    answer: str = ""  # what the reply must mention, if anything
    excluded: str | None = None  # why nobody could pass it

    @property
    def open_lookups(self) -> list[str]:
        """The lookups that have no results, and so return the state."""
        return [name for name in self.lookups if all(result.name != name for result in self.results)]

    def task(self) -> str:
        shown = self.state is not None and not self.open_lookups
        return self.request + f"\n\nThe state now: {to_text(self.state)}" * shown

    def output(self, call: Call, times_before: int) -> Any:
        """Return the result that fits the call most closely. Several that fit alike are given in turn."""
        fitting = [one for one in self.results if one.name == call.name and _holds(call.arguments, one.arguments)]
        if closest := [one for one in fitting if len(one.arguments) == max(len(f.arguments) for f in fitting)]:
            return closest[min(times_before, len(closest) - 1)].output
        if call.name not in self.lookups:
            return {"ok": True}
        if call.name in self.open_lookups or any(one.is_met_by(call) for one in self.expected):
            return {"results": []} if self.state is None else self.state
        return NOT_FOUND

    def facts(self, calls: Sequence[Call], answer: str) -> list[Fact]:
        """List all that the case requires, each with whether this episode met it."""
        if not self.expected:
            return [Fact(label="It replies without a call", found=not calls and bool(answer.strip()))]
        errors = [NOT_FOUND, *(result.output for result in self.results)]
        made = [call for call in calls if not call.failed or call.output in errors]  # the loop refused the others
        pairs = _paired(self.expected, made)
        spare = Counter(call.name in self.lookups for index, call in enumerate(made) if index not in pairs)
        facts = [Fact(label=f"It calls {one}", found=n in pairs.values()) for n, one in enumerate(self.expected)]
        facts.append(Fact(label="It takes no other action", found=not spare[False]))
        facts.append(Fact(label=f"It makes at most {SPARE_LOOKUPS} other lookups", found=spare[True] <= SPARE_LOOKUPS))
        return facts + [Fact(label=f"Its reply has {self.answer}", found=mentions(answer, self.answer))] * bool(
            self.answer
        )


class CaseEnvironment:
    def __init__(self, case: Case) -> None:
        self._case, self.tools, self._made = case, case.tools, Counter[str]()

    def task(self) -> str:
        return self._case.task()

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        self._made[key := json.dumps([name, arguments], sort_keys=True)] += 1
        return self._case.output(Call(name=name, arguments=arguments), self._made[key] - 1)

    def done(self) -> bool:
        return False

    def grade(self, calls: Sequence[Call], answer: str) -> float:
        return float(all(fact.found for fact in self._case.facts(calls, answer)))

    def close(self) -> None:
        """There is nothing to release."""


def to_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def mentions(text: str, value: Any) -> bool:
    """Whether the value stands in the text as whole words, and not as a part of a longer word or number."""
    words = re.escape(plain(str(value)))
    return bool(re.search(rf"(?<![a-z0-9])(?<!\d\.){words}(?![a-z0-9]|\.\d)", _folded(text)))


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _holds(given: dict[str, Any], wanted: dict[str, Any]) -> bool:
    return all(_same(given.get(name), value) for name, value in wanted.items())


def _same(given: Any, wanted: Any) -> bool:
    """Text may differ in case and spacing, and 2.0 is 2. But true is not 1."""
    if isinstance(given, dict) and isinstance(wanted, dict):
        return _holds(given, dict.fromkeys(given) | wanted)
    if isinstance(given, list) and isinstance(wanted, list):
        return len(given) == len(wanted) and all(map(_same, given, wanted))
    if isinstance(given, str) and isinstance(wanted, str):
        return _folded(given) == _folded(wanted)
    return bool(given == wanted) and isinstance(given, bool) == isinstance(wanted, bool)


def _paired(expected: Sequence[Expected], made: Sequence[Call]) -> dict[int, int]:
    """Pair as many calls as can be with an expected one each. It maps a call's index to the expected one's."""
    pairs: dict[int, int] = {}

    def place(wanted: int, tried: set[int]) -> bool:
        for index, call in enumerate(made):
            if index not in tried and expected[wanted].is_met_by(call):
                tried.add(index)
                if index not in pairs or place(pairs[index], tried):
                    pairs[index] = wanted
                    return True
        return False

    for wanted in range(len(expected)):
        place(wanted, set())
    return pairs
