"""Writing out a run of any kind."""

from blocks.support.errors import TeachbackError
from blocks.support.files import suggest
from builder.engine.kinds import kind_of
from builder.store import runs


def to_text(run_id: str, form: str) -> str:
    formats = kind_of(runs.get(run_id)).formats
    if form not in formats:
        raise TeachbackError(f"There is no format {form!r}. {suggest(form, list(formats))}")
    return formats[form](run_id)
