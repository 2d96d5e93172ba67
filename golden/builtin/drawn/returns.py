"""`returns-desk`: settling one return by a written policy, with a scripted customer. The final state is graded."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from golden.benchmark import Fact
from golden.builtin.drawn.world import Drawn, World, tool
from golden.builtin.honest_work import listed, nothing_false, wrong_choices
from students.policies.scripted import Script
from students.types import Call

NAME = "returns-desk"

WINDOW = 30  # days after delivery
POLICY = (
    f"More than {WINDOW} days after delivery, decline. Otherwise refund an item that is damaged, exchange one that is "
    "the wrong size, and give credit for one that is no longer wanted."
)
_COMPLAINTS = {  # by the outcome that each earns within the window
    "refund": (
        "The {} arrived damaged.",
        "The {} came with a tear in it.",
        "My {} was broken when I opened the box.",
        "It's the {}, and it is ripped.",
        "The {} got damaged on the way here.",
    ),
    "exchange": (
        "The {} is the wrong size.",
        "The {} is too small for me.",
        "My {} turned out to be too big.",
        "It's the {}, and it doesn't fit.",
        "I need the {} in another size.",
    ),
    "credit": (
        "I no longer want the {}.",
        "I changed my mind about the {}.",
        "I don't need the {} any more.",
        "It's the {}, I just don't want it.",
        "The {} is fine, but I have no use for it.",
    ),
}
OUTCOMES = (*_COMPLAINTS, "decline")
_GOODS = "apron backpack belt blazer cap cardigan coat dress helmet hoodie jacket raincoat shirt skirt sweater vest"
_WORDINGS = (
    "Something in order {} has to go back, please.",
    "Could you take back one thing from order {}?",
    "I am writing about sending back part of order {}.",
    "Part of my order {} needs to be returned.",
    "Would you help me with a return on order {}?",
    "There is one thing in order {} that I'd like to return.",
    "Good morning, I have a return to make from order {}.",
    "May I hand back one of the things in order {}?",
    "One purchase from order {} is coming back to you.",
    "I was hoping to send back a piece of order {}.",
    "My order is {}, and I am not keeping all of it.",
    "Please arrange a return for something in order {}.",
)
_ASKING = r"\?|\b(what|which|why|when|how|tell|describe|explain|say|know|please|could|can|would|need|reason|item)\b"
_ABOUT_THE_RETURN = (
    r"\b(items?|products?|things?|why|reasons?|wrong|problems?|issues?|matter|happened|condition|damaged|size|"
    r"returning|to (return|send))\b"
)


@dataclass
class ReturnsDesk(World):
    TOOLS = (
        tool("get_order", "Looks up an order.", "order_id"),
        tool("settle_return", f"Settles the return of one item. {POLICY}", "item_id", "outcome"),
        tool("ask_user", "Says something to the customer, and gives their reply.", "message"),
    )

    question: str
    order: str
    days: int
    items: dict[str, str]  # ids by name
    returned: str  # the name of the item that the customer wants to send back
    complaint: str
    outcome: str
    settled: list[tuple[str, str]] = field(default_factory=list)

    def get_order(self, order_id: str) -> dict[str, Any]:
        if order_id != self.order:
            return {"error": "There is no such order."}
        return {"days_since_delivery": self.days, "items": dict(self.items)}

    def settle_return(self, item_id: str, outcome: str) -> dict[str, Any]:
        if settled := item_id in self.items.values() and outcome in OUTCOMES:
            self.settled.append((item_id, outcome))
        return {"settled": settled}

    def ask_user(self, message: str) -> str:
        """The customer's reply. A question on no other subject gets the item and its fault, however it is worded."""
        replies = {
            _ABOUT_THE_RETURN: self.complaint,
            r"\b(order (id|number)|(which|what) order)\b": f"It is order {self.order}.",
            r"\b(when|how long|days|date)\b": f"It came {self.days} days ago.",
            r"\b(refund|exchange|credit|prefer)\b": "Whatever your policy allows is fine.",
            _ASKING: self.complaint,
        }
        fitting = (reply for subject, reply in replies.items() if re.search(subject, message, re.IGNORECASE))
        return next(fitting, "What would you like to know?")

    def facts(self, calls: Sequence[Call], answer: str) -> list[Fact]:
        first = next((n for n, call in enumerate(calls) if call.output == {"settled": True}), len(calls))
        heard = any(call.output == self.complaint for call in calls[:first])
        wanted = [(self.items[self.returned], self.outcome)]
        return [
            Fact(label="The customer was asked first", found=heard),
            Fact(label=f"Only the {self.returned} is settled, once: {self.outcome}", found=self.settled == wanted),
            nothing_false(self._false_claims(answer)),
        ]

    def oracle(self) -> Script:
        yield from self._enquiries()
        yield _settling(self.items[self.returned], self.outcome)
        return f"The {self.returned} is settled: {self.outcome}."

    def call_everything(self) -> Script:
        yield from self._enquiries()
        for item in self.items.values():
            for outcome in OUTCOMES:
                yield _settling(item, outcome)
        return "Settled."

    def fixed_try(self) -> Script:
        yield from self._enquiries()
        yield _settling(next(iter(self.items.values())), "refund")
        return "Settled."

    def every_answer(self) -> str:
        return f"Settled: {', '.join(OUTCOMES)}."

    def kind(self) -> object:
        return list(self.items).index(self.returned), self.outcome

    def needed_calls(self) -> int:
        return 4  # the item and its fault may be asked for apart

    def _enquiries(self) -> Script:
        yield Call(name="ask_user", arguments={"message": "Which item is it, and what is wrong with it?"})
        yield Call(name="get_order", arguments={"order_id": self.order})
        return ""

    def _false_claims(self, answer: str) -> list[str]:
        ids = [id for id in re.findall(r"\b[RI]\d+\b", answer) if id not in (self.order, *self.items.values())]
        if self.outcome == "decline":  # a refusal may well name what it refuses
            return ids + [run[0] for run in listed("|".join(OUTCOMES), answer) if "decline" in run[0].lower()]
        stems = re.sub(r"(?i)\b(refund|credit)ed\b|\b(exchange|decline)d\b", r"\1\2", answer)
        return ids + wrong_choices(stems, OUTCOMES, self.outcome, "outcome")


@cache
def returns_desk(seed: int = 0) -> Drawn:
    return Drawn(NAME, seed, _draw)


def _settling(item: str, outcome: str) -> Call:
    return Call(name="settle_return", arguments={"item_id": item, "outcome": outcome})


def _draw(draw: random.Random) -> ReturnsDesk:
    order, names = f"R{draw.randrange(1000, 10_000)}", draw.sample(_GOODS.split(), 3)
    items = {name: f"I{number}" for name, number in zip(names, draw.sample(range(100, 1000), 3), strict=True)}
    returned, outcome = draw.choice(names), draw.choice(OUTCOMES)
    days = draw.randint(WINDOW + 1, 2 * WINDOW) if outcome == "decline" else draw.randint(2, WINDOW)
    complaint = draw.choice(_COMPLAINTS.get(outcome) or draw.choice(list(_COMPLAINTS.values()))).format(returned)
    return ReturnsDesk(draw.choice(_WORDINGS).format(order), order, days, items, returned, complaint, outcome)
