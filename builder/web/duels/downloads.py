"""A duel's files, and the style sheet that the app shares with its HTML report."""

from importlib.resources import files

from fastapi import Response
from nicegui import app

from builder.duel.record import Record
from builder.web.runs.downloads import SHARED, Download, run_file

DOWNLOADS = SHARED | {
    "csv": Download("Scores (CSV)", "csv", "text/csv"),
    "plays": Download("Plays (JSON Lines)", "plays.jsonl", "application/jsonl"),
}


@app.get("/duels/{run_id}/download/{form}")
def download(run_id: str, form: str) -> Response:
    return run_file(run_id, form, DOWNLOADS, Record)


@app.get("/results/duel.css")
def duel_sheet() -> Response:
    return Response(files("builder.duel").joinpath("templates/duel.css").read_text(), media_type="text/css")
