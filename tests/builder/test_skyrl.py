"""Contests on SkyRL's real Tinker server, through the real SDK."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from statistics import fmean

import psutil
import pytest
import torch

from blocks.support.errors import TeachbackError
from builder.engine import adapters
from builder.engine.jobs.machine import survey
from builder.engine.jobs.work import Setting
from builder.engine.stages import PlayResult, TrainingResult, of_kind
from builder.store import episodes, runs
from builder.store.keys import StageKind
from builder.study.creation import create_run
from students.backends.tinker.adapter import Saved
from students.backends.tinker.learner import TinkerLearner
from students.backends.tinker.service import Service
from students.backends.tinker.settings import Tinker
from students.environments.contract import load
from students.policies.decoding import Decoding
from students.policies.hosted.spending import CapReached, Ledger
from students.policies.local.weights import _load_dialect, load_weights
from students.training.grpo import grpo
from students.training.learner import Course
from students.training.recipe import Recipe
from students.types import Limits
from tests.support.contests import execute_inline, tiny_contest
from tests.support.modules import fenced, graded_by
from tests.support.processes import REPOSITORY, kill, wait_for
from tests.support.skyrl import free_port, skyrl_server
from tests.support.stages import stage_in

pytestmark = pytest.mark.slow
DECODING = Decoding(constrained=False, max_turn_tokens=16, batch=4)
SPREAD = "1.0 if looked and right else sum((answer + str(calls)).encode()) % 97 / 970"


@pytest.fixture(autouse=True)
def port(monkeypatch):
    """Whatever the settings say, the SDK can reach only loopback."""
    pytest.importorskip("tinker")
    monkeypatch.setenv("TINKER_BASE_URL", f"http://127.0.0.1:{(port := free_port())}")
    monkeypatch.setenv("TINKER_TELEMETRY", "0")
    return port


def contest_on(url, folder, student, **changes):
    contest = tiny_contest(
        folder,
        student,
        budget=2200,
        decoding=DECODING,
        limits={"max_calls": 2, "max_tokens": 1024},
        recipe={"held_out": 2, "rank": 8, "warm_start_rate": 5e-3, "warm_start_share": 0.7, "grpo_rate": 1e-3},
        golden=[{"name": "supply-chain", "sample": 2}],
        tinker={"base_url": url, "checkpoint_steps": 4, "prefill_price": 2, "sample_price": 2, "train_price": 2},
        **changes,
    )
    (folder / "reply.md").write_text(fenced(graded_by(SPREAD)))
    return contest


def test_a_contest_trains_through_a_kill_and_its_adapter_is_the_same_here(tiny_llama, tmp_path, port):
    with skyrl_server(tiny_llama, tmp_path, port) as url:
        run = create_run(contest_on(url, tmp_path, tiny_llama))
        worker = subprocess.Popen([sys.executable, "-m", "builder.engine.execution", run.id], cwd=REPOSITORY)

        def warm():
            return stage_in(run.id, "filed", phase="warm start")

        try:
            wait_for(lambda: len(warm().curve) > 9 or worker.poll() is not None)
            assert worker.poll() is None, runs.get(run.id).error
        finally:
            if worker.poll() is None:
                kill(own := psutil.Process(worker.pid), *own.children(recursive=True))
            worker.wait()
    before, spent = warm(), runs.get(run.id).tokens
    assert not before.finished

    with skyrl_server(tiny_llama, tmp_path, port):  # the server was killed too
        execute_inline(run.id)
        run, stages = runs.get(run.id), runs.stages(run.id)
        assert (run.status, [stage.error for stage in stages if stage.error]) == ("done", [])
        losses, trained = [point["loss"] for point in warm().curve], TrainingResult.of(warm())
        assert fmean(losses[-4:]) < 0.6 * fmean(losses[:4])
        assert warm().curve[:8] == before.curve[:8]
        assert losses[8:10] == pytest.approx(
            [point["loss"] for point in before.curve[8:10]], abs=1e-3
        )  # and Adam's state
        assert len(list(episodes.of_stage(warm()))) == trained.steps == len(losses)
        sent = [asked for asked, _ in requests(tmp_path, "FORWARD_BACKWARD") if asked["loss_fn"] == "cross_entropy"]
        assert trained.steps < len(sent) <= trained.steps + 4
        assert TrainingResult.of(runs.stage(run.id, "filed", "GRPO")).had_gradient
        played = [s for s in of_kind(stages, StageKind.HELD_OUT, StageKind.GOLDEN) if s.lane == "filed"]
        assert [PlayResult.of(stage).adapter_effect > 0.1 for stage in played] == [True] * 3
        # What was in flight at the kill may be counted though it never arrived.
        assert 0 <= run.tokens - served_tokens(tmp_path) < 400 < spent
        assert run.cost == pytest.approx(2e-6 * run.tokens)

    with skyrl_server(tiny_llama, tmp_path, port):  # it has to load the adapter again
        folder = adapters.adapter_folder(run.id, "filed", "GRPO")
        local, saved = load_weights(tiny_llama, DECODING, folder), Saved.beside(folder)
        ids = local.dialect.grammar.encode('open_locker(locker="L42") {"holds": "apple"}')
        remote = Service(Tinker(base_url=url), tiny_llama).sampler(saved.weights, saved.state).logprobs(ids)

    def logprobs(model):
        return model(torch.tensor([ids])).logits[0].log_softmax(-1)[range(len(ids) - 1), ids[1:]].tolist()

    assert logprobs(local.model) == pytest.approx(remote, abs=1e-3)
    assert logprobs(load_weights(tiny_llama, DECODING).model) != pytest.approx(remote, abs=1)
    assert not list(folder.parent.glob("*.checkpoint.json"))


def test_grpo_raises_the_reward_and_the_cap_stops_a_run(tiny_qwen3, tmp_path, port):
    with skyrl_server(tiny_qwen3, tmp_path, port) as url:
        tinker, recipe = Tinker(base_url=url), Recipe(group_size=8, grpo_rate=5e-3)
        with pytest.raises(TeachbackError, match=f"does not offer other. .* one of: {tiny_qwen3}"):
            survey(Setting(tiny_qwen3, DECODING, Limits(), recipe, Tinker(base_url=url, model="other")))

        module = load(graded_by("len([c for c in answer if c in 'abcdefghijklmnopqrstuvwxyz']) / (len(answer) + 1)"))
        service, dialect = Service(tinker, tiny_qwen3, ledger := Ledger()), _load_dialect(tiny_qwen3, DECODING)[1]
        learner = TinkerLearner(service, service.new_trainer(8, 0), dialect)
        steps = list(grpo(learner, Course(module, 16_000, recipe, Limits(max_calls=1), 0, recipe.grpo_rate)))
        rewards = [step.metrics["reward"] for step in steps]
        assert fmean(rewards[-4:]) > fmean(rewards[:4]) + 0.1
        assert ledger.spent.tokens == served_tokens(tmp_path)

        run = create_run(contest_on(url, tmp_path, tiny_qwen3, cap={"tokens": 3000}))
        with pytest.raises(CapReached):
            execute_inline(run.id)
        assert 0 < runs.get(run.id).tokens == served_tokens(tmp_path) - ledger.spent.tokens <= 3000


def requests(folder, kind):
    """What the server was asked and answered, from its own database."""
    with closing(sqlite3.connect(folder / "tinker.db")) as database:
        rows = database.execute("SELECT request_data, result_data FROM futures WHERE request_type = ?", [kind])
        return [(json.loads(asked), json.loads(answer or "null") or {}) for asked, answer in rows]


def length(model_input):
    return sum(len(chunk["tokens"]) for chunk in model_input["chunks"])


def trained_tokens(folder, *losses):
    batches = [asked for asked, _ in requests(folder, "FORWARD_BACKWARD") if asked["loss_fn"] in losses]
    return sum(length(datum["model_input"]) for batch in batches for datum in batch["data"])


def served_tokens(folder):
    sampled = [(asked, answer["sequences"]) for asked, answer in requests(folder, "SAMPLE") if "sequences" in answer]
    read_and_written = sum(length(asked["prompt"]) + len(written["tokens"]) for asked, [written] in sampled)
    return read_and_written + trained_tokens(folder, "cross_entropy", "importance_sampling")
