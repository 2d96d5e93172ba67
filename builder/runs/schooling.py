"""Released names of what is in `builder.runs.contest`."""

from builder.runs.contest._training import TRAINABILITY_GROUPS as TRAINABILITY_GROUPS
from builder.runs.contest._training import Training

Schooling = Training
