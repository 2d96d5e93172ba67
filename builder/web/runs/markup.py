"""The parts that a large contest has by the thousand. As NiceGUI elements they would take seconds to draw."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from nicegui import ui

from builder.web.parts import escaped_html


def draw(macro: str, *arguments: Any) -> ui.element:
    """One element for a macro of `templates/many.jinja`, which escapes every value."""
    return escaped_html(str(getattr(_macros(), macro)(*arguments)))


@cache
def _macros() -> Any:
    loader = PackageLoader("builder.web.runs")
    jinja = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return jinja.get_template("many.jinja").module
