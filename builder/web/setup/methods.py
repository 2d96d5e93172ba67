"""The new-contest form's sections on how authors work, and on what else is trained and measured."""

import tempfile
from pathlib import Path
from typing import Any

from nicegui import ui
from nicegui.events import UploadEventArguments
from nicegui.run import io_bound

from blocks.support.errors import TeachbackError
from blocks.support.files import MAX_FILE_BYTES, digest, read_text
from builder.authoring.budget import Workbench
from builder.home import home
from builder.web.frame import reporting_errors
from builder.web.parts import box, folded, hint
from builder.web.setup.choices import Choices
from builder.web.setup.fields import line, number, option
from builder.web.setup.sections import Section, _model_choice, _words
from builder.web.setup.starts import Start, value_at
from students.training.demonstrations import read_demonstrations

TRACKERS = {"wandb": "Weights & Biases", "tensorboard": "TensorBoard", "trackio": "Trackio"}


def authoring(offered: Choices, start: Start) -> Section:
    usual = Workbench()
    with box("card"), folded("Authors at work: workbench, drafts, judge and user"):
        advice = "Each author can run and inspect its module, watch the student and order short trainings, then revise."
        bench = option("Workbench", advice, value=bool(start.get("workbench")))
        with box("fields").bind_visibility_from(bench, "value"):
            budget = {
                key: number(label, value_at(start, f"workbench.{key}", getattr(usual, key)))
                for key, label in (
                    ("rounds", "Replies"),
                    ("trials", "Trial trainings"),
                    ("trial_budget", "Tokens per trial"),
                )
            }
            only = line(
                "Only for", ", ".join(value_at(start, "workbench.authors") or ()), "Authors' names. Empty for all"
            )
        with box("fields"):
            drafts = number(
                "Drafts of each", start.get("drafts", 1), "The best is kept, by inspection and trainability"
            )
        with box("fields"):
            judge = _model_choice(offered, "Judge", start.get("judge"), "It applies the project's Rubric blocks")
            user = _model_choice(offered, "User played by", start.get("user"), "None leaves it to each module's script")
            reviewer = _model_choice(
                offered, "Reviewer", value_at(start, "inspection.reviewer"), "It acts out the Good and Bad answers"
            )
    return lambda: {
        "workbench": {key: field.value for key, field in budget.items()} | {"authors": _words(only) or None}
        if bench.value
        else None,
        "drafts": drafts.value,
        "judge": offered.models.get(judge.value),
        "user": offered.models.get(user.value),
        "inspection": {"reviewer": offered.models.get(reviewer.value)},
    }


def extras(start: Start, authors: Section) -> Section:
    """`authors` reads the form's authors, each of whom may get a curriculum."""
    carried = list(start.get("curricula", ()))

    async def take(event: UploadEventArguments) -> None:
        with reporting_errors():
            shown.value = await io_bound(_keep_demonstrations, event.file.name, await event.file.read())
        picker.reset()

    with box("card"), folded("More students and measures: curricula, demonstrations, pass@k"):
        keep = option("Keep its curricula", ", ".join(c["name"] for c in carried), value=True) if carried else None
        each = option("A curriculum for each author", "One more student trains on all of that author's environments.")
        mixed = line("Mixed curriculum", advice="Environments with their weights, such as: chat 1 = 2, chat 2 = 1")
        leave = option("Leave one out", "Also train without each environment in turn, to see which earned the gain.")
        shown = line(
            "Demonstrations", start.get("demonstrations") or "", "A file of your own chats, for one more control"
        )
        with box("drop-zone"):
            hint("Or choose that file here: chat JSON Lines.")
            picker = ui.upload(auto_upload=True, max_file_size=MAX_FILE_BYTES, on_upload=take)
        with box("fields"):
            tries = number("Tries for pass@k", value_at(start, "pass_at.tries"), "Empty for greedy play alone")
            trackers = ui.select(
                TRACKERS, label="Send metrics to", multiple=True, value=list(value_at(start, "recipe.report_to", ()))
            )
            trackers.props("use-chips stack-label")

    def read() -> dict[str, Any]:
        fresh = [{"name": f"all of {a['name'][:52]}", "author": a["name"]} for a in authors()["authors"] if each.value]
        fresh += [{"name": "mixed", "environments": _weights(mixed)}] if _words(mixed) else []
        return {
            "curricula": (carried if keep and keep.value else []) + [c | {"leave_one_out": leave.value} for c in fresh],
            "demonstrations": (shown.value or "").strip() or None,
            "pass_at": None if tries.value is None else {"tries": tries.value},
            "recipe": {"report_to": trackers.value},
        }

    return read


def _weights(field: ui.input) -> dict[str, str]:
    return {name.strip(): weight.strip() or "1" for name, _, weight in (part.partition("=") for part in _words(field))}


def _keep_demonstrations(name: str, content: bytes) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "upload")).write_bytes(content)
        try:
            text = read_text(path)
        except TeachbackError as error:
            raise TeachbackError(str(error).replace(str(path), name)) from error
    read_demonstrations(text, name)
    (kept := home("demonstrations") / f"{digest(text)[:16]}.jsonl").write_text(text, encoding="utf-8")
    return str(kept)
