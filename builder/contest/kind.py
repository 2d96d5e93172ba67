"""A contest, as the registry of run kinds has it."""

from builder.contest.conduct import conduct
from builder.contest.outlook import outlook, uses_of
from builder.contest.stored import StoredContest
from builder.engine.kinds import RunKind
from builder.engine.session import Session
from builder.reports import chat, export
from builder.reports.report import report
from builder.reports.tally import keep_tally


def _conduct(session: Session) -> str:
    """Take the contest as far as it goes, and keep a finished one's scores so that its first reader does not wait."""
    if (status := conduct(session)) == "done":
        keep_tally(session.run.id)
    return status


FORMATS = export.FORMATS | {"chat": chat.to_chat_lines, "golden-chat": chat.to_golden_chat_lines}
KIND = RunKind(
    _conduct,
    report,
    FORMATS,
    outlook=outlook,
    uses=uses_of,
    in_standings=True,
    on_cluster=True,
    settings=StoredContest.of,
)
