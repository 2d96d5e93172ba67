"""A duel, as the registry of run kinds has it."""

from builder.duel import export
from builder.duel.conduct import conduct
from builder.duel.cost import uses
from builder.duel.report import report
from builder.engine.kinds import RunKind
from builder.reports import chat

KIND = RunKind(conduct, report, export.FORMATS | {"chat": chat.to_chat_lines}, uses=uses)
