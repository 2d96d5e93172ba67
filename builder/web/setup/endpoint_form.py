"""Adding, changing and testing a model's endpoint."""

import json
import re
from collections.abc import Awaitable, Callable
from typing import Any, get_args

from nicegui import ui
from nicegui.run import io_bound

from blocks.support.errors import TeachbackError
from blocks.support.files import parse_json
from builder.store import models
from builder.web.live import Region
from builder.web.parts import CHECK_TONES, box, busy, count, dialog, folded, notice
from builder.web.setup.fields import checked, checked_name, in_labels, line, number
from builder.web.widgets import Tone, button, text
from students.policies.hosted.presets import PRESETS, list_prices
from students.policies.hosted.settings import Effort, Endpoint

Message = tuple[str, Tone]

NUMBERS = {
    "input_price": ("Input price", "Dollars per million tokens"),
    "output_price": ("Output price", "Dollars per million tokens"),
    "temperature": ("Temperature", "Empty for the server's own"),
    "max_reply_tokens": ("Longest reply", "In tokens, thinking included"),
    "reply_ceiling": ("Author's ceiling", "Most tokens after a cut-off"),
    "concurrency": ("Requests at once", ""),
    "timeout": ("Time-out", "Seconds for one request"),
    "retries": ("Retries", ""),
}
CALL_FORMATS = {"native": "The server's own", "text": "Plain text"}
_LINES = {
    "base_url": ("Endpoint", "OpenAI-compatible, such as http://localhost:8000/v1"),
    "key_variable": ("Key's variable", "Its name, such as MY_API_KEY. Empty if no key is needed"),
    "model": ("Model", "As the endpoint knows it"),
}
_CHOICES = {
    "reasoning_effort": ("Reasoning effort", {"": "The model's own"} | {e: e for e in get_args(Effort)}),
    "api": ("API", {"chat": "Chat Completions", "responses": "Responses"}),
    "tool_calls": ("Tool calls", CALL_FORMATS),
}
_TEXTS = {
    "extra_body": ("Extra body fields", 'A JSON object, such as {"top_p": 0.9}'),
    "headers": ("Extra headers", "One “Name: value” on each line. They are stored"),
    "header_variables": ("Secret headers", "One “Name: VARIABLE” on each line. Only the variable's name is stored"),
}
_LABELS = {key: entry[0] for key, entry in (_LINES | NUMBERS | _CHOICES | _TEXTS).items()}
_PROVIDERS = {name: preset.label for name, preset in PRESETS.items()} | {"": "Another server"}
_PRICES = ("input_price", "output_price")
_TEST_SECONDS = 60
# The buttons and their outcome stay in view while the form scrolls.
_FOOTER = "position: sticky; bottom: -24px; margin: -8px 0 -24px; padding: 8px 0 16px; background: var(--surface)"


def prices_in_words(input_price: float, output_price: float) -> str:
    prompt, reply = (f"${p:.2f}" if round(p, 2) == p else f"${p:g}" for p in (input_price, output_price))
    return f"{prompt} for a million input tokens, {reply} for output"


def message_region() -> Region[Message]:
    return Region(lambda message: notice(in_labels(message[0], _LABELS), message[1]))


async def try_out(endpoint: Endpoint, outcome: Region[Message]) -> None:
    outcome.show(("Asking it to call a tool…", "neutral"))
    outcome.show(await io_bound(_check, endpoint))


def _check(endpoint: Endpoint) -> Message:
    from builder.engine.preflight import check_endpoint  # openai is slow to import

    once = endpoint.model_copy(update={"retries": 0, "timeout": min(endpoint.timeout, _TEST_SECONDS)})
    check = check_endpoint(once, tools=True)
    return check.message.replace('tool_calls = "text"', f"tool_calls to “{CALL_FORMATS['text']}”"), CHECK_TONES[
        check.status
    ]


def _model_names(endpoint: Endpoint) -> list[str]:
    from students.policies.hosted.model_list import model_names  # openai is slow to import

    return model_names(endpoint)


def _store(old_name: str, name: str, endpoint: Endpoint) -> None:
    if name != old_name and name in models.every():
        raise TeachbackError(f"There is already a model named “{name}”.")
    models.save(name, endpoint)
    if old_name and name != old_name:
        models.remove(old_name)


def _headers(key: str, typed: str) -> dict[str, str]:
    rows = [row.partition(":") for row in typed.splitlines() if row.strip()]
    if not all(colon for _, colon, _ in rows):
        raise TeachbackError(f"{_LABELS[key]} must have a name, a colon and a value on each line.")
    return {name.strip(): value.strip() for name, _, value in rows}


