"""The new-contest form's choice of where students train."""

from nicegui import ui

from builder.web.parts import box, hint
from builder.web.setup.fields import number
from builder.web.setup.form import Form
from students.backends.tinker.settings import Tinker

_PLACES = {"local": "On this machine", "tinker": "On Tinker", "server": "On another Tinker API server"}
_SERVICES = {"tinker": Tinker(), "server": Tinker(base_url="http://127.0.0.1:8000")}


def training_service(form: Form) -> None:
    """A service cannot constrain decoding, so the choice sets that too."""

    def place() -> str:
        return "local" if not form["tinker"] else "tinker" if form["tinker.base_url"] is None else "server"

    def move(to: str) -> None:
        form.set("tinker", _SERVICES[to].model_dump(include={"base_url", "key_variable"}) if to in _SERVICES else None)
        constrained.value = to == "local"

    def draw() -> None:
        if place() == "local":
            return
        hint("The student must be one that the service offers.")
        with box("fields"):
            if place() == "server":
                form.line("tinker.base_url", "Such as http://127.0.0.1:8000")
            form.line("tinker.key_variable", "Its name, not the key. Empty if none is needed", empty=None)
        with box("fields"):
            for path in ("tinker.prefill_price", "tinker.sample_price", "tinker.train_price"):
                price = number(form.labels[path], form[path] or None, "Dollars per million tokens")
                form.bind(price, path, lambda typed: typed or 0)

    with form.section("Training service: this machine or Tinker", unfolded=place() != "local"):
        hint("Environments, inspection and grading stay on this machine, wherever students train.")
        ui.select(_PLACES, label="Students train", value=place(), on_change=lambda event: move(event.value))
        form.redrawn(draw, place)
        constrained = form.option("decoding.constrained", "Only well-formed calls are written. It needs this machine.")
