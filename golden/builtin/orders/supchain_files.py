"""Reading SupChain-Bench's files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from blocks.support.errors import TeachbackError
from blocks.support.files import parse_json, read_json_lines
from blocks.support.tables import read_rows
from golden.builtin.orders.rows import Row
from golden.builtin.orders.tools import FulfillmentOrder, Tables, TradeOrder, WarehouseOrder

_COLUMNS = {
    "TradeOrders.csv": ("trade_order_id", "buyer_id"),
    "FulfillmentOrders.csv": ("fulfillment_order_id", "trade_order_id", "biz_status"),
    "WarehouseOrders.csv": ("warehouse_order_id", "fulfillment_order_id", "status", "error_code"),
    "ErrorLogs.csv": ("entity_type", "warehouse_order_id", "fulfillment_order_id", "code", "text"),
    "CancellationContext.csv": ("entity_type", "entity_id", "cancel_type", "reason_code", "reason_text"),
}
QUESTIONS, ANSWERS = "tool_use_question.jsonl", "tool_use_answers.jsonl"
FILES = (*_COLUMNS, QUESTIONS, ANSWERS)


def read_tables(folder: Path) -> Tables:
    tables = Tables()
    orders, parts = tables.trade_orders, tables.fulfillment_orders
    for place, (order, buyer) in _records(folder / "TradeOrders.csv"):
        orders[order] = TradeOrder(parse_json(buyer, f"{place}: buyer_id"))
    for place, (part, order, status) in _records(folder / "FulfillmentOrders.csv"):
        _known(orders, order, place).fulfillment_ids.append(part)
        parts[part] = FulfillmentOrder(status)
    for place, (parcel, part, status, error) in _records(folder / "WarehouseOrders.csv"):
        _known(parts, part, place).warehouse_orders[parcel] = WarehouseOrder(status, error or None)
    for place, (kind, parcel, part, code, text) in _records(folder / "ErrorLogs.csv"):
        owner = _known(parts, part, place)
        owner = _known(owner.warehouse_orders, parcel, place) if kind.lower() == "warehouse_order" else owner
        owner.logs.append((code or None, text or None))
    for place, (kind, part, who, code, text) in _records(folder / "CancellationContext.csv"):
        if kind.lower() == "fulfillment_order":
            cancelled = _known(parts, part, place)
            cancelled.cancelled_by, cancelled.cancel_reason = who or None, (code or None, text or None)
    return tables


def read_questions(folder: Path) -> list[tuple[str, list[Row]]]:
    """Line N of the questions pairs with line N of the answers."""
    questions = []
    for number, line in read_json_lines(folder / QUESTIONS):
        if not isinstance(line, dict) or not isinstance(line.get("question"), str):
            raise TeachbackError(f"{folder / QUESTIONS}, line {number}: there is no question.")
        questions.append(line["question"])
    answers = [list(_rows(line)) for _, line in read_json_lines(folder / ANSWERS)]
    if len(questions) != len(answers):
        raise TeachbackError(f"{folder} has {len(questions)} questions but {len(answers)} answers.")
    return list(zip(questions, answers, strict=True))


def _records(path: Path) -> Iterator[tuple[str, list[str]]]:
    for line, cells in read_rows(path, _COLUMNS[path.name]):
        yield f"{path}, line {line}", [cells.get(name, "").strip() for name in _COLUMNS[path.name]]


def _known(table: dict[str, Any], id: str, place: str) -> Any:
    if id not in table:
        raise TeachbackError(f"{place}: {id!r} is in no other table.")
    return table[id]


def _rows(answer: Any) -> Iterator[Row]:
    """Answers are objects or lists of them, many with keys of their own; only this nesting gives rows."""
    for record in _objects(answer):
        for part in _objects(record.get("fulfillments")):
            for parcel in _objects(part.get("warehouse_orders")):
                part_id = _text(part.get("fulfillment_order_id") or part.get("fulfillment_id"))
                if part_id and (parcel_id := _text(parcel.get("warehouse_order_id"))):
                    values = (parcel.get("status"), part.get("cancel_type"), part.get("reason_text"))
                    yield Row(_text(record.get("trade_order_id")), part_id, parcel_id, *map(_text, values))


def _objects(value: Any) -> list[dict[str, Any]]:
    return [entry for entry in (value if isinstance(value, list) else [value]) if isinstance(entry, dict)]


def _text(value: Any) -> str | None:
    return None if str(value).strip().lower() in ("", "none", "null", "nan", "na") else str(value)
