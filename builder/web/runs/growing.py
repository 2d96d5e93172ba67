"""What can follow a finished contest: growing it, or settling a verdict that it left open."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from nicegui.run import io_bound

from blocks.project import loads
from builder.contest.growth import Growth, grow, grown_contest
from builder.contest.stored import StoredContest
from builder.contest.subject import Subject
from builder.engine import lifecycle
from builder.store import runs
from builder.web.frame import reporting_errors
from builder.web.parts import box, dialog, hint, panel
from builder.web.runs.kinds import address_of
from builder.web.runs.state import State
from builder.web.setup.authors import authors
from builder.web.setup.benchmarks import benchmark_choice, samples_and_tracks
from builder.web.setup.choices import choices
from builder.web.setup.fields import checked
from builder.web.setup.form import Form
from builder.web.setup.labels import LABELS
from builder.web.setup.launch import Outlook, launcher
from builder.web.setup.outlook import outlook_of
from builder.web.widgets import button, link_button, text

if TYPE_CHECKING:
    from builder.reports.model import Advice  # which imports SciPy

COUNTS = {"seeds": "More seeds", "environments": "More environments", "questions": "More questions"}
_LABELS = LABELS | COUNTS | {"golden": "More benchmarks"}


def draw_next_steps(state: State, advice: "Sequence[Advice]", calibrated: bool) -> None:
    with panel("What next", "Growing makes a new run that keeps all of this one's work, and pays only for the rest."):
        for one in (one for one in advice if one.seconds is not None):
            with box("cluster"):
                text("p", one.text).classes("grow")
                settle = partial(_ask, state, "Settle it", one.model_dump(include=set(COUNTS)))
                button("Settle it", settle, icon_name="play_arrow", primary=True)
        with box("cluster"):
            if state.contest.draft_only:
                label = "Train and score students"
                button(label, partial(_ask, state, label, {}), icon_name="school", primary=True)
            else:
                button("Grow this run", partial(_ask, state, "Grow this run", {}), icon_name="add")
            if not (calibrated or state.contest.draft_only):
                link_button("Calibrate these settings", f"/calibration?like={state.run.id}", icon_name="straighten")


async def _ask(state: State, title: str, values: Mapping[str, Any]) -> None:
    def read() -> Growth:
        return checked(Growth, form.values | {key: form[key] or 0 for key in COUNTS}, _LABELS)

    with reporting_errors():
        offered, form = await io_bound(choices), Form(values, Growth().model_dump(mode="json"), _LABELS)
        taken = {one.name for one in (*state.contest.authors, *state.contest.golden)}
        models = {name: endpoint for name, endpoint in offered.models.items() if name not in taken}
        offered = replace(offered, models=models, benchmarks=[n for n in offered.benchmarks if n not in taken])
        with dialog(title, "wide") as question:
            with box("fields narrow"):
                for key in COUNTS:
                    form.number(key)
            with form.section("More authors and benchmarks", unfolded=not state.contest.golden):
                authors(form, offered, taken=taken)
                benchmark_choice(form, offered)
                samples_and_tracks(form)
            hint(
                "The figures are for the whole grown run, so the cost is at most this. Its intervals allow for growing."
            )
            launcher("Start", read, partial(_outlook, state.run.id), partial(_start, state.run.id))
            button("Not now", question.close)


def _outlook(run_id: str, growth: Growth) -> Outlook:
    run = runs.get(run_id)
    grown = grown_contest(run, StoredContest.of(run), growth, runs.stages(run_id))
    subject = replace(Subject.of(run), contest=grown)
    return outlook_of(grown, subject, loads(run.project), run.project_key)


def _start(run_id: str, growth: Growth) -> str:
    lifecycle.launch((grown := grow(run_id, growth)).id)
    return address_of(grown)
