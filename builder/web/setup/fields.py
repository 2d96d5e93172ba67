"""Fields that the forms share."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from nicegui import ui
from pydantic import TypeAdapter, ValidationError

from blocks.support.errors import TeachbackError
from blocks.support.files import Model, plain_words
from builder.authoring.settings import Name
from builder.contest import RESERVED_NAMES
from builder.web.parts import box, hint


def number(label: str, value: float | None, advice: str = "") -> ui.number:
    """A field that takes any number, so that `checked` can say what is wrong with it."""
    field = ui.number(label, value=value).props("step=any stack-label")
    if advice:
        field.props["hint"] = advice
    return field


def line(label: str, value: str | None = "", advice: str = "") -> ui.input:
    field = ui.input(label, value=value or "").props("stack-label spellcheck=false")
    if advice:
        field.props["hint"] = advice
    return field


def option(label: str, advice: str, *, value: bool = False) -> ui.checkbox:
    with box("option"):
        field = ui.checkbox(label, value=value).props("dense")
        hint(advice)
    return field


def chips(label: str, options: Mapping[str, str], chosen: Sequence[str], advice: str = "") -> ui.select:
    """A field in which any number of `options` are chosen."""
    field = ui.select(dict(options), label=label, multiple=True, value=list(chosen)).props("use-chips stack-label")
    if advice:
        field.props["hint"] = advice
    return field


def listed(typed: str | None) -> list[str]:
    """Split what was typed at its commas."""
    return [word.strip() for word in (typed or "").split(",") if word.strip()]


def checked_name(name: str | None) -> str:
    """The name of an author or a model, trimmed. One that is reserved or malformed is refused."""
    name = (name or "").strip()
    if name in RESERVED_NAMES:
        raise TeachbackError(f"The name “{name}” is reserved. Choose another.")
    try:
        return TypeAdapter(Name).validate_python(name)
    except ValidationError:
        raise TeachbackError(
            "A name has 1 to 60 letters, digits, spaces or . + : - and starts and ends with a letter or a digit."
        ) from None


def checked(model: type[Model], values: Mapping[str, Any], labels: Mapping[str, str]) -> Model:
    """The form's values as a `model`, or a `TeachbackError` that names each faulty field by its label.

    `labels` is keyed by a field's name (`"repairs"`) or its dotted path (`"cap.cost"`), without positions in lists.
    """
    try:
        return model.model_validate(dict(values))
    except ValidationError as error:
        # A list whose entries were refused is also "too short", which would only mislead.
        faults = [f for f in error.errors() if f["type"] != "too_short" or len(f["input"]) == f["ctx"]["actual_length"]]
        raise TeachbackError(" ".join(dict.fromkeys(_sentence(fault, labels) for fault in faults[:5]))) from error


def in_labels(message: str, labels: Mapping[str, str]) -> str:
    """The message with a label in place of each setting's name, such as `key_variable`."""
    return re.sub(r"\b[a-z]+(_[a-z]+)+\b", lambda m: f"“{labels[m[0]]}”" if m[0] in labels else m[0], message)


def _sentence(fault: Mapping[str, Any], labels: Mapping[str, str]) -> str:
    path = [part for part in fault["loc"] if isinstance(part, str)]
    # The most exact label wins: of the whole path, then of its tails, then of the tables that hold the field.
    keys = (".".join(path[start:end]) for end in range(len(path), 0, -1) for start in range(end))
    label = next(
        (labels[key] for key in keys if key in labels), path[-1].replace("_", " ").capitalize() if path else ""
    )
    message = in_labels(plain_words(fault), labels)
    if fault["type"] == "missing" or (label and fault["input"] in ("", None)):
        message = "must be filled in"
    if label and (verb := re.match(r"it |(?=must|cannot|seems)", message)):
        text = f"{label} {message[verb.end() :]}"
    else:
        text = f"{label}: {message}" if label else message
    return text[0].upper() + text[1:] + "." * (not text.endswith((".", "?")))
