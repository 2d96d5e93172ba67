"""Training through Tinker's real SDK, against a stand-in for its service."""

import threading
from statistics import fmean

import pytest
import torch

from blocks.support.errors import TeachbackError
from builder.store import runs
from builder.study.creation import create_run
from students.backends.tinker.adapter import Saved
from students.backends.tinker.checkpoints import train_with_checkpoints
from students.backends.tinker.learner import TinkerLearner
from students.backends.tinker.service import Service
from students.backends.tinker.settings import Tinker
from students.environments.contract import load
from students.policies.decoding import Decoding
from students.policies.hosted.chat import EndpointFailure, KeyRefused
from students.policies.hosted.spending import Cap, CapReached, Ledger
from students.policies.local.weights import load_renderer, load_weights
from students.training.grpo import grpo
from students.training.learner import Course, Lesson
from students.training.movement import Pacer, text_tape
from students.training.recipe import Recipe
from students.training.warm_start import warm_start
from students.types import Limits
from tests.support.contests import execute_inline, tiny_contest
from tests.support.modules import LOCKERS, fenced, graded_by
from tests.support.tinker_service import Refusal, TinkerService, free_port

# The SDK marks what it will remove with a FutureWarning.
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::FutureWarning")]
DECODING = Decoding(constrained=False, max_turn_tokens=16, batch=4)
SPREAD = "1.0 if looked and right else sum((answer + str(calls)).encode()) % 97 / 970"


@pytest.fixture
def server(tiny_llama, monkeypatch):
    """Whatever the settings say, the SDK can reach only loopback."""
    monkeypatch.setenv("TINKER_TELEMETRY", "0")
    pytest.importorskip("tinker", "0.43", reason="needs Tinker's SDK, which make test-tinker installs")
    monkeypatch.setenv("TINKER_BASE_URL", (service := TinkerService(tiny_llama)).url)
    yield service
    service.close()


def learner_on(server, ledger=None):
    service = Service(Tinker(base_url=server.url), server.student, ledger)
    return TinkerLearner(service, service.new_trainer(8, 0), load_renderer(server.student, DECODING)[1])


def test_a_whole_contest_measures_its_rates_trains_downloads_and_scores(server, tmp_path):
    contest = tiny_contest(
        tmp_path,
        server.student,
        budget=700,
        decoding=DECODING,
        limits={"max_calls": 2, "max_tokens": 1024},
        recipe={"held_out": 2, "rank": 8, "warm_start_share": 0.6},
        golden=[{"name": "supply-chain", "sample": 2}],
        tinker={"base_url": server.url, "prefill_price": 2, "sample_price": 2, "train_price": 2},
    )
    (tmp_path / "reply.md").write_text(fenced(graded_by(SPREAD)))
    run = runs.get(execute_inline(create_run(contest).id))
    assert (run.status, [stage.error for stage in runs.stages(run.id) if stage.error]) == ("done", [])
    assert server.routes.count("save_weights_external") == 2
    assert (run.tokens, run.cost) == (server.tokens, pytest.approx(2e-6 * server.tokens))


@pytest.mark.parametrize(("failing", "expired"), [("optim_step", False), ("optim_step", True), ("/files/", False)])
def test_a_batched_warm_start_resumes_and_its_adapter_is_the_same_here(server, tmp_path, monkeypatch, failing, expired):
    monkeypatch.setattr(TinkerLearner, "most_steps", 6)
    service = Service(Tinker(base_url=server.url, checkpoint_steps=2), server.student)
    course, folder = Course(load(LOCKERS), 1100, Recipe(rank=8), Limits(), 0, 5e-3), tmp_path / "warm"

    def train(steps):
        dialect = load_renderer(server.student, DECODING)[1]
        train_with_checkpoints(service, dialect, warm_start, course, "work", None, folder, steps.append)

    def fail(route):
        if route.startswith(failing) and len(first) >= 3:
            raise Refusal(400, "Not now.")

    first, second, server.before = [], [], fail
    with pytest.raises(EndpointFailure):
        train(first)
    server.before, server.routes = lambda route: None, []
    server.saved = {} if expired else server.saved
    train(second)
    losses = [step.metrics["loss"] for step in second]
    assert losses[: len(first)] == pytest.approx([step.metrics["loss"] for step in first], abs=1e-4)
    assert server.routes.count("optim_step") == len(second) - (0 if expired else 2 if len(first) == 3 else len(first))
    assert len(second) <= 6 < sum(len(step.episodes) for step in second)
    assert losses[-1] < 0.8 * losses[0]

    local = load_weights(server.student, DECODING, folder)
    ids = local.dialect.grammar.encode('open_locker(locker="L42") {"holds": "apple"}')
    here = local.model(torch.tensor([ids])).logits[0].log_softmax(-1)[range(len(ids) - 1), ids[1:]].tolist()
    assert here == pytest.approx(service.sampler(Saved.beside(folder).weights).logprobs([ids])[0], abs=1e-3)
    assert here != pytest.approx(service.sampler().logprobs([ids])[0], abs=0.5)
    assert not list(tmp_path.glob("*.checkpoint.json"))


