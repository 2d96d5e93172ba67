"""Results that would mislead: by a waived check, a repeated environment, a stale file or a lossy export."""

import csv
import json
from statistics import fmean

import pytest

from blocks.errors import TeachbackError
from builder.cli.output import out, table
from builder.runs import lifecycle, plan
from builder.runs.results.export import FORMATS
from builder.runs.results.report import report
from builder.store import runs
from students.environments.inspection import inspect
from tests.browser.staged import finished_run
from tests.support.contests import execute_inline, tiny_contest
from tests.support.modules import graded_by, lockers


def test_an_override_waives_only_its_own_finding():
    errors = {f.check for f in inspect(graded_by("0.95"), override=["solvable"]) if f.severity == "error"}
    assert {"solvable", "silence"} <= errors


def test_checks_that_an_overridden_crash_cut_off_say_so():
    found = inspect(lockers('["holds"]\n', '["lost"]\n'), override=["solvable"])
    assert [finding.severity for finding in found] == ["error", "warning"]
    assert "could not run" in found[1].message


def test_one_environment_sent_three_times_is_no_verdict_on_its_author(tmp_path, tiny_llama):
    authors = [{"kind": "file", "name": "filed", "path": [str(tmp_path / "reply.md")] * 3}]
    contest = tiny_contest(tmp_path, tiny_llama, authors=authors, environments=3, method="warm_start", budget=100)
    results = report(execute_inline(lifecycle.create(contest).id))
    assert (len(results.leaderboard), [arm.about for arm in results.arms]) == (4, ["students"])


def test_a_run_trains_again_when_an_earlier_ones_adapter_has_lost_a_file(tmp_path, tiny_llama):
    contest = tiny_contest(tmp_path, tiny_llama, method="warm_start", budget=100)
    first = execute_inline(lifecycle.create(contest).id)
    (plan.adapter_folder(first, "filed", plan.WARM_START) / "adapter_model.safetensors").unlink()
    second = execute_inline(lifecycle.create(contest).id)
    assert "reused_from" not in runs.stage(second, "filed", plan.WARM_START).result
    assert (plan.adapter_folder(second, "filed", plan.WARM_START) / "adapter_model.safetensors").is_file()


def test_a_cost_cap_with_no_prices_is_refused_and_the_run_still_opens(tmp_path, endpoint):
    author = {"kind": "endpoint", "name": "hosted", "base_url": endpoint.url, "model": "m"}
    run_id = lifecycle.create(tiny_contest(tmp_path, "any", authors=[author])).id
    with pytest.raises(TeachbackError, match="needs input_price"):
        lifecycle.change_cap(run_id, cost=5)
    assert report(run_id).status == "queued"


def test_the_leaderboard_can_be_worked_out_from_the_exports(tmp_path):
    run_id = finished_run(tmp_path)
    lines = [line for line in map(json.loads, FORMATS["episodes"](run_id).splitlines()) if line["golden"]]
    rows = list(csv.DictReader(FORMATS["csv"](run_id).splitlines()))
    assert {row["score"] for row in rows} == {"0.0", "1.0"}
    for row in rows:
        own = [line for line in lines if line["player"] == row["student"]]
        retrieved = [line["measures"]["rows retrieved"] for line in own]
        assert float(row["score"]) == fmean(line["score"] for line in own)
        assert float(row["rows retrieved"]) == fmean(*([m[part] for m in retrieved] for part in ("value", "weight")))


def test_control_characters_are_spelled_out_in_the_terminal(capsys):
    out.print("a\x1b]0;title\x07b")
    table("\x1b[2J", ["Said"], [["\x9b31m"]])
    shown = capsys.readouterr().out
    assert "a\\x1b]0;title\\x07b" in shown and not {"\x1b", "\x07", "\x9b"} & set(shown)
