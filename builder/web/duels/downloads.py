"""A duel's files."""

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
