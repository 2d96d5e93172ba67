"""What was checked before a run, and how it was set up."""

from collections.abc import Callable

from blocks.project import loads
from blocks.settings import train_settings
from builder.contest import CONTEST, plan
from builder.engine.shared_ledger import cap_of
from builder.engine.stages import MethodResult, PreflightResult, ScreenResult
from builder.store.keys import StageKind
from builder.web.live import Region
from builder.web.parts import CHECK_TONES, box, count, dollars, facts, folded, hint, panel, verbatim
from builder.web.runs.state import State
from builder.web.setup.labels import METHODS, in_words
from builder.web.widgets import badge, text
from students.training import methods

Line = tuple[str, str, str]  # a status, what was checked, and what was found


def record(first: State) -> Callable[[State], None]:
    train = train_settings(loads(first.run.project))
    with box("halves"):
        with panel("Checks"):
            checks = Region(draw_checks).classes("stack")
        with panel("Set-up"):
            settings = Region(facts)
            with folded("The spec"):
                verbatim(first.run.spec, "The spec").classes("prose")
            with folded("Versions"):
                facts(first.run.versions | {"spec": first.run.spec_hash})

    def show(state: State) -> None:
        contest, run, preflight = (
            state.contest,
            state.run,
            PreflightResult.of(state.stage(CONTEST, StageKind.PREFLIGHT)),
        )
        measured = MethodResult.of(state.stage(CONTEST, StageKind.METHOD))
        method = measured.method or train.method
        tuned = methods.METHODS[method].settings(contest.recipe) if method in methods.METHODS else {}
        tuned |= {methods.PHASES[phase].rate: rate for phase, rate in measured.rates.items()}
        tuned |= measured.model_dump(
            include={"warm_start_share", "max_turn_tokens", "max_idle_calls"}, exclude_none=True
        )
        lines: list[Line] = [(check.status, check.name, check.message) for check in preflight.checks]
        for lane in (CONTEST, *(entry.name for entry in plan.entries(contest))):
            lines += leak_lines(state, lane)
        checks.show(lines)
        cap, budget = cap_of(run), plan.token_budget(train, state.stages)
        settings.show(
            {
                "Student": train.student,
                "Method": METHODS[method],
                "Its settings": ", ".join(
                    f"{name.replace('_', ' ')} {in_words(value)}" for name, value in tuned.items()
                )
                or "Not known yet",
                "Budget": f"{budget:,} tokens for each student" if budget else "Not measured yet",
                "Repeats": f"{count(contest.environments, 'environment')} per author, "
                + count(len(contest.seeds), "training seed"),
                "Call format": preflight.machine.call_format if preflight.machine else "Not known yet",
                "Endpoint tokens": f"{run.tokens:,}" + ("" if cap.tokens is None else f" of at most {cap.tokens:,}"),
                "Cost": dollars(run.cost) + ("" if cap.cost is None else f" of at most {dollars(cap.cost)}"),
            }
        )

    return show


def leak_lines(state: State, lane: str) -> list[Line]:
    stage, name = state.stage(lane, StageKind.SCREEN), f"leak screen of {'the spec' if lane == CONTEST else lane}"
    if stage is None or not stage.finished:
        return []
    hits = [("error", name, finding.message) for finding in ScreenResult.of(stage).findings]
    return hits or [("ok", name, "No golden question found.")]


def draw_checks(lines: list[Line]) -> None:
    if not lines:
        hint("Nothing has been checked yet.")
    for status, name, message in lines:
        with box("check"):
            badge(status, CHECK_TONES[status])
            with box("grow"):
                text("b", name)
                hint(message)
