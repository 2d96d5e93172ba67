"""A form's golden benchmarks."""

from contextlib import suppress

from nicegui import ui
from nicegui.run import io_bound

from blocks.support.errors import TeachbackError
from builder.engine.benchmarks import catalog
from builder.engine.settings import Golden
from builder.web.parts import box, hint, labelled
from builder.web.setup.choices import Choices
from builder.web.setup.fields import chips
from builder.web.setup.form import Form
from builder.web.widgets import text


def benchmark_choice(form: Form, offered: Choices) -> None:
    """Any benchmark can be chosen. If one cannot score a contest yet, the outlook says why and where to go."""

    def names() -> list[str]:
        return list(dict.fromkeys(golden["name"] for golden in form["golden"]))

    def listed(wanted: list[str]) -> list[dict[str, object]]:
        kept = [golden for golden in form["golden"] if golden["name"] in wanted]
        return kept + [Golden(name=name).model_dump() for name in wanted if name not in names()]

    options = {name: name for name in (*offered.benchmarks, *names())}
    field = chips(form.labels["golden"], options, names(), "No author or student sees them before the scoring")
    form.bind(field, "golden", listed)
    form.watch(lambda: field.set_value(names()))


def samples_and_tracks(form: Form) -> None:
    def draw() -> None:
        for index in range(len(form["golden"])):
            _row(form, f"golden.{index}")

    form.redrawn(draw, lambda: [golden["name"] for golden in form["golden"]])


def is_adjusted(form: Form) -> bool:
    """Whether any chosen benchmark has a sample, or a track other than the default."""
    return any(golden.get("sample") is not None or golden.get("track", "bare") != "bare" for golden in form["golden"])


def _row(form: Form, path: str) -> None:
    async def load() -> None:
        about.text, tracks = await io_bound(_opened, name)
        track.set_options(list(dict.fromkeys([*tracks, track.value])))

    name, chosen = form[f"{path}.name"], form[f"{path}.track"] or "bare"
    with labelled(box("choice"), name).props("role=group"):
        with box("grow"):
            text("b", name)
            about = hint("")
        with box("cluster top"):
            track = form.bind(ui.select([chosen], label="Track", value=chosen), f"{path}.track")
            form.number(f"{path}.sample", "Questions. Empty for as many as needed")
        ui.timer(0, load, once=True)


def _opened(name: str) -> tuple[str, tuple[str, ...]]:
    """Return the benchmark's description and its tracks."""
    with suppress(TeachbackError):  # the outlook says why it does not open
        return catalog().describe(name), tuple(catalog().open(name).tracks)
    return "", ()
