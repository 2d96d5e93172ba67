"""Released names of what is in `builder.runs.contest`."""

from builder.runs import _failures
from builder.runs._writing import MAX_THREADS as MAX_THREADS
from builder.runs.contest import Contest
from builder.runs.contest._admission import admit as admit
from builder.runs.contest._admission import screen_spec as screen_spec
from builder.store.tables import Run


def retry_unanswered(run: Run, contest: Contest) -> None:
    """Reopen the lanes whose endpoint never replied, as every resume does."""
    _failures.reopen(run.id)
