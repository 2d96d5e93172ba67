"""The one model of a report: sections of sentences, tables and plots. The terminal, HTML and CSV are drawn from it."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

Tone = Literal["", "plain", "accent", "good", "warn", "bad"]
Sheet = Sequence[Sequence[object]]  # for CSV: a row of column names, then rows of values as they are


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""  # shown smaller, such as an interval
    tone: Tone = ""  # with one, the text is a badge
    heat: float | None = None  # from -1 to 1, which shades the cell


@dataclass(frozen=True)
class Track:
    """A cell that is a chart. Its places run from 0 to 1, and the other cells of its row have its figures."""

    label: str  # what a screen reader says
    bar: tuple[float, float]
    dots: Sequence[float] = ()
    whisker: tuple[float, float] | None = None
    tone: Tone = "accent"


@dataclass(frozen=True)
class Axis:
    """The heading of a column of tracks."""

    label: str
    ticks: Sequence[str] = ("0%", "25%", "50%", "75%", "100%")
    lines: Sequence[tuple[str, float]] = ()  # up to two names, each with the place at which it crosses every track


@dataclass(frozen=True)
class Table:
    """Each row's first cell names it."""

    columns: Sequence[str | Axis]
    rows: Sequence[Sequence[str | Cell | Track]]
    title: str = ""


@dataclass(frozen=True)
class Sentence:
    text: str
    style: Literal["", "answer", "conclusion", "muted", "verbatim"] = ""


@dataclass(frozen=True)
class Item:
    text: str
    subject: str = ""
    badge: Cell | None = None
    example: str = ""


@dataclass(frozen=True)
class Items:
    items: Sequence[Item]
    title: str = ""


@dataclass(frozen=True)
class Command:
    """What to type next. Only the terminal shows it, since the app has buttons."""

    purpose: str
    words: str  # what follows `teachback`


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[tuple[float, float, tuple[float, float]]]  # each has its place across, its gain and its interval
    colour: int | None  # its number among the report's series, or None for a control


@dataclass(frozen=True)
class Plot:
    """Gains against another quantity. The terminal leaves it out, so a table must have its figures too."""

    label: str  # what a screen reader says
    titles: Sequence[str]
    across: str  # the name of the quantity
    series: Sequence[Series]
    joined: bool = False  # whether each series is a line from the origin
    spans: Sequence[float] = ()  # gains that its scale must take in, so that several plots can share one


Part = Sentence | Table | Items | Command | Plot


@dataclass(frozen=True)
class Section:
    title: str  # empty for one that needs no heading
    parts: Sequence[Part]
    lead: str = ""  # a line beside the title
    label: str = ""  # its name for a screen reader, if that is not its title
    folded: bool = False  # evidence, which a reader opens when they want it

    @property
    def shown(self) -> list[Part]:
        """The parts, less those that have nothing in them."""
        return [part for part in self.parts if all(getattr(part, name, True) for name in ("rows", "items", "text"))]


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    sections: Sequence[Section]


class Presentable(BaseModel):
    """Results of any kind. Their fields are their JSON."""

    @abstractmethod
    def document(self) -> Document: ...

    @abstractmethod
    def sheet(self) -> Sheet: ...

    def _repr_html_(self) -> str:
        """Show the results in a notebook."""
        from builder.reports.html import embedded  # which imports this module

        return embedded(self.document())