def test_a_guarded_step_is_sent_whole_before_any_wait_and_can_be_taken_back(server):
    learner = learner_on(server)
    text, gave_up = text_tape(learner.dialect, 8), threading.Event()
    before, pacer, lesson = learner.logprobs([text]), Pacer(learner, 1.0, guarded=True), Lesson(text, [1.0] * 7)
    assert pacer.step([lesson])["taken_back"] == 1
    assert learner.logprobs([text]) == pytest.approx(before)
    server.routes, server.ready = [], lambda: len(server.routes) >= 4 or gave_up.is_set()
    (patience := threading.Timer(20, gave_up.set)).start()
    pacer.step([lesson])
    patience.cancel()
    assert server.routes[:4] == ["save_weights", "forward_backward", "optim_step", "forward_backward"]
    assert not gave_up.is_set()


def test_grpo_raises_the_reward_and_tokens_with_no_price_stop_at_the_cap(server):
    module = load(graded_by("len([c for c in answer if c in 'abcdefghijklmnopqrstuvwxyz']) / (len(answer) + 1)"))
    course = Course(module, 16_000, Recipe(group_size=8), Limits(max_calls=1), 0, 5e-3)
    rewards = [step.metrics["reward"] for step in grpo(learner_on(server), course)]
    assert fmean(rewards[-4:]) > fmean(rewards[:4]) + 0.1
    server.tokens = 0
    with pytest.raises(CapReached):
        list(grpo(learner_on(server, Ledger(Cap(cost=1, tokens=5000))), course))
    assert 0 < server.tokens <= 5000


def test_queued_work_outlasts_the_time_out_and_only_a_cancel_ends_the_wait(server):
    polls = []

    def interrupt():
        if not server.ready():
            polls.append(1)
        if len(polls) > 3:
            raise InterruptedError

    service = Service(Tinker(base_url=server.url), server.student, Ledger(interrupt=interrupt))
    service.settings, server.ready = Tinker(timeout=0.01), lambda: False
    with pytest.raises(InterruptedError):
        service.new_trainer(8, 0)
    server.ready = lambda: True


def test_a_student_that_the_service_cannot_train_is_refused(server):
    assert Service(Tinker(base_url=server.url), server.student).context() == 4096
    with pytest.raises(TeachbackError, match=f"cannot train and sample only-sampled. .* one of: {server.student}.$"):
        Service(Tinker(base_url=server.url), "only-sampled")


def test_only_the_named_key_is_sent_and_a_refusal_does_not_repeat_it(server, monkeypatch):
    def refuse(route):
        raise Refusal(401, "Unknown key tml-for-this-server")

    monkeypatch.setenv("TINKER_API_KEY", "tml-for-the-hosted-service")
    monkeypatch.setenv("CLOUDFLARE_ACCESS_CLIENT_SECRET", "for-the-hosted-service")
    monkeypatch.setenv("OWN_KEY", "tml-for-this-server")
    settings = Tinker(base_url=server.url, key_variable="OWN_KEY")
    Service(settings, server.student).new_trainer(8, 0)
    server.before = refuse
    with pytest.raises(KeyRefused, match=r"Unknown key \[key\]"):
        Service(settings, server.student)
    assert {("for-this-server" in sent, "hosted-service" in sent) for sent in server.headers} == {(True, False)}


def test_a_dead_address_is_given_up_on(server):
    with pytest.raises(EndpointFailure, match="opened no session in 1 seconds"):
        Service(Tinker(base_url=f"http://127.0.0.1:{free_port()}", timeout=1), "student")
