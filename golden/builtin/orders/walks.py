"""Scripted ways through an order. They see only the question and the tools' outputs."""

import re

from golden.builtin.orders.tools import TOOLS
from students.policies.scripted import Script
from students.types import Call


def named(question: str, prefix: str) -> list[str]:
    return list(dict.fromkeys(re.findall(rf"\b{prefix}\d+\b", question)))


def oracle(question: str) -> Script:
    """The procedure, over the fulfillment orders that the question names or points into, or else all of them."""
    if not (orders := named(question, "T")):
        return ""
    related = (yield Call(name="query_buyer_and_related", arguments={"order_id": orders[0]}))["related_item"]
    mentioned = set(named(question, "(?:FO|WO)"))
    concerned = [item for item in related if mentioned & set(item.values())] or related
    found = []
    for part in dict.fromkeys(item["fulfillment_id"] for item in concerned):
        arguments = {"fulfillment_id": part}
        status = (yield Call(name="get_fulfillment_status", arguments=arguments))["status"]
        found.append(f"{part} is {status}.")
        follow_ups = {"cancelled": ["get_cancel_scenes", "get_cancel_error_code"], "error": ["get_error_reason"]}
        for tool in follow_ups.get(status, []):
            yield Call(name=tool, arguments=arguments)
        for item in (item for item in related if item["fulfillment_id"] == part):
            parcel = yield Call(name="get_warehouse_status", arguments=item)
            found.append(f"{item['warehouse_order_id']} is {parcel['status']}.")
            if parcel["error"]:
                yield Call(name="get_warehouse_error_details", arguments=item)
    return " ".join(found)


def call_everything(question: str) -> Script:
    """Every tool on everything in the order. The tools that the score reads go first, ahead of the call limit."""
    if not (orders := named(question, "T")):
        return ""
    related = (yield Call(name="query_buyer_and_related", arguments={"order_id": orders[0]}))["related_item"]
    parts = [{"fulfillment_id": part} for part in dict.fromkeys(item["fulfillment_id"] for item in related)]
    scored = ("get_warehouse_status", "get_cancel_scenes", "get_cancel_error_code")
    for tool in sorted(TOOLS[1:], key=lambda tool: tool.name not in scored):
        for arguments in related if len(tool.parameters) == 2 else parts:
            yield Call(name=tool.name, arguments=arguments)
    return "Done."
