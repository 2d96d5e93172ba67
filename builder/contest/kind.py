"""A contest, as the registry of run kinds has it."""

from builder.contest.conduct import conduct
from builder.contest.outlook import outlook, uses_of
from builder.engine.kinds import RunKind
from builder.reports import chat, export
from builder.reports.report import report

FORMATS = export.FORMATS | {"chat": chat.to_chat_lines, "golden-chat": chat.to_golden_chat_lines}
KIND = RunKind(conduct, report, FORMATS, outlook, uses_of, on_cluster=True)
