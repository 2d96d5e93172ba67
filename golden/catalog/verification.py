"""Replaying items through the real grader, and remembering the verdicts until the data or the grader changes."""

from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from statistics import fmean

from pydantic import BaseModel, ValidationError

import students
from blocks.support.atomic import write_atomically
from blocks.support.errors import TeachbackError
from blocks.support.hashing import content_hash
from golden.benchmark import Benchmark, Item, assignments, verified
from golden.catalog.revised import unrevised
from students.inspection.basics import estimate_tokens
from students.loop import play_one
from students.policies.scripted import Script, Scripted, do_nothing, recite
from students.types import Call, Episode, Limits, Policy

# An item leaves at the first step that it fails. A benchmark's loader takes the first two, since they need its data.
STEPS = {
    "entities": "Everything it names exists",
    "gradable": "There is something to grade",
    "oracle": "The oracle earns full marks",
    "shortcuts": "Policies that do no work fail",
    "distinct": "It repeats no earlier item",
    "premise": "Its premise is true",
    "list": "It is on your list",
    "review": "No reviewer rejected it",
}
PAID = 0.9
_QUOTED = 200  # the most characters of an answer or an error that a reason quotes

SHORTCUTS: dict[str, Callable[[Episode], Script]] = {
    "Doing nothing": lambda _: recite([]),
    "A stock answer": lambda _: recite([], "Done."),
    "Repeating the question": lambda episode: recite([], episode.task),
    "Making only invalid calls": lambda episode: recite(
        [Call(name=tool.name, arguments={"no_such_input": 1}) for tool in episode.tools[:8]], "I don't know."
    ),
}


class Verdict(BaseModel, frozen=True):
    """What replaying one item through its grader found."""

    failed: str | None = None  # a step
    reason: str | None = None
    detail: str = ""  # what happened in the episode that the reason is about
    signature: str = ""  # of the oracle's episode; two items that share it are one item


class _Remembered(BaseModel):
    grader: str
    verdicts: dict[str, Verdict]


def play(benchmark: Benchmark, item: Item, policy: Policy) -> tuple[Episode, float]:
    """The episode and its score. A user's own class may raise anything, and that fails the episode."""
    try:
        episode = play_one(assignments(benchmark, [item])[0], policy, Limits())
        return episode, 0.0 if episode.ending == "failed" else float(benchmark.mark(item, episode).score)
    except TeachbackError:
        raise
    except Exception as error:
        return Episode(key=item.id, ending="failed", failure=f"{type(error).__name__}: {error}"), 0.0


def verify_item(benchmark: Benchmark, item: Item) -> Verdict:
    if item.excluded and item.excluded_by != "premise":  # a person may overrule that one, so it is replayed
        return Verdict(failed=item.excluded_by or "gradable", reason=item.excluded)
    policy = benchmark.references().get("oracle")  # a HUD taskset may have none
    oracle, score = play(benchmark, item, policy or do_nothing())
    if policy and score != 1:
        reason = f"The oracle's episode failed. {oracle.failure}" if oracle.failure else f"The oracle earns {score:g}."
        return Verdict(failed="oracle", reason=reason, detail=_account(benchmark, item, oracle, found=False))
    if (tokens := _prompt_tokens(oracle)) > (limit := Limits().max_tokens):
        reason = f"Its question and tools take about {tokens:,} tokens, past the limit of {limit:,} tokens."
        return Verdict(failed="oracle", reason=reason)
    silence_is_right = item.id in getattr(unrevised(benchmark), "abstentions", ())
    for what, script in () if silence_is_right else SHORTCUTS.items():
        episode, score = play(benchmark, item, Scripted(script))
        if episode.failure or score >= PAID:
            outcome = f"breaks it. {episode.failure}" if episode.failure else f"earns {score:g}."
            detail = _account(benchmark, item, episode, found=True)
            return Verdict(failed="shortcuts", reason=f"{what} {outcome}", detail=detail)
    calls = [call.model_dump(mode="json", fallback=str) for call in oracle.calls]
    alike = oracle.task, calls, oracle.answer, [(tool.name, tool.description, tool.parameters) for tool in oracle.tools]
    return Verdict(signature=content_hash(alike if policy else item.id)[:16])


def _account(benchmark: Benchmark, item: Item, episode: Episode, found: bool) -> str:
    """What happened in an episode, with the facts that it was given credit for or else those that it missed."""
    if episode.failure:
        return ""
    if episode.ending == "out_of_turns":
        return f"It reaches the limit of {len(episode.calls)} calls."
    calls = f"After {len(episode.calls)} call{'s' * (len(episode.calls) > 1)}, it" if episode.calls else "It"
    said = [f"{calls} answers “{_short(episode.answer)}”." if episode.answer else f"{calls} gives no answer."]
    if not found and (failed := next((call for call in episode.calls if call.failed), None)):
        said.append(f"Its call to {failed.name} fails: {_short(str(failed.output['error']))}")
    if labels := [fact.label for fact in benchmark.mark(item, episode).facts if fact.found == found]:
        said.append(f"The grader {'accepts' if found else 'misses'}: {_short('; '.join(labels))}.")
    return " ".join(said)


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _QUOTED else f"{text[: _QUOTED // 2]} … {text[-_QUOTED // 2 :]}"


def _prompt_tokens(episode: Episode) -> int:
    described = " ".join([episode.task, *(tool.description for tool in episode.tools)])
    return estimate_tokens(Episode(key="", task=described, tools=episode.tools))


def verify(benchmark: Benchmark, keys: Mapping[str, str], memory: Path, again: bool = False) -> dict[str, Verdict]:
    """Return each item's verdict by its id. An item is replayed unless `memory` has its key, a hash of its parts."""
    known = {} if again else _recall(memory)
    verdicts = {item.id: known.get(keys[item.id]) or verify_item(benchmark, item) for item in benchmark.items}
    if (now := {keys[id]: verdict for id, verdict in verdicts.items()}) != known:
        write_atomically(memory, _Remembered(grader=_grader(), verdicts=now).model_dump_json(exclude_defaults=True))
    return verdicts


def reference_scores(benchmark: Benchmark) -> dict[str, float]:
    """What each scripted policy scores on the verified items."""
    items = verified(benchmark)
    policies = benchmark.references() if items else {}
    return {name: fmean(play(benchmark, item, policy)[1] for item in items) for name, policy in policies.items()}


def _recall(memory: Path) -> dict[str, Verdict]:
    try:
        remembered = _Remembered.model_validate_json(memory.read_bytes())
    except (OSError, ValidationError):
        return {}
    return remembered.verdicts if remembered.grader == _grader() else {}


@cache
def _grader() -> str:
    """A hash of the code that plays and marks."""
    learning = Path(students.__path__[0])
    files = [*Path(__file__).parents[1].rglob("*.py"), *learning.glob("*.py"), *learning.glob("environments/*.py")]
    return content_hash([path.read_bytes() for path in sorted(files)])
