"""Grouping a student's wrong episodes by their first wrong step, which is found by comparison with a solution."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from pydantic import BaseModel

from students.diagnosis.replays import clipped, quoted, written
from students.types import Call, Episode

Kind = Literal["unreadable_call", "wrong_tool", "wrong_argument", "missing_lookup", "wrong_answer", "no_stop"]

# What went wrong, and what an author can change about it.
_WORDS: dict[Kind, tuple[str, str]] = {
    "unreadable_call": ("a call that could not be read", "Give the tools short names and few, typed inputs."),
    "wrong_tool": (
        "the wrong tool",
        "Draw tasks that contrast the two, and make what decides between them plain in the task or an output.",
    ),
    "wrong_argument": (
        "a wrong argument",
        "Draw tasks that differ in that input alone, and have grade() give credit for each input that is right.",
    ),
    "missing_lookup": (
        "a call left out",
        "Have grade() pay for that call, and draw tasks that cannot be guessed without it.",
    ),
    "wrong_answer": (
        "a wrong answer",
        "Have the task say what form the answer takes, and keep solve()'s answers to it.",
    ),
    "no_stop": (
        "no stop",
        "Have grade() take something off for each needless call and for a long answer, and keep solve()'s short.",
    ),
}


class Mistake(BaseModel):
    kind: Kind
    count: int
    summary: str  # the end of a sentence, with the count
    advice: str
    example: str


class _Step(NamedTuple):
    kind: Kind
    did: str
    place: str = ""  # the tool or the input


def group_mistakes(episodes: Sequence[Episode], solutions: Mapping[str, Episode]) -> list[Mistake]:
    """Group the wrong episodes, the commonest first. `solutions` has those that are known, by key.

    One that ran into a limit is wrong even if it was paid in full, since a benchmark would not count it.
    """
    groups: dict[Kind, list[tuple[Episode, _Step]]] = defaultdict(list)
    for episode in episodes:
        if episode.reward is None or (episode.reward == 1 and episode.finished):
            continue
        solution = solutions.get(episode.key)
        solution = solution if solution and not solution.failure else None
        step = _no_stop(episode) if episode.reward == 1 else _first_wrong_step(episode, solution)
        groups[step.kind].append((episode, step))
    found = []
    for kind, own in sorted(groups.items(), key=lambda pair: -len(pair[1])):
        [(place, times)] = Counter(step.place for _, step in own).most_common(1)
        episode, step = next(pair for pair in own if pair[1].place == place)
        where = (f": {place}" if times == len(own) else f", {times} of them at {place}") * bool(place)
        went = "first went wrong" if solutions else "went wrong"
        summary = f"{len(own)} of {len(episodes)} episodes {went} with {_WORDS[kind][0]}{where}."
        example = f"For {quoted(episode.task)}, it {step.did}."
        found.append(Mistake(kind=kind, count=len(own), summary=summary, advice=_WORDS[kind][1], example=example))
    return found


def _first_wrong_step(episode: Episode, solution: Episode | None) -> _Step:
    """The solution's calls may be made in any order. With no solution, only a call that failed is known to be wrong."""
    due, made = list(solution.calls) if solution else [], list[Call]()
    for call in episode.calls:
        if call.fault:
            return _Step("unreadable_call", f"wrote a call that gave {quoted(call.fault)}")
        if same := next((right for right in due if (right.name, _given(right)) == (call.name, _given(call))), None):
            due.remove(same)
        elif due and not any((call.name, call.arguments) == (done.name, done.arguments) for done in made):
            return _stray(call, due)
        elif call.failed and not solution:
            return _Step("wrong_argument", f"called {written(call)}, which gave {quoted(str(call.output['error']))}")
        made.append(call)
    if not episode.finished or (solution and not due and len(made) > len(solution.calls)):
        return _no_stop(episode)
    if due:
        return _Step("missing_lookup", f"answered without {written(due[0])}", due[0].name)
    right = f", where the solution says {quoted(solution.answer)}" if solution else ""
    return _Step("wrong_answer", f"answered {quoted(episode.answer)}{right}")


def _no_stop(episode: Episode) -> _Step:
    if episode.calls and not episode.turns[-1].cut_off:
        return _Step("no_stop", f"went on to {written(episode.calls[-1])}")
    return _Step("no_stop", "wrote until it was cut off")


def _stray(call: Call, due: Sequence[Call]) -> _Step:
    """Name what is wrong with a call that is none of those still due."""
    did = f"called {written(call)}, where the solution calls "
    if not (alike := [right for right in due if right.name == call.name]):
        return _Step("wrong_tool", did + written(due[0]), clipped(f"{call.name} for {due[0].name}"))
    if due[0].name != call.name:
        return _Step("missing_lookup", did + f"{written(due[0])} first", due[0].name)
    given, right = _given(call), _given(alike[0])
    name = next(name for name in (*right, *given) if given.get(name) != right.get(name))
    return _Step("wrong_argument", did + written(alike[0]), clipped(f"the {name} of {call.name}"))


def _given(call: Call) -> dict[str, object]:
    """Return the arguments, without nulls and without the spaces in texts."""
    return {k: "".join(v.split()) if isinstance(v, str) else v for k, v in call.arguments.items() if v is not None}
