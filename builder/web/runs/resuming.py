"""The dialog in which a run's caps and its endpoints' addresses can be corrected before it resumes."""

from dataclasses import dataclass

from nicegui.run import io_bound

from blocks.support.files import validate
from builder.engine import lifecycle
from builder.engine.settings import stored_endpoints
from builder.engine.shared_ledger import cap_of
from builder.store import models, runs
from builder.web.frame import reporting_errors
from builder.web.parts import box, dialog
from builder.web.runs import steering
from builder.web.setup.fields import line, number
from builder.web.widgets import button, text
from students.policies.hosted.spending import Cap


@dataclass(frozen=True)
class Correctable:
    cap: Cap
    addresses: dict[str, str]  # by endpoint: the run's own, or the saved model's of that name if it has changed
    moved: list[str]  # the endpoints for which it has


def correctable(run_id: str) -> Correctable:
    settings, saved = runs.get(run_id).settings, models.every()
    own = {stored["name"]: stored for stored in stored_endpoints(settings) if "name" in stored}
    same = {name: saved[name].base_url for name in own.keys() & saved.keys() if saved[name].model == own[name]["model"]}
    addresses = {name: same.get(name, stored["base_url"]) for name, stored in own.items()}
    return Correctable(cap_of(runs.whole(run_id)), addresses, [n for n in own if addresses[n] != own[n]["base_url"]])


def ask_and_resume(run_id: str, now: Correctable) -> None:
    async def resume() -> None:
        with reporting_errors():
            cap = validate(Cap, {"cost": cost.value, "tokens": tokens.value}, "Check the caps")
            await io_bound(
                lifecycle.correct_endpoints,
                run_id,
                {n: {"base_url": field.value or ""} for n, field in addresses.items()},
            )
            await io_bound(lifecycle.replace_cap, run_id, cap)
            await io_bound(steering.resume, run_id)
            question.close()

    with dialog("Resume the run") as question:
        text("p", "If it stopped at a cap, raise or empty that cap. What it has spent counts.").classes("muted")
        cost, tokens = number("Cost cap", now.cap.cost), number("Token cap", now.cap.tokens)
        addresses = {
            name: line(f"Address of {name}", address, advice="As now saved under Models" * (name in now.moved))
            for name, address in now.addresses.items()
        }
        with box("cluster end"):
            button("Not now", question.close)
            button("Resume", resume, primary=True)
