"""The formats in which a run of any kind is written out."""

from collections.abc import Callable

from blocks.support.errors import TeachbackError
from blocks.support.files import suggest
from builder.calibration.report import report as calibration_report
from builder.duel import export as duels
from builder.reports import chat
from builder.reports import export as contests
from builder.store import runs
from builder.study import pages as studies

FORMATS: dict[str, dict[str, Callable[[str], str]]] = {
    "contest": contests.FORMATS | {"chat": chat.to_chat_lines, "golden-chat": chat.to_golden_chat_lines},
    "duel": duels.FORMATS | {"chat": chat.to_chat_lines},
    "study": studies.FORMATS,
    "calibration": {"json": lambda run_id: calibration_report(run_id).model_dump_json(indent=2) + "\n"},
}


def to_text(run_id: str, form: str) -> str:
    formats = FORMATS[runs.get(run_id).kind]
    if form not in formats:
        raise TeachbackError(f"There is no format {form!r}. {suggest(form, list(formats))}")
    return formats[form](run_id)
