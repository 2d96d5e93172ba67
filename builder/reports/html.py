"""Drawing a document as HTML, for the app, a notebook and the file that stands alone. Every value is escaped."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from builder.reports import page, plots
from builder.reports.document import Document, Plot, Presentable
from builder.reports.figures import points
from builder.reports.model import Row


def results(of: Presentable) -> str:
    """Draw results of any kind as cards, for a page that has `results.css`."""
    return cards(of.document())


def cards(document: Document) -> str:
    return str(_macros().cards(document)).strip()


def standings(rows: Sequence[Row]) -> str:
    """Draw the chart of every player of one run on one benchmark."""
    return str(_macros().table(page.players(rows)))


def embedded(document: Document) -> str:
    """Draw the document with styles that reach nothing outside it."""
    return str(_macros().embedded(document))


def standalone(document: Document) -> str:
    """Draw one file that needs no server, script or network."""
    return str(_macros().standalone(document))


def svg(panels: Sequence[Plot]) -> str:
    """Draw plots as one image, which reads on a light or a dark page."""
    return str(_macros().svg(plots.arranged(panels), "#737b85")).strip()


@cache
def _macros() -> Any:
    jinja = Environment(
        loader=PackageLoader("builder.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.globals["arranged"] = plots.arranged
    jinja.filters |= {
        "place": lambda share: f"{100 * share:.1f}%",
        "points": points,
        "kind": lambda v: type(v).__name__,
    }
    return jinja.get_template("document.jinja").module
