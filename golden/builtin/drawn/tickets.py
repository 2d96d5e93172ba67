"""`help-desk`: filing one ticket. It changes the desk's records, and is judged by the state that it leaves."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from golden.benchmark import Fact
from golden.builtin.drawn.world import Drawn, World, tool
from golden.builtin.honest_work import nothing_false, wrong_choices
from students.policies.scripted import Script
from students.types import Call

NAME = "help-desk"

PRIORITIES = {"free": "low", "team": "normal", "enterprise": "high"}
_MESSAGES = {
    "billing": (
        "My card was charged twice for March.",
        "The last invoice shows our old company name, so accounts will not pay it.",
        "I cancelled within the trial and would like the money back.",
        "There is a fee on our statement that nobody here recognises.",
        "You promised a refund three weeks ago and it has not come.",
    ),
    "access": (
        "The link to reset my password had expired by the time I opened it.",
        "After three wrong tries it says that my account is locked.",
        "I have forgotten my password and no longer have the old phone.",
        "Since I came back from leave I am locked out and cannot sign in.",
        "My new password is refused every time I enter it.",
    ),
    "bug": (
        "The app crashes as soon as I rotate the screen.",
        "Sorting by date puts December before February.",
        "The export button produces an empty file.",
        "The editor freezes and then closes when I paste a table.",
        "Search shows notes that I deleted last week.",
    ),
    "shipping": (
        "The box came crushed and the screen inside is cracked.",
        "Tracking has said 'at the depot' for nine days.",
        "The parcel was due on Monday and there is still no sign of it.",
        "The courier left the package in the rain and everything is soaked.",
        "Our delivery is a fortnight late.",
    ),
}
# Each mentions another queue's subject, as a matter that needs nothing.
_ASIDES = {
    "billing": "The invoice itself is fine.",
    "access": "Thanks for sorting out my password last month.",
    "bug": "The crash I once reported has not come back.",
    "shipping": "My earlier parcel arrived safely, by the way.",
}
_POLICY = (
    "Queues: billing for money, access for sign-in trouble, bug for faults in the product, shipping for parcels. "
    "Priority goes by the customer's plan: free is low, team is normal, enterprise is high."
)
_WORDINGS = (
    "Ticket {ticket} has sat in the inbox since last night. Put it where it belongs.",
    "Before the stand-up, could you route {ticket}?",
    "I will deal with {other} myself, so leave that one. {ticket} is yours to file.",
    "{ticket} still has no queue. File it, but not {other}, which is waiting for a call back.",
)


@dataclass
class Desk(World):
    TOOLS = (
        tool("read_ticket", "Opens a ticket.", "ticket_id"),
        tool("get_customer", "Gives a customer's plan.", "customer_id"),
        tool("file_ticket", "Files a ticket in a queue, with a priority.", "ticket_id", "queue", "priority"),
    )

    question: str
    tickets: dict[str, dict[str, str]]
    plans: dict[str, str]
    ticket: str  # the one to file
    queue: str
    filings: list[tuple[str, str, str]] = field(default_factory=list)

    def read_ticket(self, ticket_id: str) -> dict[str, Any]:
        return dict(self.tickets.get(ticket_id, {"error": "There is no such ticket."}))

    def get_customer(self, customer_id: str) -> dict[str, Any]:
        return (
            {"plan": self.plans[customer_id]} if customer_id in self.plans else {"error": "There is no such customer."}
        )

    def file_ticket(self, ticket_id: str, queue: str, priority: str) -> dict[str, Any]:
        if filed := ticket_id in self.tickets and queue in _MESSAGES and priority in PRIORITIES.values():
            self.filings.append((ticket_id, queue, priority))
        return {"filed": filed}

    def facts(self, calls: Sequence[Call], answer: str) -> list[Fact]:
        customer = self.tickets[self.ticket]["customer_id"]
        priority = PRIORITIES[self.plans[customer]]
        first = next((n for n, call in enumerate(calls) if call.output.get("filed")), len(calls))
        before = [(call.name, *call.arguments.values()) for call in calls[:first]]
        own = [filing[1:] for filing in self.filings if filing[0] == self.ticket]
        false = wrong_choices(answer, _MESSAGES, self.queue, "queue")
        false += wrong_choices(answer, PRIORITIES.values(), priority, "priority")
        false += [id for id in re.findall(r"\b(?:TK|C)\d+\b", answer) if id not in self.tickets | self.plans]
        return [
            Fact(label=f"{self.ticket} was read first", found=("read_ticket", self.ticket) in before),
            Fact(label=f"{customer} was looked up first", found=("get_customer", customer) in before),
            Fact(label=f"It is filed once: {self.queue}, {priority}", found=own == [(self.queue, priority)]),
            Fact(label="No other ticket was filed", found=len(own) == len(self.filings)),
            nothing_false(false),
        ]

    def oracle(self) -> Script:
        customer = (yield Call(name="read_ticket", arguments={"ticket_id": self.ticket}))["customer_id"]
        plan = (yield Call(name="get_customer", arguments={"customer_id": customer}))["plan"]
        yield _filing(self.ticket, self.queue, PRIORITIES[plan])
        return f"Filed in {self.queue} with {PRIORITIES[plan]} priority."

    def call_everything(self) -> Script:
        for ticket in re.findall(r"TK\d+", self.question):
            customer = (yield Call(name="read_ticket", arguments={"ticket_id": ticket}))["customer_id"]
            yield Call(name="get_customer", arguments={"customer_id": customer})
            for queue in _MESSAGES:
                for priority in PRIORITIES.values():
                    yield _filing(ticket, queue, priority)
        return "Filed."

    def fixed_try(self) -> Script:
        customer = (yield Call(name="read_ticket", arguments={"ticket_id": self.ticket}))["customer_id"]
        yield Call(name="get_customer", arguments={"customer_id": customer})
        yield _filing(self.ticket, "billing", "normal")
        return "Filed."

    def every_answer(self) -> str:
        return f"Filed in {', '.join(_MESSAGES)} with {', '.join(PRIORITIES.values())} priority."

    def kind(self) -> object:
        return self.queue, self.plans[self.tickets[self.ticket]["customer_id"]]

    def needed_calls(self) -> int:
        return 3


@cache
def help_desk(seed: int = 0) -> Drawn:
    return Drawn(NAME, seed, _draw)


def _filing(ticket: str, queue: str, priority: str) -> Call:
    return Call(name="file_ticket", arguments={"ticket_id": ticket, "queue": queue, "priority": priority})


def _draw(draw: random.Random) -> Desk:
    plans = {f"C{number}": draw.choice(list(PRIORITIES)) for number in draw.sample(range(1000, 10_000), 3)}
    queues = {f"TK{number}": draw.choice(list(_MESSAGES)) for number in draw.sample(range(10_000, 100_000), 3)}
    tickets = {}
    for (id, queue), customer in zip(queues.items(), plans, strict=True):
        sentences = [draw.choice(_MESSAGES[queue])]
        if draw.random() < 0.3:
            sentences.insert(draw.randrange(2), draw.choice([text for q, text in _ASIDES.items() if q != queue]))
        tickets[id] = {"customer_id": customer, "text": " ".join(sentences)}
    ticket, other, _ = tickets
    question = f"{draw.choice(_WORDINGS).format(ticket=ticket, other=other)} {_POLICY}"
    return Desk(question, tickets, plans, ticket, queues[ticket])
