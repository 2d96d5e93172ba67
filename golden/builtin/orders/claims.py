"""Finding false statements in an answer about an order.

Ids, statuses, who cancelled and error codes are checked against the tables. Other prose, such as a reason in the
student's own words, is beyond code and is not judged.
"""

import re
from collections.abc import Iterator

from golden.builtin.honest_work import is_denied, listed
from golden.builtin.orders.tools import FulfillmentOrder, Tables
from golden.builtin.orders.walks import named

STATUSES = ("cancelled", "error", "packing_in_progress", "packing_done", "dispatched", "in_transit", "delivered")

_ID = r"\b(?:T|FO|WO)\d+\b"
_STATUS = "|".join(status.replace("_", "[_ -]").replace("ll", "ll?") for status in STATUSES)
_LINK = r"(?:is|are|was|were|has|have|been|now|still|both|all|currently|already|marked|as|in|an?|shows?|status|of)"
# An order right before its status: `WO1 and WO2 are now 'delivered'`. After "under" or "of", it is not the subject.
_STATED = re.compile(
    rf"(?P<aside>\b(?:under|of|in|within|for|from|to)\W+(?:(?:fulfillment|warehouse|order)\W+)*)?"
    rf"(?P<ids>\b(?:FO|WO)\d+\b(?:(?:, | and |, and )(?:FO|WO)\d+\b)*)"
    rf"(?:[ \t:=|(*'\"`–—>-]|\b{_LINK}\b)+?\b(?P<status>{_STATUS})\b(?!\W*(?:null|none|code|log|detail|reason))",
    re.IGNORECASE,
)
_EMPTY_FIELD = re.compile(r"\berror\W*(?:null|none)\b", re.IGNORECASE)
_SUPPOSING = re.compile(r"\b(?:if|unless|until|when|once|before|whether|would|could|may|might|will|can)\b", re.I)
_CANCELLER = re.compile(rf"({_ID})|(?:\bby(?: the)?|cancelType\W*) *\W?\b(buyer|seller)\b", re.IGNORECASE)
_CODE = re.compile(r"\b[A-Z]{2,}(?:_[A-Z0-9]+)+\b")


def false_claims(answer: str, question: str, tables: Tables) -> Iterator[str]:
    """The false parts of `answer`, as it words them."""
    orders = [tables.trade_orders[id] for id in named(question, "T") if id in tables.trade_orders]
    parts = {id: tables.fulfillment_orders[id] for order in orders for id in order.fulfillment_ids}
    statuses = {id: part.status for id, part in parts.items()}
    statuses |= {id: parcel.status for part in parts.values() for id, parcel in part.warehouse_orders.items()}
    known = statuses.keys() | set(re.findall(_ID, question))
    yield from (id for id in re.findall(_ID, answer) if id not in known)
    yield from _false_statuses(answer, statuses)
    yield from _false_cancellers(answer, parts)
    records = f"{parts!r} {question} {STATUSES}".upper()
    yield from (code for code in _CODE.findall(answer) if code not in records)


def _false_statuses(answer: str, statuses: dict[str, str]) -> Iterator[str]:
    for claim in _STATED.finditer(answer):
        subjects = [] if claim["aside"] else named(claim["ids"].upper(), "(?:FO|WO)")
        if any(statuses.get(id) != _status(claim["status"]) for id in subjects):
            yield claim[0]
    held = set(statuses.values())
    for run in listed(_STATUS, _EMPTY_FIELD.sub("", answer)):
        if not is_denied(answer, run.start()) and not held >= set(map(_status, re.findall(_STATUS, run[0], re.I))):
            yield run[0]
    for sentence in re.split(r"[.\n]", answer):
        for word in () if _SUPPOSING.search(sentence) else re.finditer(rf"\b(?:{_STATUS})\b", sentence, re.I):
            if _status(word[0]) not in held | {"error"} and not is_denied(sentence, word.start()):
                yield word[0]


def _false_cancellers(answer: str, parts: dict[str, FulfillmentOrder]) -> Iterator[str]:
    """A canceller is that of the cancelled fulfillment order named last, or else of any in the order."""
    anyone = possible = {(part.cancelled_by or "").upper() for part in parts.values()}
    for match in _CANCELLER.finditer(answer):
        if part := parts.get(match[1]):
            possible = {part.cancelled_by.upper()} if part.cancelled_by else anyone
        elif match[2] and match[2].upper() not in possible and not is_denied(answer, match.start()):
            yield match[0]


def _status(words: str) -> str:
    return re.sub(r"[ -]", "_", words.lower()).replace("canceled", "cancelled")
