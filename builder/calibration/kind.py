"""A calibration, as the registry of run kinds has it."""

from builder.calibration.conduct import conduct
from builder.calibration.report import report
from builder.calibration.settings import Calibration
from builder.engine.kinds import RunKind
from builder.reports.export import REPORTS

KIND = RunKind(conduct, report, REPORTS, settings=Calibration.of, parts=lambda run: len(Calibration.of(run).subjects))
