"""Released names of what is in `builder.runs.session`."""

from builder.runs.session import SAVE_SECONDS as SAVE_SECONDS
from builder.runs.session import ledger_of as ledger_of
