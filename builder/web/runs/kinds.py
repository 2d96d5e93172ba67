"""What the app knows of each kind of run. Nothing else in the app branches on a run's kind."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from builder.store import runs
from builder.store.tables import Run
from builder.study.creation import contests_by_project


class Download(NamedTuple):
    label: str
    suffix: str
    media_type: str


@dataclass(frozen=True)
class Kind:
    section: str  # the address of its entry in the navigation
    page: str  # a run's own page is this address and its id
    icon: str
    noun: str
    about: Callable[[Run], str]  # one line for a list of runs
    downloads: Mapping[str, Download]  # by format
    comparable: bool = False  # whether Compare takes it
    first_contest: Callable[[Run], Run] | None = None  # the contest whose authors wrote, if it can be run again


def _names(run: Run, key: str) -> str:
    return ", ".join(one["name"] for one in run.settings.get(key, ()))


def _about_contest(run: Run) -> str:
    authors = _names(run, "authors")
    return f"Draft by {authors}" if run.settings.get("draft_only") else f"{authors} on {_names(run, 'golden')}"


_REPORTS = {
    "html": Download("Report (HTML)", "html", "text/html"),
    "csv": Download("Scores (CSV)", "csv", "text/csv"),
    "json": Download("Everything (JSON)", "json", "application/json"),
}
_EPISODES = {
    "episodes": Download("Episodes (JSON Lines)", "jsonl", "application/jsonl"),
    "chat": Download("Chats, for training (JSON Lines)", "chat.jsonl", "application/jsonl"),
}
_GOLDEN_CHATS = Download("Golden chats, not for training (JSON Lines)", "do-not-train.jsonl", "application/jsonl")

KINDS = {
    "contest": Kind(
        section="/runs",
        page="/runs",
        icon="emoji_events",
        noun="run",
        about=_about_contest,
        downloads=_REPORTS | _EPISODES | {"golden-chat": _GOLDEN_CHATS},
        comparable=True,
        first_contest=lambda run: run,
    ),
    "study": Kind(
        section="/runs",
        page="/studies",
        icon="show_chart",
        noun="study",
        about=lambda run: f"Study: {_about_contest(run)}",
        downloads=_REPORTS | {"svg": Download("Plot (SVG)", "svg", "image/svg+xml")},
        first_contest=lambda run: contests_by_project(run.id)[0][0],
    ),
    "duel": Kind(
        section="/duels",
        page="/duels",
        icon="sports_kabaddi",
        noun="duel",
        about=lambda run: f"Duel: {_names(run, 'authors')}",
        downloads=_REPORTS | _EPISODES | {"plays": Download("Plays (JSON Lines)", "plays.jsonl", "application/jsonl")},
    ),
    "calibration": Kind(
        section="/calibration",
        page="/calibration",
        icon="straighten",
        noun="calibration",
        about=lambda run: f"Flaws in {_names(run, 'subjects')}",
        downloads=_REPORTS,
    ),
}


def address_of(run: Run) -> str:
    return f"{KINDS[run.kind].page}/{run.id}"


def in_section(section: str) -> list[Run]:
    """Return the runs that belong under this entry of the navigation, newest first."""
    return [run for run in runs.every() if KINDS[run.kind].section == section]
