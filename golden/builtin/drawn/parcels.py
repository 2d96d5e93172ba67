"""`deliveries`: booking one parcel by the depot's rules. It is judged by the bookings that it leaves."""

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

NAME = "deliveries"

VEHICLES = {"light": "bike", "medium": "van", "heavy": "truck"}
HANDLINGS = {"food": "chilled", "glass": "padded", "medicine": "express", "books": "standard"}
_RULES = " ".join(
    f"The {name} is {', '.join(f'{choice} for {case}' for case, choice in rule.items())}."
    for name, rule in (("vehicle", VEHICLES), ("handling", HANDLINGS))
)
_WORDINGS = (
    "{parcel} has been on the loading bay since {hour} o'clock, so get it moving.",
    "The sender of {parcel} has rung {hour} times, so see that it goes out today.",
    "Before your break at {hour}, find {parcel} a ride.",
    "Shelf {hour} must be cleared, starting with {parcel}.",
    "{parcel} should have left by gate {hour} long ago. Send it off.",
)


@dataclass
class Depot(World):
    TOOLS = (
        tool("get_parcel", "Gives a parcel's weight and contents.", "parcel_id"),
        tool("book_delivery", f"Books a parcel's delivery. {_RULES}", "parcel_id", "vehicle", "handling"),
    )

    question: str
    parcel: str
    weight: str
    contents: str
    bookings: list[tuple[str, str]] = field(default_factory=list)

    def get_parcel(self, parcel_id: str) -> dict[str, Any]:
        if parcel_id != self.parcel:
            return {"error": "There is no such parcel."}
        return {"weight": self.weight, "contents": self.contents}

    def book_delivery(self, parcel_id: str, vehicle: str, handling: str) -> dict[str, Any]:
        if booked := parcel_id == self.parcel and vehicle in VEHICLES.values() and handling in HANDLINGS.values():
            self.bookings.append((vehicle, handling))
        return {"booked": booked}

    def facts(self, calls: Sequence[Call], answer: str) -> list[Fact]:
        vehicle, handling = self.kind()
        false = wrong_choices(answer, VEHICLES.values(), vehicle, "vehicle")
        false += wrong_choices(answer, HANDLINGS.values(), handling, "handling")
        false += [id for id in re.findall(r"\bP\d+\b", answer) if id != self.parcel]
        return [
            Fact(label=f"{self.parcel} was looked up first", found=bool(calls) and calls[0].name == "get_parcel"),
            Fact(label=f"It is booked once: {vehicle}, {handling}", found=self.bookings == [(vehicle, handling)]),
            nothing_false(false),
        ]

    def oracle(self) -> Script:
        found = yield self._lookup()
        vehicle, handling = VEHICLES[found["weight"]], HANDLINGS[found["contents"]]
        yield self._booking(vehicle, handling)
        return f"{self.parcel} goes by {vehicle}, {handling}."

    def call_everything(self) -> Script:
        yield self._lookup()
        for vehicle in VEHICLES.values():
            for handling in HANDLINGS.values():
                yield self._booking(vehicle, handling)
        return "Booked."

    def fixed_try(self) -> Script:
        yield self._lookup()
        yield self._booking("van", "standard")
        return "Booked."

    def every_answer(self) -> str:
        return f"Booked by {', '.join(VEHICLES.values())}: {', '.join(HANDLINGS.values())}."

    def kind(self) -> tuple[str, str]:
        return VEHICLES[self.weight], HANDLINGS[self.contents]

    def needed_calls(self) -> int:
        return 2

    def _lookup(self) -> Call:
        return Call(name="get_parcel", arguments={"parcel_id": self.parcel})

    def _booking(self, vehicle: str, handling: str) -> Call:
        return Call(
            name="book_delivery", arguments={"parcel_id": self.parcel, "vehicle": vehicle, "handling": handling}
        )


@cache
def deliveries(seed: int = 0) -> Drawn:
    return Drawn(NAME, seed, _draw)


def _draw(draw: random.Random) -> Depot:
    parcel = f"P{draw.randrange(1000, 10_000)}"
    question = draw.choice(_WORDINGS).format(parcel=parcel, hour=draw.randint(2, 12))
    return Depot(question, parcel, draw.choice(list(VEHICLES)), draw.choice(list(HANDLINGS)))
