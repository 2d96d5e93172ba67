"""The review queue: what a reviewer is shown of each item, and what they may decide."""

import getpass
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from blocks.project import loads
from blocks.support.errors import TeachbackError
from blocks.support.files import read_text
from builder.curation.vetting import Refused, check_module
from builder.engine.benchmarks import catalog
from golden.benchmark import Item, verified
from golden.builtin.orders import supchain
from golden.catalog import origins
from golden.catalog.adding import inspected
from golden.catalog.decisions import Action, Decision
from golden.catalog.origins import PROJECT, Rule
from golden.catalog.registry import require_items
from golden.catalog.standing import Standing
from golden.catalog.verification import STEPS, play
from golden.quiz.benchmark import Quiz
from students.policies.scripted import do_nothing
from students.types import Episode

Outcome = Literal["passed", "failed", "not run"]
BY_CODE = ("gradable", "oracle", "shortcuts", "distinct")


@dataclass(frozen=True)
class Card:
    item: Item
    episode: Episode  # the oracle's
    checks: list[tuple[str, Outcome]]
    rules: list[Rule]
    departures: tuple[str, ...]
    answer: str | None  # the key, where there is one to correct
    decision: Decision | None
    model_labelled: bool


def default_reviewer() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return ""


def queue(standing: Standing) -> list[Item]:
    """Model-labelled verdicts first, then what code kept, then what it excluded."""
    return sorted(standing.benchmark.items, key=lambda i: (i.premise is None, bool(standing.verdicts[i.id].failed)))


def waiting(standing: Standing) -> list[Item]:
    return [item for item in queue(standing) if not standing.decided(item) and not standing.verdicts[item.id].failed]


def card(standing: Standing, id: str) -> Card:
    benchmark, item = standing.benchmark, _item(standing, id)
    episode, _ = play(benchmark, item, benchmark.references().get("oracle") or do_nothing())
    steps = ("entities", *BY_CODE) if benchmark.name == supchain.NAME else standing.checks()
    failed = standing.verdicts[id].failed
    stop = steps.index(failed) if failed in steps else 0 if failed else len(steps)
    checks: list[tuple[str, Outcome]] = [
        (STEPS[step], "passed" if n < stop else "failed" if n == stop else "not run") for n, step in enumerate(steps)
    ]
    origin, called = catalog().origin(benchmark.name), {call.name for call in episode.calls}
    rules = [rule for rule in (origin.rules if origin else ()) if not rule.tools or called & set(rule.tools)]
    answer = episode.answer if isinstance(standing.source, Quiz) else None
    departures, decision = origin.departures if origin else (), standing.decisions.get(id)
    item = item.model_copy(update={"excluded": standing.why_excluded(item)})
    return Card(item, episode, checks, rules, departures, answer, decision, standing.model_labelled(item))


def decide(
    standing: Standing, id: str, action: Literal["approve", "reject"], reviewer: str, note: str = ""
) -> Standing:
    """`standing` is what the reviewer was shown."""
    if action == "approve" and (verdict := standing.verdicts[_item(standing, id).id]).failed:
        raise TeachbackError(f"Item {id} fails verification, so it cannot be approved. {verdict.reason}")
    return _record_item(standing, id, action, reviewer, note)


def correct(
    standing: Standing, id: str, reviewer: str, note: str = "", question: str | None = None, answer: str | None = None
) -> Standing:
    """Reword an item, or change a quiz's key. It is verified again, and returns to the queue."""
    shown = card(standing, id)
    if answer is not None and not isinstance(standing.source, Quiz):
        raise TeachbackError(f"Code grades {standing.benchmark.name}, so there is no answer to correct.")
    given = {"question": (question, shown.item.question), "answer": (answer, shown.answer)}
    changes = {name: new.strip() for name, (new, old) in given.items() if new is not None and new.strip() != old}
    if not changes or not all(changes.values()):
        raise TeachbackError("A correction cannot be empty." if changes else "The correction changes nothing.")
    quiz = standing.source if isinstance(standing.source, Quiz) and "answer" in changes else None
    if quiz and (fault := replace(quiz.questions[id], answer=changes["answer"]).fault()):
        raise TeachbackError(fault)
    return _record_item(standing, id, "correct", reviewer, note, **changes)


