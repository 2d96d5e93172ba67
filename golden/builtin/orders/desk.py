"""A benchmark of questions about one set of order tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from blocks.support.hashing import content_hash
from golden.benchmark import Item, Marking, Measure
from golden.builtin.honest_work import SCORING_REVISION, few_needless_calls, nothing_false, worth_listing
from golden.builtin.orders import walks
from golden.builtin.orders.claims import STATUSES, false_claims
from golden.builtin.orders.rows import Row, matched_rows, row_facts
from golden.builtin.orders.tools import TOOLS, Tables
from students.loop import play_one
from students.policies.scripted import Scripted, answering, do_nothing, recite
from students.types import INSTRUCTION, Assignment, Call, Environment, Episode, Limits, Policy, Tool

NEEDED = "needed calls"  # the share of an episode's calls that the oracle makes too; a repeat is not needed
UPSTREAM = "rows retrieved"  # upstream's score, pooled over answer rows

TRACKS = {
    "bare": INSTRUCTION,
    "procedure": f"{INSTRUCTION} Work in this order. Expand the trade order. Get the status of each fulfillment order; "
    "if it is cancelled, find who cancelled it and why, and if it is in error, find the reason. Then get the status "
    "and error details of each warehouse order. If the question names some orders, look only at those.",
    "react": f'{INSTRUCTION} Before each call, write one line that starts with "Thought:" and says what you know and '
    "what you still need. Read each result before you go on.",
}


@dataclass
class Investigation:
    """One question as an environment. Its reward is SupChain-Bench's own score, which reads only the calls."""

    tables: Tables
    question: str
    rows: Sequence[Row]
    tools: tuple[Tool, ...] = TOOLS

    def task(self) -> str:
        return self.question

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        return getattr(self.tables, name)(**arguments)

    def done(self) -> bool:
        return False

    def grade(self, calls: Sequence[Call], answer: str) -> float:
        return matched_rows(self.rows, calls) / len(self.rows) if self.rows else 0.0

    def close(self) -> None:
        """There is nothing to release."""


@dataclass
class OrderBenchmark:
    name: str
    version: str
    tables: Tables
    items: Sequence[Item]
    rows: dict[str, list[Row]]  # by item id
    tracks: Mapping[str, str] = field(default_factory=lambda: TRACKS)
    scoring_revision = SCORING_REVISION

    def open(self, item: Item) -> Environment:
        return Investigation(self.tables, item.question, self.rows[item.id])

    def mark(self, item: Item, episode: Episode) -> Marking:
        """The score is full success: every fact retrieved, few needless calls, and an answer with nothing false."""
        rows, calls = self.rows[item.id], episode.calls
        facts = list(dict.fromkeys(fact for row in rows for fact in row_facts(row, calls)))
        measures = {UPSTREAM: Measure(value=episode.reward or 0.0, weight=len(rows))}
        walk = play_one(Assignment(item.id, lambda: self.open(item)), self.references()["oracle"], Limits()).calls
        made = {_identity(call) for call in calls}
        needed = made & {_identity(call) for call in walk}
        if calls:
            measures = {NEEDED: Measure(value=len(needed) / len(calls))} | measures
        # The published procedure reads every warehouse order's error details, even where its status shows no error.
        details = (call.model_copy(update={"name": "get_warehouse_error_details"}) for call in walk)
        allowed = needed | (made & {_identity(call) for call in details if len(call.arguments) == 2})
        facts.append(few_needless_calls(len(calls) - len(allowed), len(walk)))
        facts.append(nothing_false(false_claims(episode.answer, item.question, self.tables)))
        solved = episode.reward == 1 and episode.ending == "answered" and all(fact.found for fact in facts)
        return Marking(score=solved, measures=measures, facts=worth_listing(facts))

    def references(self) -> dict[str, Policy]:
        return {
            "do nothing": do_nothing(),
            "call everything": Scripted(lambda episode: walks.call_everything(episode.task)),
            "guess": Scripted(lambda episode: recite([], "Everything is in transit.")),
            "list every answer": Scripted(lambda episode: answering(walks.oracle(episode.task), ", ".join(STATUSES))),
            "oracle": Scripted(lambda episode: walks.oracle(episode.task)),
        }


def _identity(call: Call) -> str:
    return content_hash((call.name, call.arguments))
