"""Environments, students and episodes, taken out of a run."""

import asyncio
import io
import json
import re
import subprocess
import sys
import zipfile

import pytest

from blocks.support.errors import TeachbackError
from builder import api
from builder.contest import CONTEST, plan
from builder.engine.adapters import adapter_folder
from builder.engine.formats import to_text
from builder.engine.progress import Progress
from builder.store import runs
from builder.store.keys import StageKind
from builder.study.creation import create_run
from builder.web.runs import downloads
from tests.browser.staged import QUESTIONS, contest_of, finished_run
from tests.builder.test_cli import as_json, teachback
from tests.support.contests import tiny_contest
from tests.support.modules import LOCKERS, graded_by, lockers_project
from tests.support.stages import stage_in


@pytest.fixture(scope="module")
def staged_home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("staged")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TEACHBACK_HOME", str(folder))
        return folder, finished_run(folder, limits={"max_calls": 39})


@pytest.fixture
def staged(staged_home, monkeypatch):
    monkeypatch.setenv("TEACHBACK_HOME", str(staged_home[0]))
    return staged_home[1]


def lines(run_id, form):
    return [json.loads(line) for line in to_text(run_id, form).splitlines()]


def loaded(run_id, form, folder):
    from datasets import load_dataset

    assert (
        teachback("runs", "export", run_id, "--format", form, "--out", path := folder / f"{form}.jsonl").exit_code == 0
    )
    return load_dataset("json", data_files=str(path), split="train", cache_dir=str(folder))


def test_the_export_command(tmp_path):
    (module := tmp_path / "my lockers.py").write_text(graded_by("1.0"))
    code, result = as_json("export", module, "--to", "hud", "--out", tmp_path / "out")
    assert (code, result["package"], result["findings"][0]["severity"]) == (0, "my_lockers_hud", "error")
    assert "    error: [silence]" in (tmp_path / "out" / "README.md").read_text()
    assert all((tmp_path / "out" / name).is_file() for name in result["files"])
    code, result = as_json("export", tmp_path / "missing.py", "--to", "hud", "--out", tmp_path / "other")
    assert (code, result["files"], "Cannot read" in result["error"]) == (1, [], True)
    assert not (tmp_path / "other").exists()


def test_an_environment_leaves_a_run_with_its_limits_unless_it_leaks(staged, tmp_path, monkeypatch):
    monkeypatch.setattr("students.export.inspect", lambda *_: [])
    assert teachback("export", "idle", "--run", staged, "--to", "trl", "--out", tmp_path / "out").exit_code == 0
    assert (tmp_path / "out/idle_trl/environment.txt").read_text().strip() == LOCKERS.strip()
    assert json.loads((tmp_path / "out/idle_trl/limits.json").read_text()) == {"max_calls": 39}

    leaky = create_run(contest_of({"kind": "pasted", "name": "copier"}), lockers_project()).id
    Progress(stage_in(leaky, "copier", StageKind.AUTHORING)).finish(source=LOCKERS)
    Progress(stage_in(leaky, "copier", StageKind.SCREEN)).finish("It copies question 6.")
    refusal = downloads.environment_zip(leaky, "copier", "hud")
    assert (refusal.status_code, b"no accepted environment" in refusal.body) == (404, True)


def test_chats_load_in_datasets_with_golden_ones_apart(staged, tmp_path):
    chats, golden = (loaded(staged, form, tmp_path) for form in ("chat", "golden-chat"))
    assert (len(chats), set(chats["golden"]), set(chats["environment"])) == (4 * QUESTIONS, {False}, {"able", "idle"})
    assert (len(golden), set(golden["golden"])) == (3 * QUESTIONS, {True})
    assert "Do not train" in golden[0]["warning"]
    assert not {row["messages"][1]["content"] for row in golden} & {row["messages"][1]["content"] for row in chats}
    assert sum(line["golden"] for line in lines(staged, "episodes")) == len(golden)

    solved = next(row for row in chats if row["score"] == 1)
    assert [message["role"] for message in solved["messages"]] == ["system", "user", "assistant", "tool", "assistant"]
    assert solved["messages"][2]["tool_calls"][0]["function"]["name"] == solved["tools"][0]["function"]["name"]
    assert golden[0]["tools"] == lines(staged, "golden-chat")[0]["tools"]
    assert "do-not-train" in downloads.download(staged, "golden-chat").headers["Content-Disposition"]


