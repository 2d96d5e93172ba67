"""Resuming a run, with a dialog in which its caps and its endpoints' addresses and models can be corrected."""

from dataclasses import dataclass

from nicegui.run import io_bound

from builder.engine import lifecycle
from builder.engine.settings import stored_endpoints
from builder.engine.shared_ledger import cap_of
from builder.store import models, runs
from builder.web.frame import reporting_errors
from builder.web.parts import box, dialog, hint
from builder.web.runs import steering
from builder.web.setup.fields import checked, line, number
from builder.web.widgets import button
from students.policies.hosted.spending import Cap


@dataclass(frozen=True)
class Correctable:
    """An endpoint's address and model are the run's own, unless the saved model of its name has been changed."""

    cap: Cap
    addresses: dict[str, str]  # by the endpoint's name
    models: dict[str, str]
    moved: list[str]  # the endpoints that have been changed


def correctable(run_id: str, failed: bool = False) -> Correctable:
    """A saved model that now names another model counts as a correction only if something has `failed`."""
    own = {stored["name"]: stored for stored in stored_endpoints(runs.get(run_id).settings) if "name" in stored}
    now = own | {
        name: saved.model_dump()
        for name, saved in models.every().items()
        if name in own and (failed or saved.model == own[name]["model"])
    }
    addresses, names = ({name: now[name][key] for name in own} for key in ("base_url", "model"))
    moved = [name for name in own if (addresses[name], names[name]) != (own[name]["base_url"], own[name]["model"])]
    return Correctable(cap_of(runs.whole(run_id)), addresses, names, moved)


async def resume_or_ask(run_id: str, status: str) -> None:
    """Resume at once, unless there may be something to correct."""
    failed = status in ("failed", "done")
    now = await io_bound(correctable, run_id, failed)
    if now.moved or status == "paused" or (failed and (now.cap != Cap() or now.addresses)):
        _ask(run_id, now)
    else:
        await io_bound(steering.resume, run_id)


def _ask(run_id: str, now: Correctable) -> None:
    async def resume() -> None:
        with reporting_errors():
            cap = checked(
                Cap, {"cost": cost.value, "tokens": tokens.value}, {"cost": "Cost cap", "tokens": "Token cap"}
            )
            typed = {name: {key: (f.value or "").strip() for key, f in own.items()} for name, own in fields.items()}
            await io_bound(lifecycle.correct_endpoints, run_id, typed)
            if cap != now.cap:
                await io_bound(lifecycle.replace_cap, run_id, cap)
            await io_bound(steering.resume, run_id)
            question.close()

    with dialog("Resume the run", "wide") as question:
        hint("What it has spent counts against its caps. An empty cap is no limit.")
        with box("fields"):
            cost, tokens = number("Cost cap", now.cap.cost, "In dollars"), number("Token cap", now.cap.tokens)
        fields = {}
        for name, address in now.addresses.items():
            advice = "As now saved under Models" * (name in now.moved)
            with box("fields"):
                fields[name] = {
                    "base_url": line(f"Address of {name}", address, advice),
                    "model": line(f"Model of {name}", now.models[name], advice),
                }
        with box("cluster end"):
            button("Not now", question.close)
            button("Resume", resume, primary=True)
