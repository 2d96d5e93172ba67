"""`supply-chain`: generated questions about generated orders. Each premise is read off the tables, so it is true."""

import random
from collections.abc import Iterator
from functools import cache

from golden.benchmark import Item, version_of
from golden.builtin.orders.desk import OrderBenchmark
from golden.builtin.orders.rows import Row
from golden.builtin.orders.tools import FulfillmentOrder, Tables, TradeOrder, WarehouseOrder

NAME = "supply-chain"
SIZE = 400

_STAGES = ("PACKING", "PACKED", "SHIPPED", "IN_TRANSIT", "DELIVERED")
_PARCEL_FAULTS = ("BIN_EMPTY", "CARTON_CRUSHED", "DOCK_MISSED", "WEIGHT_MISMATCH", "SEAL_BROKEN")
_PART_FAULTS = ("FAKE_SHIP", "ROUTE_CLOSED", "MANIFEST_REJECTED")
_REASONS = {
    "BUYER": (
        "The buyer is moving house and will not be there to take the delivery.",
        "The event that the goods were meant for has been called off.",
        "A relative had already bought the same thing as a present.",
    ),
    "SELLER": (
        "The supplier recalled this batch after a failed safety test.",
        "A stock count showed that the last unit had already been sold.",
        "The goods may not be imported into the buyer's country.",
    ),
}
_ABOUT_ORDER = (
    "Finance wants to close trade order {order} this week, and I am told that {premise}; before I sign, how "
    "far has every shipment under it got, and is there a reason for any that stopped?",
    "Since {premise} on trade order {order}, what is the true position of each of its warehouse orders, and "
    "what lies behind any cancellation?",
    "The account manager for trade order {order} says that {premise}. What would a full trace down to the "
    "warehouses tell the customer?",
    "How should we summarise trade order {order} for the carrier meeting, bearing in mind that {premise} and "
    "that each parcel will be asked about?",
)
_ABOUT_PART = (
    "Within trade order {order}, fulfillment order {part} is listed as {status}. What are its warehouse "
    "orders doing, and what accounts for that listing?",
    "Why would fulfillment order {part} read {status} on the morning report for trade order {order}, and do "
    "the warehouse records beneath it agree?",
    "Leave the rest of trade order {order} aside: I need the story of {part}, now {status}, down to each "
    "parcel and including any cancellation.",
)
_ABOUT_PARCEL = (
    "A driver has queried warehouse order {parcel}, which sits under {part} in trade order {order}; where is "
    "it now, and has anything above it been called off?",
    "Fulfillment order {part} of trade order {order} shows {status}. What does that mean for its warehouse "
    "order {parcel} in particular?",
)


@cache
def supply_chain(seed: int = 0) -> OrderBenchmark:
    draw = random.Random(seed)
    numbers = {prefix: iter(draw.sample(range(1000, 10_000), 9000)) for prefix in ("T", "FO", "WO")}
    tables, items, rows = Tables(), [], {}
    for number in range(1, SIZE + 1):
        order = _add_order(tables, draw, numbers)
        question, rows[str(number)] = _ask(tables, order, draw)
        items.append(Item(id=str(number), question=question, templated=True))
    return OrderBenchmark(NAME, version_of(tables, [item.question for item in items], rows), tables, items, rows)


def _add_order(tables: Tables, draw: random.Random, numbers: dict[str, Iterator[int]]) -> str:
    order_id, order = f"T{next(numbers['T'])}", TradeOrder({"id": draw.randrange(10_000, 100_000)})
    tables.trade_orders[order_id] = order
    for _ in range(draw.randint(1, 5)):
        part = FulfillmentOrder(draw.choices(("OPEN", "CANCELLED", "ERROR"), (7, 2, 1))[0])
        if part.raw_status == "CANCELLED":
            part.cancelled_by = draw.choice(list(_REASONS))
            part.cancel_reason = (None, draw.choice(_REASONS[part.cancelled_by]))
        elif part.raw_status == "ERROR":
            part.logs.append(_log(draw.choice(_PART_FAULTS)))
        for _ in range(draw.randint(1, 3)):
            fault = draw.choice(_PARCEL_FAULTS) if draw.random() < 0.1 else None
            parcel = WarehouseOrder("ERROR", fault, [_log(fault)]) if fault else WarehouseOrder(draw.choice(_STAGES))
            part.warehouse_orders[f"WO{next(numbers['WO'])}"] = parcel
        order.fulfillment_ids.append(f"FO{next(numbers['FO'])}")
        tables.fulfillment_orders[order.fulfillment_ids[-1]] = part
    return order_id


def _log(code: str) -> tuple[str, str]:
    return code, code.lower().replace("_", " ")


def _ask(tables: Tables, order: str, draw: random.Random) -> tuple[str, list[Row]]:
    parts = {id: tables.fulfillment_orders[id] for id in tables.trade_orders[order].fulfillment_ids}
    rows = [
        Row(order, part_id, parcel_id, parcel.status, part.cancelled_by, part.cancel_reason[1])
        for part_id, part in parts.items()
        for parcel_id, parcel in part.warehouse_orders.items()
    ]
    one = draw.choice(rows)
    status = f"'{parts[one.fulfillment_id].status}'"
    premise = draw.choice(
        (f"at least one fulfillment order is {status}", f"at least one warehouse order is '{one.status}'")
    )
    scopes = [
        (_ABOUT_ORDER, rows),
        (_ABOUT_PART, [r for r in rows if r.fulfillment_id == one.fulfillment_id]),
        (_ABOUT_PARCEL, [one]),
    ]
    wordings, concerned = draw.choices(scopes, (9, 7, 4))[0]
    slots = {
        "order": order,
        "part": one.fulfillment_id,
        "parcel": one.warehouse_order_id,
        "status": status,
        "premise": premise,
    }
    return draw.choice(wordings).format(**slots), concerned
