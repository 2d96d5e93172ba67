import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from blocks.spec import render
from blocks.templates import template
from builder.cli.app import app
from golden.builtin.orders.generated import supply_chain
from tests.support.contests import tiny_contest
from tests.support.endpoint import refuses
from tests.support.modules import LOCKERS, graded_by


def teachback(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False)


def as_json(*arguments):
    result = teachback(*arguments, "--json")
    return result.exit_code, json.loads(result.stdout)


def test_spec():
    assert teachback("spec", "word-game").stdout == render(template("word-game"))


def test_help_and_spec_import_nothing_heavy():
    code = (
        "import sys, builder.cli.app as cli; cli.app(['spec', 'calculator'], standalone_mode=False); "
        "print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "blocks.spec" in loaded
    assert not {"torch", "scipy", "openai", "sqlalchemy", "nicegui"} & set(loaded)


def test_inspect(tmp_path):
    (path := tmp_path / "env.py").write_bytes(b"\xef\xbb\xbf" + LOCKERS.replace("\n", "\r\n").encode())
    code, result = as_json("inspect", path)
    assert (code, result["ok"]) == (0, True)
    assert "The spec's tool calculate is missing" in teachback("inspect", path, "--project", "calculator").stdout
    path.write_text(graded_by("1.0"))
    code, result = as_json("inspect", path)
    assert (code, result["ok"]) == (1, False)
    assert ("silence", "error") in [(finding["check"], finding["severity"]) for finding in result["findings"]]
    assert "user: What is in locker" in teachback("inspect", path, "--evidence").stdout


@pytest.mark.parametrize(
    ("arguments", "keys"),
    [
        (["inspect", "missing.py"], {"ok", "findings"}),
        (["run", "missing.toml"], {"run", "leaderboard", "references"}),
        (["runs", "show", "missing"], {"run", "leaderboard", "references"}),
        (["golden", "grade", "supply-chain", "missing.jsonl"], {"traces"}),
        (["golden", "screen", "missing.txt"], {"ok", "findings"}),
    ],
)
def test_json_keeps_its_keys_when_a_command_fails(arguments, keys):
    code, result = as_json(*arguments)
    assert (code, keys <= result.keys(), "missing" in result["error"]) == (1, True, True)


def test_golden_add_list_and_grade(supchain_data):
    def listed():
        return next(
            (b["installed"], b["verified"])
            for b in as_json("golden", "list")[1]["benchmarks"]
            if b["name"] == "supchain-bench"
        )

    assert listed() == (False, 0)
    assert teachback("golden", "add", "supchain-bench", "--from", supchain_data).exit_code == 0
    assert listed() == (True, 28)
    [first, *_] = as_json("golden", "grade", "supchain-bench", supchain_data / "reference/graded_traces.jsonl")[1][
        "traces"
    ]
    assert (first["matched_lines"], first["total_lines"], first["calls"][1]["output"]) == (
        1,
        1,
        {"status": "cancelled"},
    )


def test_golden_screen(tmp_path):
    (path := tmp_path / "spec.txt").write_text(render(template("order-desk")))
    assert as_json("golden", "screen", path) == (0, {"ok": True, "findings": []})
    path.write_text(supply_chain().items[0].question)
    assert as_json("golden", "screen", path)[0] == 1


def test_run_show_list_and_export(tmp_path, tiny_llama):
    tiny_contest(tmp_path, tiny_llama)
    (tmp_path / "contest.toml").write_text(
        f"""
        project = "lockers.json"
        student = "{tiny_llama}"
        method = "warm_start"
        budget = 300
        authors = [{{kind = "file", name = "filed", path = "reply.md"}}]
        golden = [{{name = "supply-chain", sample = 2}}]
        workers = 1
        seeds = [0]
        controls.placebo = false
        decoding.max_turn_tokens = 16
        recipe.held_out = 2
        """
    )
    result = teachback("run", tmp_path / "contest.toml", "--json")
    printed = json.loads(result.stdout)
    assert "smallest gain that supply-chain could detect" in result.stderr
    assert "filed: warm start done" in result.stderr
    keys = {"golden", "student", "author", "environment", "seed", "score", "gain", "interval", "verdict"}
    assert all(keys <= row.keys() for row in printed["leaderboard"] + printed["references"])
    assert sorted(row["student"] for row in printed["leaderboard"]) == ["baseline", "filed"]
    assert [(run["run"], run["status"]) for run in as_json("runs", "list")[1]["runs"]] == [(printed["run"], "done")]
    shown = teachback("runs", "show", printed["run"]).stdout
    assert "oracle (scripted)" in shown
    assert "only one training seed" in shown
    assert len(teachback("runs", "export", printed["run"], "--format", "csv").stdout.splitlines()) == 8
    exported = as_json("runs", "export", printed["run"])[1]
    assert (exported["leaderboard"], LOCKERS in exported["attempts"][0]["reply"]) == (printed["leaderboard"], True)


def test_doctor(tmp_path, tiny_llama, endpoint, monkeypatch):
    monkeypatch.setenv("LAB_KEY", "wrong")
    endpoint.script(refuses(401))
    author = f'kind = "endpoint"\nname = "a"\nmodel = "m"\nbase_url = "{endpoint.url}"\nkey_variable = "LAB_KEY"'
    (tmp_path / "c.toml").write_text(f'student = "{tiny_llama}"\n[[authors]]\n{author}')
    code, result = as_json("doctor", tmp_path / "c.toml")
    assert {check["name"] for check in result["checks"] if check["status"] == "ok"} == {
        "sandbox",
        "memory",
        "disk",
        "supply-chain",
    }
    assert (code, ["LAB_KEY" in check["message"] for check in result["checks"] if check["status"] == "error"]) == (
        1,
        [True],
    )


def test_the_prompt_holds_the_whole_contract_and_the_spec():
    from tests.builder.duels.test_duels import teachback

    prompt = teachback("prompt", "order-desk")
    assert "def probe(" in prompt and render(template("order-desk")) in prompt