class _Form:
    """The fields of one endpoint. A price left empty follows the price list."""

    def __init__(self, name: str, start: Endpoint, list_models: Callable[[], Awaitable[None]]) -> None:
        self.provider = ui.select(_PROVIDERS, label="Provider", value=start.preset or "", on_change=self._use_preset)
        self.lines = {key: line(label, getattr(start, key) or "", advice) for key, (label, advice) in _LINES.items()}
        with box("cluster"):
            self.lister = button("List the server's models", list_models, icon_name="list")
            self.listed = ui.select([], label="Pick one", with_input=True, on_change=self._use_pick)
            self.listed.style("flex: 1 1 220px; min-width: 0")
            self.listed.visible = False
        self.name, self._given_name = line("Name", name, "As it will appear on leaderboards"), ""
        self._price_note = text("p", "").classes("muted small")
        with folded("Prices and limits"), box("fields"):
            self.numbers = {key: number(label, getattr(start, key), advice) for key, (label, advice) in NUMBERS.items()}
        with folded("Reasoning and requests"):
            with box("fields"):
                self.choices = {
                    key: ui.select(options, label=label, value=getattr(start, key) or "")
                    for key, (label, options) in _CHOICES.items()
                }
            self.texts = {key: self._text(key, getattr(start, key)) for key in _TEXTS}
        for key, listed in zip(_PRICES, self._list_prices() or (0, 0), strict=True):
            if getattr(start, key) == listed:
                self.numbers[key].value = None
        for field in (self.provider, self.lines["base_url"], self.lines["model"], *(self.numbers[k] for k in _PRICES)):
            field.on_value_change(self._show_prices)
        self._show_prices()

    def endpoint(self, **changes: Any) -> Endpoint:
        values: dict[str, Any] = {key: (field.value or "").strip() for key, field in self.lines.items()}
        values |= {key: field.value for key, field in self.numbers.items() if field.value is not None}
        values |= {key: field.value or None for key, field in (self.choices | {"preset": self.provider}).items()}
        values |= {key: _headers(key, self.texts[key].value) for key in ("headers", "header_variables")}
        values["extra_body"] = parse_json(self.texts["extra_body"].value.strip() or "{}", _LABELS["extra_body"])
        return checked(Endpoint, values | changes, _LABELS)

    @staticmethod
    def _text(key: str, stored: dict[str, Any]) -> ui.textarea:
        rows = [json.dumps(stored)] if stored and key == "extra_body" else [f"{k}: {v}" for k, v in stored.items()]
        field = ui.textarea(_LABELS[key], value="\n".join(rows)).props("stack-label autogrow spellcheck=false")
        field.props["hint"] = _TEXTS[key][1]
        return field

    def _use_preset(self) -> None:
        preset = PRESETS.get(self.provider.value)
        self.lines["base_url"].value = preset.base_url if preset else ""
        self.lines["key_variable"].value = (preset and preset.key_variable) or ""
        self.choices["api"].value = preset.api if preset else "chat"
        self.listed.visible = False

    def _use_pick(self) -> None:
        """Take the picked model, and name it too unless the user has typed a name."""
        if model := self.listed.value:
            self.lines["model"].value = model
            if self.name.value in ("", self._given_name):
                self.name.value = self._given_name = re.sub(r"[^\w.+:-]", "-", model.rpartition("/")[2])[:60].strip(
                    ".+:-"
                )

    def _list_prices(self) -> tuple[float, float] | None:
        address, model = (self.lines[key].value.strip() for key in ("base_url", "model"))
        return list_prices(self.provider.value or None, address, model) if model else None

    def _show_prices(self) -> None:
        listed, typed = self._list_prices(), [self.numbers[key].value for key in _PRICES]
        if listed is None and typed == [None, None]:
            self._price_note.text = "No list price is known. With no price, a run caps this model in tokens."
            return
        paid = [theirs if own is None else own for own, theirs in zip(typed, listed or (0, 0), strict=True)]
        source = "List price" if typed == [None, None] else "Your price"
        self._price_note.text = f"{source}: {prices_in_words(*paid)}."


def edit_model(on_saved: Callable[[], Awaitable[None]], old_name: str = "", old: Endpoint | None = None) -> None:
    async def attempt(control: ui.element, act: Callable[[], Awaitable[None]]) -> None:
        try:
            with busy(control):
                await act()
        except TeachbackError as error:
            outcome.show((str(error), "bad"))

    async def list_models() -> None:
        endpoint = form.endpoint(model="the server")
        outcome.show(("Asking for its models…", "neutral"))
        names = await io_bound(_model_names, endpoint)
        form.listed.set_options(names, value=None)
        form.listed.visible = bool(names)
        outcome.show((f"The server lists {count(len(names), 'model')}.", "good" if names else "warn"))

    async def save() -> None:
        endpoint = form.endpoint()
        await io_bound(_store, old_name, checked_name(form.name.value), endpoint)
        await on_saved()
        window.close()

    with dialog("Change the model" if old else "Add a model", "wide") as window:
        start = old or Endpoint.model_construct(base_url="", model="")
        form: _Form = _Form(old_name, start, lambda: attempt(form.lister, list_models))
        with box("stack").style(_FOOTER):
            outcome, actions = message_region(), box("cluster")
        with actions:
            tester = button(
                "Test", lambda: attempt(tester, lambda: try_out(form.endpoint(), outcome)), icon_name="bolt"
            )
            box("grow")
            button("Cancel", window.close)
            saver = button("Save", lambda: attempt(saver, save), primary=True)
