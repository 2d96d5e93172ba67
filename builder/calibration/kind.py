"""A calibration, as the registry of run kinds has it."""

from builder.calibration.conduct import conduct
from builder.calibration.report import report
from builder.engine.kinds import RunKind

KIND = RunKind(conduct, report, {"json": lambda run_id: report(run_id).model_dump_json(indent=2) + "\n"})
