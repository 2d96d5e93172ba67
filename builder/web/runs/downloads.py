"""A run's files, and the style sheet that the app shares with the HTML report.

No route here is async, so FastAPI runs each in a thread.
"""

from collections.abc import Callable, Mapping
from functools import partial
from importlib.resources import files
from typing import NamedTuple

from fastapi import Response
from fastapi.responses import PlainTextResponse
from nicegui import app

from blocks.support.errors import TeachbackError
from builder.reports.artifacts import environment_bundle, student_bundle
from builder.web.runs.state import read_state
from students.export.bundle import Bundle


class Download(NamedTuple):
    label: str
    suffix: str
    media_type: str


SHARED = {
    "html": Download("Report (HTML)", "html", "text/html"),
    "csv": Download("Leaderboard (CSV)", "csv", "text/csv"),
    "json": Download("Everything (JSON)", "json", "application/json"),
    "episodes": Download("Episodes (JSON Lines)", "jsonl", "application/jsonl"),
    "chat": Download("Chats, for training (JSON Lines)", "chat.jsonl", "application/jsonl"),
}
DOWNLOADS = SHARED | {
    "golden-chat": Download("Golden chats, not for training (JSON Lines)", "do-not-train.jsonl", "application/jsonl")
}


@app.get("/runs/{run_id}/download/{form}")
def download(run_id: str, form: str) -> Response:
    return run_file(run_id, form, DOWNLOADS, read_state)


@app.get("/runs/{run_id}/export/environment")
def environment_zip(run_id: str, lane: str, to: str) -> Response:
    """Of a contest or a duel."""
    return _zipped(partial(environment_bundle, run_id, lane, to))


@app.get("/runs/{run_id}/export/student")
def student_zip(run_id: str, name: str) -> Response:
    return _zipped(partial(student_bundle, run_id, name))


@app.get("/results/results.css")
def results_sheet() -> Response:
    return Response(files("builder.reports").joinpath("templates/results.css").read_text(), media_type="text/css")


def run_file(run_id: str, form: str, offered: Mapping[str, Download], open_run: Callable[[str], object]) -> Response:
    """`open_run` refuses a run of the other kind."""
    from builder.engine.formats import to_text  # SciPy is slow to import

    if form not in offered:
        return PlainTextResponse(f"There is no format {form!r}.", 404)
    try:
        open_run(run_id)
        return _attachment(
            to_text(run_id, form), f"teachback-{run_id}.{offered[form].suffix}", offered[form].media_type
        )
    except TeachbackError as error:
        return PlainTextResponse(str(error), 404)


def _zipped(make: Callable[[], Bundle]) -> Response:
    try:
        bundle = make()
    except TeachbackError as error:
        return PlainTextResponse(str(error), 404)
    return _attachment(bundle.zipped(), f"{bundle.name}.zip", "application/zip")


def _attachment(content: str | bytes, name: str, media_type: str) -> Response:
    return Response(content, media_type=media_type, headers={"Content-Disposition": f'attachment; filename="{name}"'})
