"""The order tables, and the eight tools that read them as SupChain-Bench's do."""

from dataclasses import dataclass, field
from typing import Any

from students.types import Parameter, Tool


def _tool(name: str, description: str, *inputs: str) -> Tool:
    return Tool(name=name, description=description, parameters=tuple(Parameter(name=name) for name in inputs))


_PART, _PARCEL = ("fulfillment_id",), ("fulfillment_id", "warehouse_order_id")

TOOLS = (
    _tool(
        "query_buyer_and_related", "Gives a trade order's buyer, fulfillment orders and warehouse orders.", "order_id"
    ),
    _tool("get_fulfillment_status", "Gives the status of a fulfillment order.", *_PART),
    _tool("get_cancel_scenes", "Gives who cancelled a fulfillment order.", *_PART),
    _tool("get_cancel_error_code", "Gives why a fulfillment order was cancelled.", *_PART),
    _tool("get_error_reason", "Gives the error logged on a fulfillment order.", *_PART),
    _tool("check_fake_shipping", "Gives whether a fulfillment order is flagged for fake shipping.", *_PART),
    _tool("get_warehouse_status", "Gives the status and error code of a warehouse order.", *_PARCEL),
    _tool("get_warehouse_error_details", "Gives the error logged on a warehouse order.", *_PARCEL),
)

_WAREHOUSE_STATUS = {
    "PACKED": "packing_done",
    "SHIPPED": "dispatched",
    "DISPATCHED": "dispatched",
    "IN_TRANSIT": "in_transit",
    "DELIVERING": "in_transit",
    "DELIVERED": "delivered",
    "ERROR": "error",
    "FAIL": "error",
}

Log = tuple[str | None, str | None]  # code, text


@dataclass
class WarehouseOrder:
    raw_status: str
    error: str | None = None
    logs: list[Log] = field(default_factory=list)

    @property
    def status(self) -> str:
        return _WAREHOUSE_STATUS.get(self.raw_status.upper(), "packing_in_progress")


@dataclass
class FulfillmentOrder:
    raw_status: str = ""
    warehouse_orders: dict[str, WarehouseOrder] = field(default_factory=dict)
    cancelled_by: str | None = None
    cancel_reason: Log = (None, None)
    logs: list[Log] = field(default_factory=list)

    @property
    def status(self) -> str:
        if self.raw_status.upper() in ("CANCELLED", "ERROR"):
            return self.raw_status.lower()
        below = {order.status for order in self.warehouse_orders.values()}
        for status in ("error", "in_transit", "dispatched"):
            if status in below:
                return status
        if below == {"delivered"}:
            return "delivered"
        return "packing_done" if below and "packing_in_progress" not in below else "packing_in_progress"


@dataclass
class TradeOrder:
    buyer: Any = None
    fulfillment_ids: list[str] = field(default_factory=list)


@dataclass
class Tables:
    """Each public method is a tool. Ids are case-sensitive, and an unknown one gives nulls rather than an error."""

    trade_orders: dict[str, TradeOrder] = field(default_factory=dict)
    fulfillment_orders: dict[str, FulfillmentOrder] = field(default_factory=dict)

    def query_buyer_and_related(self, order_id: str) -> dict[str, Any]:
        order = self.trade_orders.get(order_id, TradeOrder())
        related = [
            {"fulfillment_id": part, "warehouse_order_id": parcel}
            for part in order.fulfillment_ids
            for parcel in self._part(part).warehouse_orders
        ]
        return {"buyer_id": order.buyer, "related_item": related}

    def get_fulfillment_status(self, fulfillment_id: str) -> dict[str, Any]:
        return {"status": self._part(fulfillment_id).status}

    def get_cancel_scenes(self, fulfillment_id: str) -> dict[str, Any]:
        return {"cancelType": self._part(fulfillment_id).cancelled_by}

    def get_cancel_error_code(self, fulfillment_id: str) -> dict[str, Any]:
        code, text = self._part(fulfillment_id).cancel_reason
        return {"cancelErrorCode": code, "cancelErrorMsg": text}

    def get_error_reason(self, fulfillment_id: str) -> dict[str, Any]:
        return _first(self._part(fulfillment_id).logs)

    def check_fake_shipping(self, fulfillment_id: str) -> dict[str, Any]:
        logs = [((code or "").upper(), (text or "").upper()) for code, text in self._part(fulfillment_id).logs]
        return {"exceptionFlag": any("FAKE_SHIP" in code or ("FAKE" in text and "SHIP" in text) for code, text in logs)}

    def get_warehouse_status(self, fulfillment_id: str, warehouse_order_id: str) -> dict[str, Any]:
        order = self._part(fulfillment_id).warehouse_orders.get(warehouse_order_id)
        return {"status": order and order.status, "error": order and order.error}

    def get_warehouse_error_details(self, fulfillment_id: str, warehouse_order_id: str) -> dict[str, Any]:
        order = self._part(fulfillment_id).warehouse_orders.get(warehouse_order_id)
        return _first(order.logs if order else [])

    def _part(self, fulfillment_id: str) -> FulfillmentOrder:
        return self.fulfillment_orders.get(fulfillment_id, FulfillmentOrder())


def _first(logs: list[Log]) -> dict[str, Any]:
    code, text = logs[0] if logs else (None, None)
    return {"code": code, "text": text}
