"""An outside environment, added as a benchmark on the command line."""

import sys

from builder.engine.benchmarks import catalog
from tests.builder.test_cli import as_json, teachback
from tests.support.modules import LOCKERS


def test_it_is_added_with_a_notice_and_an_interpreter_goes_with_nothing_else(tmp_path):
    (path := tmp_path / "lockers.py").write_text(LOCKERS)
    ran = teachback("golden", "add", "own", "--from", f"python:{path}", "--python", sys.prefix, "--size", 3)
    assert (ran.exit_code, "runs with your rights" in ran.stderr, "3 of 3" in ran.stdout) == (0, True, True)
    assert catalog().origin("own").outside.framework == "python"
    refused = as_json("golden", "add", "own", "--from", path, "--python", sys.prefix)[1]
    assert "only for an outside environment" in refused["error"]
