"""The Tinker back end's own logic. tests/builder/test_tinker_service.py runs it through the real SDK."""

import sys
from types import SimpleNamespace

import pytest
import torch
from pydantic import ValidationError

from blocks.support.errors import TeachbackError
from students.backends.tinker import checkpoints
from students.backends.tinker.learner import as_data
from students.backends.tinker.policy import TinkerPolicy
from students.backends.tinker.service import Refused, Service
from students.backends.tinker.settings import Tinker
from students.environments.authored import assignments, solver
from students.environments.contract import load
from students.loop import play_all, play_one
from students.policies.decoding import Decoding
from students.policies.hosted.chat import EndpointFailure
from students.policies.hosted.spending import Cap
from students.policies.local.policy import LocalPolicy
from students.policies.local.weights import load_renderer, load_weights
from students.rendering.tokenized import Segment, Target, TokenizedEpisode
from students.training.grpo import advantages, reinforcement
from students.training.learner import Course
from students.training.likelihood import target_logprobs
from students.training.methods import BRANCHING
from students.training.recipe import Recipe, Step
from students.training.warm_start import imitation
from students.types import Episode, Limits
from tests.support.modules import LOCKERS
from tests.support.tinker_service import free_port

FREE, MODULE = Decoding(constrained=False, max_turn_tokens=12), load(LOCKERS)


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    monkeypatch.setenv("TINKER_BASE_URL", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("TINKER_TELEMETRY", "0")


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"decoding": Decoding()}, "Set decoding.constrained = false"),
        ({"decoding": Decoding(constrained=False, engine="vllm")}, "decoding.engine"),
        ({"recipe": Recipe(layers=2, warm_start_optimizer="muon")}, "recipe.layers.*recipe.warm_start_optimizer"),
        ({"recipe": Recipe(temperature=0.7)}, "recipe.temperature"),
        ({"decoding": Decoding(constrained=False, int8=True)}, "decoding.int8"),
        ({"recipe": Recipe(backward_share=0.5)}, "backward_share"),
        ({"likelihood": 4}, "Leave out likelihood"),
        ({"phases": (BRANCHING,)}, "no other method"),
        ({"cap": Cap(cost=5)}, "all three of its prices"),
    ],
)
def test_what_the_api_cannot_do_is_refused(changes, reason):
    Tinker().require(**(sound := {"decoding": FREE, "recipe": Recipe(), "cap": Cap(tokens=5)}))
    with pytest.raises(TeachbackError, match=reason):
        Tinker().require(**sound | changes)


def test_settings_hold_no_key_and_price_each_kind_of_token():
    for leak in ({"key_variable": "tml-abc123"}, {"base_url": "http://me:secret@127.0.0.1"}):
        with pytest.raises(ValidationError):
            Tinker(**leak)
    assert (Tinker().key_variable, Tinker(base_url="http://127.0.0.1:1").key_variable) == ("TINKER_API_KEY", None)
    spent = Tinker(prefill_price=1, sample_price=10, train_price=100).spend(1000, 2000, 3000)
    assert (spent.tokens, spent.cost) == (6000, pytest.approx(0.321))


def test_a_key_in_the_address_is_never_stored_and_a_record_that_has_one_opens(monkeypatch):
    stored = Tinker(base_url="https://gate.example/tml-0123456789abcdef")
    with pytest.raises(TeachbackError, match="seems to hold a key"):
        stored.require(FREE, Recipe())
    monkeypatch.setenv("OWN_KEY", "tml-0123456789abcdef")
    assert Tinker(base_url=stored.base_url, key_variable="OWN_KEY").base_url == "https://gate.example/{key}"


def test_a_missing_or_old_sdk_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "tinker", None)
    with pytest.raises(TeachbackError, match=r"pip install '.\[tinker\]'"):
        Service(Tinker(), "student")
    monkeypatch.setitem(sys.modules, "tinker", SimpleNamespace(__version__="0.22.7"))
    with pytest.raises(TeachbackError, match="too old"):
        Service(Tinker(), "student")


