"""Sending an author's environments into a contest."""

from urllib.parse import urlencode

from nicegui import ui

from builder.duel.record import Record
from builder.duel.training import contests
from builder.web.parts import box, count, hint, labelled, panel
from builder.web.runs.state import status_badge, status_of
from builder.web.widgets import link_button, text

Candidate = tuple[str, int, tuple[str, str] | None]  # an author, its environments, its newest contest and that's status


def candidates(record: Record) -> list[Candidate]:
    sent = {run.settings["authors"][0]["name"]: (run.id, status_of(run)) for run in contests(record.run.id)[::-1]}
    written = [version.entry.author for version in record.scored.values()]
    return [(author, written.count(author), sent.get(author)) for author in dict.fromkeys(written)]


def draw_candidates(run_id: str, found: list[Candidate]) -> None:
    lead = "A student trains on each, with no hints. Its own hint lift is then plotted against its gain."
    if found:
        with panel("Train on an author's environments", lead), box("candidates"):
            for author, environments, contest in found:
                with box("cluster"):
                    with box("grow"):
                        text("b", author)
                        hint(count(environments, "environment"))
                    if contest:
                        ui.link(f"Contest {contest[0]}", f"/runs/{contest[0]}")
                        status_badge(contest[1])
                    form = f"/runs/new?{urlencode({'duel': run_id, 'author': author})}"
                    labelled(link_button("Send to a contest", form, icon_name="school"), f"Send to a contest: {author}")
