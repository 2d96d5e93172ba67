"""The golden benchmarks: those in use, those that can be installed, and those being drafted."""

from nicegui import ui
from nicegui.run import io_bound

from builder.curation import drafts
from builder.curation.summary import Summary, summarise
from builder.engine.benchmarks import catalog
from builder.web.frame import reporting_errors
from builder.web.golden import uploads
from builder.web.golden.from_files import install_from_files
from builder.web.golden.shell import approval_badge, ask_to_remove
from builder.web.live import PATIENCE
from builder.web.parts import box, busy, count, hint, labelled, notice, styled_frame
from builder.web.widgets import badge, button, heading, link_button, text
from golden.catalog.origins import DOWNLOADED, GENERATED
from golden.catalog.registry import DESCRIPTIONS


@ui.page("/golden", response_timeout=PATIENCE)
async def benchmarks_page() -> None:
    with styled_frame("Benchmarks", "/golden"):
        every, importing = await io_bound(lambda: ([summarise(name) for name in catalog().names()], drafts.names()))
        total = count(sum(summary.verified for summary in every), "verified item")
        with heading("Benchmarks", f"{total}. No author or student sees them before the scoring."):
            button("Add your own", uploads.add_own, icon_name="add")
            button("Import a paper", uploads.import_paper, icon_name="description", primary=True)
        own = [summary for summary in every if summary.name not in DESCRIPTIONS]
        if own or importing:
            with _shelf("Yours"):
                for name in importing:
                    _import_row(name)
                for summary in own:
                    _row(summary)
        for title, built_in in (("Built in", True), ("From elsewhere", False)):
            with _shelf(title):
                for summary in every:
                    if summary.name in DESCRIPTIONS and (summary.name in GENERATED) == built_in:
                        _row(summary)


def _shelf(title: str) -> ui.element:
    with box("stack", "section"):
        text("h2", title)
        return box("card shelf")


def _row(summary: Summary) -> None:
    async def install() -> None:
        with reporting_errors(), busy(installer):
            await io_bound(catalog().add, summary.name)
            ui.navigate.reload()

    usable, address = summary.installed and not summary.problem, f"/golden/{summary.name}"
    with labelled(box("shelf-row"), summary.name).props("role=group"):
        with box("panel-head"):
            with box("cluster"):
                (ui.link(summary.name, address) if usable else text("span", summary.name)).classes("name")
                approval_badge(summary.approval)
                if summary.private:
                    badge("Private draw", "accent")
                if summary.model_labelled:
                    badge(f"{summary.model_labelled} model-labelled")
            hint(summary.about.removesuffix(" Built in."))
            if summary.problem:
                notice(summary.problem, "bad")
        with box("amount"):
            if usable:
                text("b", f"{summary.verified:,}")
                hint("verified" if summary.verified == summary.items else f"verified of {summary.items:,}")
        with box("cluster end"):
            if usable:
                link_button("Details", address)
                link_button("Review", f"{address}/review", primary=summary.approval in ("awaited", "void"))
            elif summary.problem:
                button("Remove", lambda: ask_to_remove(summary.name, catalog().remove))
            else:
                if summary.name in DOWNLOADED:
                    button("From files", lambda: install_from_files(summary.name))
                installer = button("Install", install, icon_name="download")


def _import_row(name: str) -> None:
    with labelled(box("shelf-row"), name).props("role=group"):
        with box("cluster"):
            text("span", name).classes("name")
            badge("Being drafted", "accent")
        box("amount")
        with box("cluster end"):
            link_button("Continue", f"/golden/{name}/import")
