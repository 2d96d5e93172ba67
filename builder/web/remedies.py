"""How the app words an error's remedy: as one of the form's fields, or as a link to the page that does the job."""

from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import quote

from blocks.support.errors import RunCommand, SetOption, TeachbackError

FIELDS = {"max_cost": "Cost cap", "max_tokens": "Token cap"}  # labels, by the name of the option that they set


class Link(NamedTuple):
    label: str
    address: str


class Trouble(NamedTuple):
    """An error as a page shows it."""

    message: str
    link: Link | None = None


def worded(error: TeachbackError, fields: Mapping[str, str] = FIELDS) -> Trouble:
    """Return the error's cause with its remedy. A remedy that the app has no field or page for is left out."""
    match error.remedy:
        case SetOption(name) if name in fields:
            return Trouble(f"{error} See “{fields[name]}”.")
        case RunCommand(words):
            return Trouble(str(error), _page_for(words.split()))
    return Trouble(str(error))


def _page_for(command: list[str]) -> Link | None:
    match command:
        case ["golden", "review", name, *_]:
            return Link(f"Review {name}", f"/golden/{quote(name, safe='')}/review")
        case ["golden", *_]:
            return Link("Open Benchmarks", "/golden")
        case ["runs", *_]:
            return Link("Open Runs", "/runs")
    return None
