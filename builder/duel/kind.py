"""A duel, as the registry of run kinds has it."""

from builder.duel import chat
from builder.duel.conduct import conduct
from builder.duel.cost import uses
from builder.duel.report import report, to_play_lines
from builder.duel.settings import Duel
from builder.engine.kinds import RunKind
from builder.reports import export

KIND = RunKind(
    conduct,
    report,
    export.FORMATS | {"plays": to_play_lines, "chat": chat.to_chat_lines},
    uses=uses,
    settings=lambda run: Duel.model_validate(run.settings),
)
