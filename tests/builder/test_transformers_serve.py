"""The whole endpoint path against a real OpenAI-compatible server."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from blocks.kinds import DEFAULT_STUDENT
from builder.engine.execution import execute
from builder.engine.preflight import check_endpoint
from builder.reports.report import report
from builder.store import runs
from builder.study.creation import create_run
from students.policies.hosted.settings import Endpoint
from tests.support.contests import tiny_contest

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def served():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        DEFAULT_STUDENT,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--dtype",
        "float32",
    ]
    server = subprocess.Popen(command, env=os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1", "OMP_WAIT_POLICY": "PASSIVE"})
    try:
        settings = {
            "base_url": f"http://127.0.0.1:{port}/v1",
            "model": DEFAULT_STUDENT,
            "max_reply_tokens": 24,
            "reply_ceiling": 24,
            "concurrency": 1,
        }
        deadline = time.monotonic() + 300
        while check_endpoint(Endpoint(**settings)).status != "ok":
            assert server.poll() is None
            assert time.monotonic() < deadline
        yield settings
    finally:
        server.kill()
        server.wait()


def test_the_preflight_notices_that_tools_are_dropped(served):
    check = check_endpoint(Endpoint(**served), tools=True)
    assert (check.status, 'tool_calls = "text"' in check.message) == ("error", True)


def test_it_serves_as_an_author_and_as_a_reference_row(served, tmp_path, tiny_llama):
    filed = tiny_contest(tmp_path, tiny_llama).authors[0].model_dump()
    authors, player = (
        [filed, {"kind": "endpoint", "name": "smol", **served}],
        {"name": "player", "tool_calls": "text", **served},
    )
    execute(run_id := create_run(tiny_contest(tmp_path, tiny_llama, authors=authors, hosted=[player])).id)
    results, attempts = report(run_id), runs.attempts(run_id, "smol")
    assert [failure.author for failure in results.failures] == ["smol"]  # no module fits in 24 tokens
    assert "our ceiling of 24 tokens" in runs.stage(run_id, "smol", "authoring").error
    assert [attempt.reply for attempt in attempts] == [None]  # and that uses no repair
    [row] = [row for row in results.references if row.kind == "hosted"]
    assert (row.questions, row.failed) == (4, 0)
    assert results.tokens > 500