def approve_benchmark(standing: Standing, reviewer: str, note: str = "") -> Standing:
    name, version = standing.benchmark.name, standing.benchmark.version
    if catalog().open(name).version != version:
        raise TeachbackError(f"{name} has changed since you opened it. Look at it again before you approve it.")
    require_items(standing.benchmark)
    return _record(name, "approve", version, reviewer, note)


def use_list(name: str, lines: Sequence[int] | None, reviewer: str) -> Standing:
    """Use exactly these of SupChain-Bench's question lines. None goes back to verification's own choice."""
    if name != supchain.NAME:
        raise TeachbackError(f"A list of question lines is for {supchain.NAME}. Reject other items in review.")
    source = catalog().standing(name).source
    if strays := [line for line in lines or () if not 1 <= line <= len(source.items)]:
        raise TeachbackError(f"There is no question line {strays[0]}: they run from 1 to {len(source.items)}.")
    if lines is not None and len(set(lines)) < 2:
        raise TeachbackError("The list needs at least two question lines.")
    listed = None if lines is None else [str(line) for line in sorted(set(lines))]
    return _record(name, "list", source.version, reviewer or "unknown", "", listed=listed)


def replace_module(name: str, module: str, reviewer: str, note: str = "") -> Standing:
    """Correct the code behind every item. It is checked as a draft is, and voids all decisions so far."""
    origin, folder = catalog().origin(name), catalog().folder(name)
    if origin is None or not (origin.kind == "module" or origin.drafted):
        raise TeachbackError(f"{name} has no module to correct.")
    _signed(reviewer)
    files = {path.name: read_text(path) for path in folder.glob("*.json") if path.name in (PROJECT, "draft.json")}
    if not origin.drafted:
        origin = origin.model_copy(update={"warnings": inspected(module, "The module")})
    else:
        try:
            origin = check_module(module, loads(files[PROJECT]), origin)
        except Refused as refused:
            raise TeachbackError(f"The module fails inspection. {' '.join(refused.failures[:3])}") from refused
    put = catalog().put(name, origin, files | {origins.MODULE: module})
    return _record(name, "correct", put.version, reviewer, note)


def tally(standing: Standing) -> str:
    kept = verified(standing.benchmark)
    return f"{sum(map(standing.decided, kept))} of the {len(kept)} items in use have been approved one by one."


def _item(standing: Standing, id: str) -> Item:
    if item := next((item for item in standing.benchmark.items if item.id == id), None):
        return item
    raise TeachbackError(f"{standing.benchmark.name} has no item {id!r}.")


def _record_item(standing: Standing, id: str, action: Action, reviewer: str, note: str, **changes: Any) -> Standing:
    name, id = standing.benchmark.name, _item(standing, id).id
    now = catalog().standing(name)
    if now.bases.get(id) != standing.bases[id] or now.decisions.get(id) != standing.decisions.get(id):
        raise TeachbackError(f"Item {id} has changed since you opened it. Reload, and look at it again.")
    return _record(name, action, standing.bases[id], reviewer, note, item=id, **changes)


def _record(name: str, action: Action, basis: str, reviewer: str, note: str, **more: Any) -> Standing:
    catalog().record(name, Decision(action=action, basis=basis, reviewer=_signed(reviewer), note=note.strip(), **more))
    return catalog().standing(name)


def _signed(reviewer: str) -> str:
    if not reviewer.strip():
        raise TeachbackError("Give your name as the reviewer first.")
    return reviewer.strip()[:200]