def test_chats_are_in_the_students_own_format(staged):
    preflight = runs.stage(staged, CONTEST, StageKind.PREFLIGHT)
    runs.put(preflight.model_copy(update={"result": preflight.result | {"machine": {"call_format": "text"}}}))
    solved = next(line for line in lines(staged, "chat") if line["score"] == 1)
    runs.put(preflight)
    system, _, call, _, answer = (message["content"] for message in solved["messages"])
    assert (system.endswith("\nopen_locker(locker)"), solved["tools"]) == (True, None)
    assert re.fullmatch(r'open_locker\(locker="L\d+"\)', call) and answer.startswith("Answer: ")


def test_a_student_leaves_with_a_model_card(staged, tmp_path):
    from huggingface_hub import ModelCard

    for name, message in (("able", "no longer stored"), ("abel", "Did you mean 'able'"), ("baseline", "no trained")):
        code, result = as_json("runs", "export", staged, "--student", name, "--out", tmp_path / "out")
        assert (code, message in result["error"]) == (1, True)
    (folder := adapter_folder(staged, "able", plan.WARM_START)).mkdir()
    for name in ("adapter_config.json", "adapter_model.safetensors"):
        (folder / name).write_text(name)
    assert teachback("runs", "export", staged, "--student", "able", "--out", tmp_path / "out").exit_code == 0
    card = ModelCard.load(tmp_path / "out" / "README.md")
    assert (card.data.base_model, card.data.library_name) == ("HuggingFaceTB/SmolLM2-135M-Instruct", "peft")
    for words in ("| Method | warm start |", f"| supply-chain | {QUESTIONS} | 100.0% | 0.0% | +100.0", '"open_locker"'):
        assert words in card.text
    archive = zipfile.ZipFile(io.BytesIO(downloads.student_zip(staged, "able").body))
    assert archive.read(f"{staged}-able/adapter_model.safetensors") == b"adapter_model.safetensors"


def test_the_api_under_a_running_event_loop(staged):
    async def cell():
        return api.resume(staged)

    assert [row.student for row in asyncio.run(cell()).leaderboard][0] == "able"


@pytest.mark.slow
def test_the_api_says_why_a_run_failed(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(TeachbackError, match=r"failed\. Cannot load the student.*resume\("):
        api.run_contest(tiny_contest(tmp_path, str(tmp_path)), quiet=True)


SCRIPT = """
import asyncio, json, sys
from pathlib import Path
from builder import api

print("started")

async def cell():
    return api.run_contest(api.Contest.model_validate_json(Path("contest.json").read_text()))

report = asyncio.run(cell())
api.export_student(report.run, "filed", "student")
print(json.dumps([report.run, sorted(row.student for row in report.leaderboard), "torch" in sys.modules]))
"""


@pytest.mark.slow
def test_a_script_with_no_guard_runs_a_contest_and_its_student_loads(tmp_path, tiny_llama, monkeypatch):
    import torch

    from students.policies.decoding import Decoding
    from students.policies.local.weights import load_weights

    (tmp_path / "contest.json").write_text(tiny_contest(tmp_path, tiny_llama).model_dump_json())
    (tmp_path / "script.py").write_text(SCRIPT)
    ran = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    started, ending = ran.stdout.splitlines()
    run_id, students, imported_torch = json.loads(ending)
    assert (started, students, imported_torch) == ("started", ["baseline", "filed"], False)
    assert "filed: warm start done" in ran.stderr

    monkeypatch.chdir(tmp_path / "student")
    card = (tmp_path / "student" / "README.md").read_text()
    assert "| Method | warm start, then GRPO |" in card and "    open_locker(locker)\n" in card
    exec(re.search(r"```python\n(.*?)```", card, re.DOTALL)[1], names := {})
    scored, probe = load_weights(tiny_llama, Decoding(), adapter_folder(run_id, "filed", plan.GRPO)), [[5, 6, 7]]
    assert scored.adapter_effect > 1e-2
    assert torch.allclose(
        names["model"](torch.tensor(probe)).logits, scored.model(torch.tensor(probe)).logits, atol=1e-3
    )
    assert {"warm start", "GRPO"} <= set(loaded(run_id, "chat", tmp_path)["suite"])
