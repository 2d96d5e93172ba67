"""One benchmark: what verification kept, what scripted policies score, and where it came from."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import urlencode

from nicegui import ui
from nicegui.run import io_bound

from builder.curation.importing import restore_project, saved_project
from builder.curation.summary import Summary, report, summarise
from builder.engine.benchmarks import catalog
from builder.web.frame import reporting_errors
from builder.web.golden import evidence
from builder.web.golden.shell import approval_badge, ask_to_remove
from builder.web.live import PATIENCE
from builder.web.parts import box, busy, confirm, facts, folded, hint, labelled, notice, panel, styled_frame
from builder.web.widgets import button, heading, link_button, text
from golden.catalog.origins import Origin
from golden.catalog.verification import reference_scores

REASONS_SHOWN = 200  # at first, and with each request for more
_QUESTION_SHOWN = 300  # characters


@ui.page("/golden/{name}", response_timeout=PATIENCE)
async def benchmark_page(name: str) -> None:
    async def verify() -> None:
        with reporting_errors(), busy(verifier):
            await io_bound(lambda: catalog().standing(name, again=True))
            ui.navigate.reload()

    with styled_frame(name, "/golden"):
        found, summary, origin = await io_bound(_read, name)
        unapproved = summary.approval in ("awaited", "void")
        with heading(name, summary.about):
            verifier = button("Verify again", verify, icon_name="refresh")
            if origin.redrawable:
                button("Redraw", lambda: _ask_to_redraw(name), icon_name="shuffle")
            if origin.kind != "generated":
                button("Remove", lambda: ask_to_remove(name, catalog().remove))
            link_button("Review", f"/golden/{name}/review", icon_name="rate_review", primary=unapproved)
            if not unapproved:
                chosen = urlencode({"golden": name} | ({"project": origin.project_id} if origin.project_id else {}))
                link_button("Run a contest", f"/runs/new?{chosen}", icon_name="play_arrow", primary=True)
        if unapproved:
            notice("It cannot score a contest until a person has reviewed and approved this version.", "warn")
        with box("with-aside"):
            with box("stack"):
                _verification(found)
                if origin.rules:
                    with panel("Rules and their passages", "Code found each passage in the paper."):
                        evidence.passages(origin.rules)
            with box("stack"):
                _aside(found, summary, origin)


def _read(name: str) -> tuple[dict[str, Any], Summary, Origin]:
    found, origin = report(catalog().standing(name)), catalog().origin(name)
    assert origin is not None
    return found, summarise(name), origin.model_copy(update={"project_id": saved_project(origin)})


def _verification(found: dict[str, Any]) -> None:
    with panel("Verification", "Every item was replayed through the real grader."):
        with box("figures funnel", "table"):
            _header("Check", "Share left", "Excluded", "Left")
            with ui.element("tbody"):
                for step in [{"check": "All items", "excluded": "", "left": found["items"]}, *found["funnel"]]:
                    with ui.element("tr"):
                        text("td", step["check"])
                        with ui.element("td"):
                            box("left", "span").style(f"width: {step['left'] / found['items']:.1%}")
                        text("td", str(step["excluded"])).classes("number")
                        text("td", str(step["left"])).classes("number")
        for note in found["notes"]:
            hint(note)
        if found["excluded"]:
            with folded("Why items are excluded"):
                _excluded(found["name"], found["excluded"])
    if found["published"]:
        with panel("Beside the published funnel", "The Benchception team's counts. Their list was not published."):
            rows = [(row["heading"].capitalize(), row["published"], row["here"]) for row in found["published"]]
            _table(("Questions", "Published", "Here"), rows)


def _excluded(name: str, items: Sequence[dict[str, Any]]) -> None:
    """List each excluded question with its reason. A long list grows on request, so that the page stays quick."""

    def extend() -> None:
        with listing:
            for item in items[len(listing.default_slot.children) :][:REASONS_SHOWN]:
                with box("", "li"):
                    ui.link(f"Item {item['id']}", f"/golden/{name}/review?{urlencode({'item': item['id']})}")
                    text("p", item["question"][:_QUESTION_SHOWN] + "…" * (len(item["question"]) > _QUESTION_SHOWN))
                    hint(item["reason"])
        tally.text = f"{(shown := len(listing.default_slot.children)):,} of {len(items):,} are shown."
        more.visible = shown < len(items)

    listing = labelled(box("excluded-items", "ul"), "Excluded items")
    with box("cluster") as more:
        button("Show more", extend)
        tally = text("span", "").classes("muted small")
    extend()


def _aside(found: dict[str, Any], summary: Summary, origin: Origin) -> None:
    with panel("This version"):
        known = {"Version": found["version"], "Verified": f"{found['verified']:,} of {found['items']:,}"}
        known |= {"Draw": "Private" if summary.private else "Default"} if origin.redrawable else {}
        facts(known | ({"Written by": origin.writer} if origin.writer else {}))
        if summary.approval != "not needed":
            with box("cluster"):
                approval_badge(summary.approval)
        if origin.project_id:
            with box("cluster"):
                link_button("Open its project", f"/projects/{origin.project_id}")
        elif origin.drafted:
            hint("Its project is not in the app. A copy was kept with the benchmark.")
            with box("cluster"):
                button("Restore its project", lambda: _restore(summary.name))
    with panel("What a score is worth"):
        _worth(summary)
    for title, remarks in (("Where it departs from the paper", origin.departures), ("Inspection", origin.warnings)):
        if remarks:
            with panel(title), box("caveats small", "ul"):
                for remark in remarks:
                    text("li", remark)


async def _restore(name: str) -> None:
    with reporting_errors():
        await io_bound(restore_project, name)
        ui.navigate.reload()


def _worth(summary: Summary) -> None:
    """Playing every reference takes seconds, so the page does not wait for it."""

    async def fill() -> None:
        with reporting_errors():
            scores = await io_bound(_reference_scores, summary.name, summary.version)
            with place.clear():
                _table(("Scripted policy", "Score"), [(name, f"{score:.0%}") for name, score in scores.items()])

    with box("stack") as place:
        hint("Playing the scripted policies…")
    ui.timer(0, fill, once=True)


@lru_cache(maxsize=64)
def _reference_scores(name: str, _version: str) -> dict[str, float]:
    return reference_scores(catalog().open(name))


def _header(*columns: str) -> None:
    with ui.element("thead"), ui.element("tr"):
        for place, column in enumerate(columns):
            text("th", column).classes("number" if place else "")


def _table(columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    with box("figures", "table"):
        _header(*columns)
        with ui.element("tbody"):
            for row in rows:
                with ui.element("tr"):
                    for place, cell in enumerate(row):
                        text("td", str(cell)).classes("number" if place else "")


def _ask_to_redraw(name: str) -> None:
    async def redraw() -> None:
        await io_bound(catalog().redraw, name)
        ui.navigate.reload()

    consequence = (
        "Its items are drawn again from a private seed. That makes a new version: earlier scores cannot be "
        "compared with it, unfinished runs cannot go on, and its reviews become void."
    )
    confirm("Redraw", name, consequence, redraw)
