"""Calibrations so far, starting one, and one calibration's results."""

from typing import NamedTuple

from nicegui import ui
from nicegui.run import io_bound

from blocks.settings import train_settings
from builder.calibration import creation
from builder.calibration.settings import Calibration
from builder.engine import lifecycle
from builder.engine.children import contests_of, seconds_left_in
from builder.engine.progress import duration
from builder.engine.stages import is_done, of_kind
from builder.store import runs
from builder.store.keys import StageKind
from builder.store.tables import Run, Stage
from builder.web.live import PATIENCE, Keyed, Region, keep_fresh
from builder.web.parts import box, count, escaped_html, facts, hint, panel, styled_frame
from builder.web.runs.kinds import KINDS, address_of
from builder.web.runs.listing import Listed, listed_in, run_row
from builder.web.runs.masthead import Masthead
from builder.web.runs.state import status_of
from builder.web.setup.fields import option
from builder.web.setup.labels import METHODS, flattened, in_words, label_of
from builder.web.setup.launch import Outlook, aside, launcher, walkthrough
from builder.web.setup.value import USUAL
from builder.web.widgets import heading, text

SECTION = "/calibration"
STEPS = (
    "A recorded environment is copied, and a known flaw is planted in each copy: in its tasks, or in its reward alone.",
    "Students train on every copy and are scored on a golden benchmark, as in any contest.",
    "You get how often the order is right, how often equals are told apart, and what more seeds would buy.",
)


class _Choice(NamedTuple):
    full: bool
    like: str | None


class _Progress(NamedTuple):
    """How far the contest between one environment's copies has got."""

    subject: str
    contest: str | None  # None until it has begun
    students: int
    scored: int
    finished: int  # of its stages
    planned: int


@ui.page(SECTION, response_timeout=PATIENCE)
async def calibrations_page(like: str = "") -> None:
    async def refresh() -> None:
        rows.show(await io_bound(listed_in, SECTION))

    with styled_frame("Calibration", SECTION):
        contests = {"": "The defaults", **await io_bound(_finished_contests)}
        heading("Calibration", "Can these settings tell a good environment from a bad one? Plant flaws and find out.")
        with box("with-aside"):
            with box("stack"):
                rows: Keyed[Listed] = Keyed(lambda listed: run_row(listed[0])).classes("card run-list")
                with walkthrough(STEPS):
                    whose = ui.select(contests, label="Settings to calibrate", value=like if like in contests else "")
                    full = option("The full calibration", "Four environments in place of one. It takes much longer.")
            with aside():
                launcher("Start the calibration", lambda: _Choice(full.value, whose.value or None), _outlook, _start)
        await keep_fresh(refresh)


@ui.page(SECTION + "/{run_id}", response_timeout=PATIENCE)
async def calibration_page(run_id: str) -> None:
    async def refresh() -> None:
        run, status, progress, left = await io_bound(_read, run_id)
        masthead.show(run, status, awaits_reply=False, spends=False, time_left=duration(left) if left else "")
        if [(status, progress)] != reported:
            reported[:] = [(status, progress)]
            contests.show(progress)
            ladder.show(await io_bound(_markup, run_id))

    reported: list[object] = []
    with styled_frame("Calibration", SECTION):
        first = await io_bound(runs.get, run_id)
        tested = await io_bound(_tested, Calibration.of(first))
        masthead = Masthead(first, {address_of(first): "Overview"}, address_of(first))
        with box("stack"):
            ladder: Region[str] = Region(lambda markup: escaped_html(markup).classes("stack"))
            with box("halves"):
                with panel("Contests", "Each environment's copies meet in a contest, with curves and transcripts."):
                    contests = Region(_draw_contests).classes("stack")
                with panel("Settings under test", "All others are the defaults."):
                    facts(tested)
        await keep_fresh(refresh)


def _finished_contests() -> dict[str, str]:
    whole = {run.id: run for run in runs.every()}
    return {
        run.id: f"Those of {run.name} ({run.id})"
        for run in whole.values()
        if KINDS[run.kind].comparable and run.status == "done" and not run.settings.get("draft_only")
        if KINDS[whole.get(run.parent or "", run).kind].section != SECTION
    }


def _planned(choice: _Choice) -> Calibration:
    planned = creation.ladder(full=choice.full, like=choice.like)
    whose = f"{runs.get(choice.like).name}'s settings" if choice.like else "the defaults"
    return planned.model_copy(update={"name": f"{planned.name} of {whose}"})


def _tested(calibration: Calibration) -> dict[str, str]:
    """Return the student, the method, and every other setting that is not a contest's default, by label."""
    train, usual = [train_settings(subject.open_project()) for subject in calibration.subjects], dict(flattened(USUAL))
    own = {path: value for path, value in flattened(calibration.training) if value != usual.get(path)}
    own["seeds"] = len(own["seeds"])
    own["student"] = own.get("student") or sorted({one.student for one in train})
    own["method"] = sorted({METHODS.get(method := own.get("method") or one.method, method) for one in train})
    return {label_of(path): in_words(value) for path, value in own.items()}


def _outlook(choice: _Choice) -> Outlook:
    planned = _planned(choice)
    copies = sum(len(subject.rungs) for subject in planned.subjects)
    size = {
        "Environments": ", ".join(subject.name for subject in planned.subjects),
        "Training": f"{count(copies * len(planned.training['seeds']), 'student')}, on {copies} copies",
    }
    return Outlook(size | _tested(planned))


def _start(choice: _Choice) -> str:
    lifecycle.launch((run := creation.create(_planned(choice))).id)
    return address_of(run)


def _read(run_id: str) -> tuple[Run, str, list[_Progress], float | None]:
    """Return the run, its status, each contest's progress, and the seconds left."""
    run, begun = runs.get(run_id), contests_of(run_id)
    status, calibration, progress, every = status_of(run), Calibration.of(run), [], list[Stage]()
    for subject in calibration.subjects:
        stages = runs.stages(begun[subject.name]) if subject.name in begun else []
        students = len(subject.rungs) * len((calibration.training | subject.training)["seeds"])
        scored = sum(is_done(stage) and stage.key.lane.seed is not None for stage in of_kind(stages, StageKind.GOLDEN))
        finished = sum(stage.finished for stage in stages)
        progress.append(_Progress(subject.name, begun.get(subject.name), students, scored, finished, len(stages)))
        every += stages
    return run, status, progress, seconds_left_in(run, every) if status == "running" else None


def _markup(run_id: str) -> str:
    from builder.calibration.report import report  # SciPy is slow to import
    from builder.reports import html

    return html.results(report(run_id))


def _draw_contests(progress: list[_Progress]) -> None:
    for one in progress:
        with box("grow"):
            ui.link(one.subject, f"/runs/{one.contest}") if one.contest else text("span", one.subject)
            stages = f"{one.finished:,} of the {count(one.planned, 'stage')} planned so far have finished."
            hint(f"{one.scored} of {count(one.students, 'student')} scored. {stages if one.contest else 'Not begun.'}")
