"""A folder in SupChain-Bench's layout, with orders of our own invention."""

import json

ORDERS = range(1, 5)
REASON = "Too late, and the wrong size"


def write_supchain(folder, prefix=""):
    """One question for each order, starting with `prefix`. Order 1 was cancelled, and order 2's parcel is lost."""
    statuses = {1: ("PACKED", "packing_done"), 2: ("ERROR", "error")}
    status = {n: statuses.get(n, ("DELIVERED", "delivered")) for n in ORDERS}

    def answer(n):
        parcels = [{"warehouse_order_id": f"WO93{n}", "status": status[n][1]}]
        part = {"fulfillment_order_id": f"FO92{n}", "warehouse_orders": parcels}
        return {"trade_order_id": f"T91{n}", "fulfillments": [part | ({"reason_text": REASON} if n == 1 else {})]}

    files = {
        "TradeOrders.csv": ["trade_order_id,buyer_id", *(f'T91{n},"{{""id"": {n}}}"' for n in ORDERS)],
        "FulfillmentOrders.csv": [
            "fulfillment_order_id,trade_order_id,biz_status",
            *(f"FO92{n},T91{n},{'CANCELLED' if n == 1 else 'PROCESSING'}" for n in ORDERS),
        ],
        "WarehouseOrders.csv": [
            "warehouse_order_id,fulfillment_order_id,status,error_code",
            *(f"WO93{n},FO92{n},{status[n][0]},{'LOST' if n == 2 else ''}" for n in ORDERS),
        ],
        "ErrorLogs.csv": [
            "entity_type,warehouse_order_id,fulfillment_order_id,code,text",
            "warehouse_order,WO932,FO922,LOST,left on the quay",
        ],
        "CancellationContext.csv": [
            "entity_type,entity_id,cancel_type,reason_code,reason_text",
            f'fulfillment_order,FO921,BUYER,,"{REASON}"',
        ],
        "tool_use_question.jsonl": [json.dumps({"question": f"{prefix}What became of order T91{n}?"}) for n in ORDERS],
        "tool_use_answers.jsonl": [json.dumps(answer(n)) for n in ORDERS],
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines) + "\n")
    return folder
