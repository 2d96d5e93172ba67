"""On a server's PYTHONPATH, this resumes the run RESUME as its button does, and stalls it at STALL_AT."""

import json
import os
import sys

if "resource_tracker" not in " ".join(sys.orig_argv):
    from builder.engine.lifecycle import launch
    from tests.support.stalling.stall import stall_at

    stall_at(*json.loads(os.environ["STALL_AT"]))
    if run := os.environ.pop("RESUME", None):
        launch(run)
