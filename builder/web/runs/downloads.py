"""A run's files, and the style sheet that the app shares with the HTML report.

No route here is async, so FastAPI runs each in a thread. A refusal is a page of text.
"""

from collections.abc import Callable
from functools import partial
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi import Response
from fastapi.responses import FileResponse, PlainTextResponse
from nicegui import app
from starlette.background import BackgroundTask

from blocks.support.errors import TeachbackError
from builder.home import home
from builder.reports.artifacts import environment_bundle, student_bundle
from builder.store import runs
from builder.web.runs.kinds import KINDS
from students.export.bundle import Bundle


def download(run_id: str, form: str) -> Response:
    from builder.engine.formats import to_text  # SciPy is slow to import

    try:
        if not (offered := KINDS[runs.get(run_id).kind].downloads.get(form)):
            raise TeachbackError(f"There is no format {form!r}.")
        return _attachment(to_text(run_id, form), f"teachback-{run_id}.{offered.suffix}", offered.media_type)
    except TeachbackError as error:
        return PlainTextResponse(str(error), 404)


for _kind in KINDS.values():
    app.get(_kind.page + "/{run_id}/download/{form}")(download)


@app.get("/runs/{run_id}/export/bundle")
def run_bundle(run_id: str, golden: bool = False) -> Response:
    """Send a run of any kind whole. It goes through a file, since adapters can be large."""
    from builder.bundles.writing import write_bundle

    scratch = TemporaryDirectory(dir=home(), prefix=".bundle-")
    try:
        write_bundle(run_id, path := Path(scratch.name, "bundle.zip"), golden)
    except TeachbackError as error:
        scratch.cleanup()
        return PlainTextResponse(str(error), 404)
    return FileResponse(path, filename=f"teachback-{run_id}.zip", background=BackgroundTask(scratch.cleanup))


@app.get("/runs/{run_id}/export/environment")
def environment_zip(run_id: str, lane: str, to: str) -> Response:
    """Send an environment of a contest or a duel as a package."""
    return _zipped(partial(environment_bundle, run_id, lane, to))


@app.get("/runs/{run_id}/export/student")
def student_zip(run_id: str, name: str) -> Response:
    return _zipped(partial(student_bundle, run_id, name))


@app.get("/results/results.css")
def results_sheet() -> Response:
    return Response(files("builder.reports").joinpath("templates/results.css").read_text(), media_type="text/css")


def _zipped(make: Callable[[], Bundle]) -> Response:
    try:
        bundle = make()
    except TeachbackError as error:
        return PlainTextResponse(str(error), 404)
    return _attachment(bundle.zipped(), f"{bundle.name}.zip", "application/zip")


def _attachment(content: str | bytes, name: str, media_type: str) -> Response:
    return Response(content, media_type=media_type, headers={"Content-Disposition": f'attachment; filename="{name}"'})
