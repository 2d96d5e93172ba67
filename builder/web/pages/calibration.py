"""Calibrations so far, starting one, and one calibration's ladder."""

from typing import NamedTuple

from fastapi import Response
from nicegui import app, ui
from nicegui.run import io_bound

from blocks.settings import train_settings
from builder.calibration import creation
from builder.calibration.settings import KIND, Calibration
from builder.engine import lifecycle
from builder.engine.children import contests_of
from builder.engine.progress import duration, seconds_left
from builder.store import runs
from builder.store.tables import Run, Stage
from builder.web.live import PATIENCE, Keyed, Region, keep_fresh
from builder.web.pages.runs import Listed, run_row
from builder.web.parts import box, count, escaped_html, facts, hint, panel, styled_frame
from builder.web.runs import downloads
from builder.web.runs.masthead import Masthead
from builder.web.runs.state import status_of
from builder.web.setup.fields import option
from builder.web.setup.launch import launch_panel, walkthrough
from builder.web.widgets import heading

SECTION = "/calibration"
DOWNLOADS = {"json": downloads.SHARED["json"]}
STEPS = (
    "A recorded environment is copied, and a known flaw is planted in each copy: in its tasks, or in its reward alone.",
    "Students train on every copy and are scored on a golden benchmark, as in any contest.",
    "You get how often the order is right, how often equals are told apart, and what more seeds would buy.",
)


class _Choice(NamedTuple):
    full: bool
    like: str | None


@ui.page(SECTION, response_timeout=PATIENCE)
async def calibrations_page() -> None:
    async def refresh() -> None:
        listed = await io_bound(lambda: {run.id: (run, status_of(run)) for run in runs.every() if run.kind == KIND})
        rows.set_visibility(bool(listed))
        rows.show(listed)

    with styled_frame("Calibration", SECTION):
        contests = await io_bound(_finished_contests)
        heading("Calibration", "Can these settings tell a good environment from a bad one? Plant flaws and find out.")
        with box("with-aside"):
            with box("stack"):
                rows: Keyed[Listed] = Keyed(lambda listed: run_row(listed[0])).classes("card run-list")
                with walkthrough(STEPS):
                    like = ui.select({"": "The defaults", **contests}, label="Settings to calibrate", value="")
                    full = option("The full ladder", "Four environments in place of one. It takes much longer.")
                    hint("For an environment of your own, run: teachback calibrate ENV.py")
            launch_panel(
                "Start the calibration", lambda: _Choice(bool(full.value), like.value or None), _outlook, facts, _start
            )
        await keep_fresh(refresh)


@ui.page(SECTION + "/{run_id}", response_timeout=PATIENCE)
async def calibration_page(run_id: str) -> None:
    async def refresh() -> None:
        run, status, stages = await io_bound(_read, run_id)
        left = seconds_left([s for own in stages.values() for s in own]) if status == "running" else None
        masthead.show(run, status, awaits_reply=False, spends=False, time_left=duration(left) if left else "")
        counts = {key: (sum(stage.finished for stage in own), len(own)) for key, own in stages.items()}
        if [(status, counts)] != reported:
            reported[:] = [(status, counts)]
            contests.show(counts)
            ladder.show(await io_bound(_markup, run_id))

    reported: list[object] = []
    with styled_frame("Calibration", SECTION):
        first = await io_bound(runs.get, run_id)
        Calibration.of(first)
        masthead = Masthead(first, DOWNLOADS, {f"{SECTION}/{run_id}": "Ladder"}, f"{SECTION}/{run_id}")
        with box("stack"):
            ladder: Region[str] = Region(lambda markup: escaped_html(markup).classes("stack"))
            with panel(
                "Contests", "Each environment's copies meet in a contest, which has the curves and transcripts."
            ):
                contests = Region(_draw_contests).classes("stack")
        await keep_fresh(refresh)


@app.get(SECTION + "/{run_id}/download/{form}")
def download(run_id: str, form: str) -> Response:
    return downloads.run_file(run_id, form, DOWNLOADS, lambda run_id: Calibration.of(runs.get(run_id)))


def _finished_contests() -> dict[str, str]:
    own = (run for run in runs.every() if run.kind == "contest" and runs.whole(run.id).kind != KIND)
    return {run.id: f"Those of {run.name} ({run.id})" for run in own if run.status == "done"}


def _outlook(choice: _Choice) -> dict[str, str]:
    planned = creation.ladder(full=choice.full, like=choice.like)
    copies = sum(len(subject.rungs) for subject in planned.subjects)
    students = {train_settings(subject.open_project()).student for subject in planned.subjects}
    return {
        "Environments": ", ".join(subject.name for subject in planned.subjects),
        "Student": planned.training.get("student") or ", ".join(sorted(students)),
        "Training": f"{count(copies * len(planned.training['seeds']), 'student')}, on {copies} copies",
    }


def _start(choice: _Choice) -> str:
    run = creation.create(creation.ladder(full=choice.full, like=choice.like))
    lifecycle.launch(run.id)
    return f"{SECTION}/{run.id}"


def _read(run_id: str) -> tuple[Run, str, dict[tuple[str, str], list[Stage]]]:
    """The run, its status, and its contests' stages by subject and id."""
    run = runs.get(run_id)
    return run, status_of(run), {contest: runs.stages(contest[1]) for contest in contests_of(run_id).items()}


def _markup(run_id: str) -> str:
    from builder.calibration.report import report  # SciPy is slow to import
    from builder.reports import html

    return html.results(report(run_id))


def _draw_contests(counts: dict[tuple[str, str], tuple[int, int]]) -> None:
    if not counts:
        hint("None has begun yet.")
    for (subject, contest_id), (finished, planned) in counts.items():
        with box("cluster"):
            ui.link(subject, f"/runs/{contest_id}")
            hint(f"{finished} of {count(planned, 'stage')} finished")