def test_the_warm_starts_data_give_the_local_loss(tiny_qwen3):
    weights = load_weights(tiny_qwen3, FREE)
    tape = weights.dialect.demonstration(play_one(assignments(MODULE, [3])[0], solver(MODULE), Limits()))
    weight, data, summed = torch.tensor([target.weight for target in tape.targets]), as_data(imitation(tape)), 0
    for datum in data:
        logprobs = weights.model(torch.tensor([datum.ids[:-1]])).logits[0].log_softmax(-1)
        summed += logprobs[range(len(logprobs)), datum.ids[1:]] @ torch.tensor(datum.inputs["weights"])
    assert len(data) == 2
    torch.testing.assert_close(summed, target_logprobs(weights.model, tape) @ weight / weight.sum())


def test_only_chosen_tokens_of_episodes_that_stand_out_get_an_advantage():
    assert advantages([1, None, 0, 0.5]) == [0.5, 0, -0.5, 0]
    assert advantages([0.5, 0.5, None]) == [0, 0, 0]
    tape = TokenizedEpisode([Segment([7, 8, 9, 10, 11], [Target(2, logprob=-1.5), Target(3, logprob=-0.5)])])
    [lesson] = reinforcement([tape, tape], [2.0, 0.0])
    [datum] = as_data(lesson, sampled=True)
    assert (datum.ids, datum.inputs) == ([7, 8, 9, 10], {"advantages": [0, 0.5, 0.5], "logprobs": [0, -1.5, -0.5]})


def test_play_on_a_service_gives_the_local_policys_episodes(tiny_llama):
    weights, limits = load_weights(tiny_llama, FREE), Limits(max_calls=2)

    def sample(ids, most, stop, temperature, seed):
        written = []
        while len(written) < most and not set(written[-1:]) & set(stop):
            logits = weights.model(torch.tensor([ids + written])).logits[0, -1]
            written.append(int(logits.masked_fill(~weights.dialect.grammar.mask(free), -torch.inf).argmax()))
        return [(token, 0.0) for token in written]

    free, remote = weights.dialect.grammar.free, TinkerPolicy(SimpleNamespace(sample=sample), weights.dialect, limits)
    there, here = (
        {episode.key: episode for episode in play_all(assignments(MODULE, range(3)), policy, limits)}
        for policy in (remote, LocalPolicy(weights, limits))
    )
    assert there == here


def test_a_turn_ends_where_the_service_stops_and_an_outage_scores_nothing(tiny_llama):
    dialect, [task] = load_renderer(tiny_llama, FREE)[1], assignments(MODULE, [3])
    replies = [[(token, -1.0) for token in dialect.grammar.encode("Answer: no")]]

    def sample(*request):
        if not replies:
            raise EndpointFailure("It is down.")
        return replies.pop()

    policy = TinkerPolicy(SimpleNamespace(sample=sample), dialect, Limits())
    assert ((episode := play_one(task, policy, Limits())).ending, episode.answer) == ("answered", "no")
    with pytest.raises(EndpointFailure):
        play_one(task, policy, Limits())


@pytest.mark.parametrize(("work", "expired", "first"), [("same", False, 4), ("other", False, 0), ("same", True, 0)])
def test_a_resume_goes_on_from_a_checkpoint_of_the_same_work(tmp_path, monkeypatch, work, expired, first):
    trainer, trained, stop = SimpleNamespace(save_state=lambda seconds=None: lambda: "state"), [], 5

    def trainer_from(state, with_optimizer):
        if expired:
            raise Refused(state)
        return trainer

    def steps(learner, course):
        for number in range(len(course.taken), 7):
            if number == stop:
                raise EndpointFailure("It is down.")
            trained.append(number)
            yield Step(number, {"loss": 1.0}, [Episode(key=str(number))])

    monkeypatch.setattr(checkpoints, "download", lambda *arguments: None)
    service = SimpleNamespace(settings=Tinker(checkpoint_steps=2), new_trainer=lambda *_: trainer)
    service.trainer_from, course = trainer_from, Course(MODULE, 100, Recipe(), Limits(), 0, 1e-3)
    with pytest.raises(EndpointFailure):
        checkpoints.train_with_checkpoints(service, None, steps, course, "same", None, tmp_path / "grpo", id)
    trained, stop, reported = [], None, []
    checkpoints.train_with_checkpoints(service, None, steps, course, work, None, tmp_path / "grpo", reported.append)
    assert trained == list(range(first, 7))
    assert [(step.tokens, step.episodes[0].key) for step in reported] == [(n, str(n)) for n in range(7)]
