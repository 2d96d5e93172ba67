"""SupChain-Bench's score, information retrieval accuracy: the share of answer rows that a trace retrieved."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from golden.benchmark import Fact
from students.types import Call


@dataclass(frozen=True)
class Row:
    """One warehouse order of an answer. A value of None is not asked for."""

    order_id: str | None
    fulfillment_id: str
    warehouse_order_id: str
    status: str | None = None
    cancelled_by: str | None = None
    cancel_reason: str | None = None


def row_facts(row: Row, calls: Sequence[Call]) -> list[Fact]:
    """A trace counts only for the order in its last `query_buyer_and_related` call."""
    made = [call for call in calls if not call.failed]
    entries = [call.arguments["order_id"] for call in made if call.name == "query_buyer_and_related"]

    def retrieved(tool: str, key: str, *ids: str) -> str:
        asked = dict(zip(("fulfillment_id", "warehouse_order_id"), ids, strict=False))
        outputs = [call.output[key] for call in made if call.name == tool and call.arguments == asked]
        return _plain(outputs[-1] or "") if outputs and entries[-1:] == [row.order_id] else ""

    part, parcel, facts = row.fulfillment_id, row.warehouse_order_id, []
    if row.status:
        found = retrieved("get_warehouse_status", "status", part, parcel) == _plain(row.status)
        facts.append(Fact(label=f"{parcel} is {row.status}", found=found))
    if row.cancelled_by:
        found = retrieved("get_cancel_scenes", "cancelType", part) == _plain(row.cancelled_by)
        facts.append(Fact(label=f"{part} was cancelled by {row.cancelled_by}", found=found))
    if row.cancel_reason:
        found = _plain(row.cancel_reason) in retrieved("get_cancel_error_code", "cancelErrorMsg", part)
        facts.append(Fact(label=f"{part} was cancelled because: {row.cancel_reason}", found=found))
    return facts


def matched_rows(rows: Sequence[Row], calls: Sequence[Call]) -> int:
    """As upstream counts: a row with no values always matches, and a row with no trade order never does."""
    return sum(row.order_id is not None and all(fact.found for fact in row_facts(row, calls)) for row in rows)


def _plain(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", " ", text.lower()).strip()
