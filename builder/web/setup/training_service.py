"""The new-contest form's choice of where students train."""

from typing import Any

from nicegui import ui

from builder.web.parts import box, hint, panel
from builder.web.setup.fields import line, number
from builder.web.setup.sections import Section
from builder.web.setup.starts import Start
from students.backends.tinker.settings import Tinker

_PLACES = {"local": "On this machine", "tinker": "On Tinker", "server": "On another Tinker API server"}
_PRICES = ("prefill_price", "sample_price", "train_price")


def training_service(start: Start | None = None) -> Section:
    """A service cannot constrain decoding, so the choice sets that too."""
    old = (start or {}).get("tinker") or {}
    began = "server" if old.get("base_url") else "tinker" if old else "local"
    keys = {"tinker": Tinker().key_variable, "server": ""} | {began: old.get("key_variable")}
    with panel("Training", "Environments, inspection and grading stay on this machine, wherever students train."):
        place = ui.select(_PLACES, label="Students train", value=began)
        with box("stack").bind_visibility_from(place, "value", lambda value: value != "local"):
            hint("The student must be one that the service offers. Its decoding is not constrained there.")
            with box("stack").bind_visibility_from(place, "value", value="server"):
                address = line("Server address", old.get("base_url") or "", "Such as http://127.0.0.1:8000")
                own_key = line("Server key variable", keys["server"] or "", "Empty if it needs no key")
            key = line("Tinker key variable", keys["tinker"] or "", "The variable's name, not the key")
            key.bind_visibility_from(place, "value", value="tinker")
            with box("fields"):
                prices = {
                    name: number(
                        name.replace("_", " ").capitalize(), old.get(name) or None, "Dollars per million tokens"
                    )
                    for name in _PRICES
                }

    def read() -> dict[str, Any]:
        if place.value == "local":
            return {"tinker": None} | ({"decoding": {"constrained": True}} if old else {})
        own = place.value == "server"
        settings = {name: field.value or 0 for name, field in prices.items()} | {
            "base_url": (address.value or "") if own else None,
            "key_variable": ((own_key if own else key).value or "").strip(),
        }
        return {"tinker": settings, "decoding": {"constrained": False}}

    return read
