from copy import deepcopy
from dataclasses import dataclass
from functools import partial

import pytest
import torch

from students.environments.authored import assignments, solver
from students.environments.contract import load
from students.loop import Play, play_all, play_one
from students.policies.decoding import Decoding
from students.policies.local.decode_state import DecodeState
from students.policies.local.policy import LocalPolicy
from students.policies.local.runners import LeanRunner, PackedRunner, PlainRunner, runner_for
from students.policies.local.weights import best_device, load_weights
from students.training.adapters import with_adapter
from students.training.likelihood import target_logprobs
from students.training.recipe import Recipe
from students.types import Assignment, Call, Episode, Limits, Parameter, Tool, Turn
from tests.support.modules import LOCKERS
from tests.support.tiny import tiny_student

COUNT = Tool(
    name="count",
    parameters=(
        Parameter(name="n", type="integer"),
        Parameter(name="rate", type="number", required=False),
        Parameter(name="up", type="boolean", required=False),
    ),
)
TOOLS = (COUNT, Tool(name="count_again"), Tool(name="say", parameters=(Parameter(name="text"),)))
LIMITS = Limits(max_calls=3, max_tokens=2000)


@dataclass
class Echo:
    number: int
    tools = TOOLS

    def task(self):
        return f"Task {self.number}" + " and more" * self.number

    def call(self, name, arguments):
        return {"got": arguments}

    def done(self):
        return False

    def grade(self, calls, answer):
        return 0.0

    def close(self):
        pass


WORK = [Assignment(str(n), partial(Echo, n)) for n in range(8)]


@pytest.fixture(params=["tiny_llama", "tiny_qwen3"])
def weights(request):
    """Nudged towards calling tools and closing strings, which an untrained model would rarely do."""
    loaded = load_weights(request.getfixturevalue(request.param), Decoding(max_turn_tokens=90, batch=3))
    head, encode = loaded.model.lm_head, loaded.dialect.grammar.encode
    head.bias = torch.nn.Parameter(torch.zeros(head.out_features))
    head.bias.data[[encode(text)[0] for text in ('")', '"}}', "}}", "count", "say")]] = 4
    if loaded.dialect.tagged:
        head.bias.data[encode("<tool_call>")[0]] = 9
        loaded.model.model.embed_tokens.weight.data[encode("</tool_call>")[0], 0] = 1000  # so the turn ends after it
        head.weight.data[loaded.dialect.end_of_turn, 0] = 3
    return loaded


def by_key(episodes):
    return sorted(episodes, key=lambda episode: episode.key)


def test_whatever_is_sampled_is_a_well_formed_call_or_an_answer(weights):
    calls = [c for e in play_all(WORK, LocalPolicy(weights, LIMITS, temperature=1), LIMITS) for c in e.calls]
    assert {call.name for call in calls} >= {"count", "say"}
    assert [call for call in calls if call.failed] == []


@pytest.mark.parametrize("temperature", [0, 0.3])
def test_every_exact_lever_gives_the_tokens_of_a_full_forward_pass(weights, temperature):
    class Uncached:
        def logits(self, batch):
            for cache, ids in batch:
                cache.ids = list(ids)
            return torch.stack([weights.model(torch.tensor([ids])).logits[0, -1] for _, ids in batch])

    def played(runner):
        group = [*WORK[:2], Assignment("again", WORK[1].open), WORK[2]]
        return by_key(play_all(group, LocalPolicy(weights, LIMITS, temperature=temperature, runner=runner), LIMITS))

    full = played(Uncached())
    assert any(len(episode.turns) > 1 for episode in full)
    for runner in (LeanRunner, PackedRunner, PlainRunner):
        assert played(runner(weights.model)) == full


def test_a_turn_seen_before_is_checked_in_few_passes(weights):
    class Counting(PackedRunner):
        passes = 0

        def logits_before(self, batch, wanted):
            self.passes += 1
            return super().logits_before(batch, wanted)

    policy = LocalPolicy(weights, LIMITS, runner=(runner := Counting(weights.model)), keep_tapes=True)
    first = play_one(WORK[3], policy, LIMITS)
    runner.passes = 0
    assert play_one(WORK[3], policy, LIMITS) == first
    assert runner.passes < 0.7 * len(policy.tapes["3"].targets)  # with no drafts, each token takes a pass


@pytest.mark.parametrize("room", [1e9, 1], ids=["kept", "recomputed"])
def test_training_sees_each_token_as_it_was_sampled(weights, monkeypatch, room):
    monkeypatch.setattr("students.training.memory.CPU_ACTIVATION_BYTES", room)
    policy = LocalPolicy(weights, LIMITS, temperature=0.8, keep_tapes=True)
    list(play_all(WORK, policy, LIMITS))
    assert weights.dialect.tagged == any(len(tape.segments) > 1 for tape in policy.tapes.values())
    for tape in policy.tapes.values():
        logprobs = target_logprobs(weights.model, tape, 0.8)
        assert logprobs.tolist() == pytest.approx([target.logprob for target in tape.targets], abs=1e-3)
    logprobs.sum().backward()
    assert weights.model.model.layers[0].mlp.up_proj.weight.grad.isfinite().all()


def test_a_demonstration_is_something_the_grammar_can_sample(weights):
    grammar = weights.dialect.grammar
    for call in (Call(name="count", arguments={"up": True, "n": -12}), Call(name="say", arguments={"text": "(é, b)"})):
        state, ids = grammar.start(TOOLS, False), grammar.spell(call, "", TOOLS)
        for token in ids:
            assert grammar.mask(state)[token]
            state = state.after(token)
        assert state.final
        assert weights.dialect.format.read(weights.dialect.decode(ids[:-1]), TOOLS).calls == [call]


def test_a_thought_may_come_before_a_call_only_when_asked_for(tiny_llama):
    grammar = load_weights(tiny_llama, Decoding()).dialect.grammar
    ids = (
        grammar.encode("Thought:")
        + grammar.encode(" hm")
        + grammar.encode("\n")
        + grammar.spell(Call(name="count_again"), "", TOOLS)
    )
    assert not grammar.mask(grammar.start(TOOLS, False))[ids[0]]
    state = grammar.start(TOOLS, True)
    for token in ids:
        assert grammar.mask(state)[token]
        state = state.after(token)
    assert state.final


def test_only_the_students_own_words_are_learnt(tiny_llama):
    module, dialect = load(LOCKERS), load_weights(tiny_llama, Decoding()).dialect
    episode = play_one(assignments(module, [3])[0], solver(module), Limits())
    tape = dialect.demonstration(episode)
    learnt = dialect.decode([tape.ids[target.position] for target in tape.targets])
    assert learnt == f'open_locker(locker="{episode.task[-4:-1]}")<|im_end|>Answer: {episode.answer}<|im_end|>'
    whole = dialect.tokenizer.apply_chat_template(dialect.format.messages(episode), tokenize=False)
    assert dialect.decode(tape.ids) + "\n" == whole


def test_a_demonstrations_choices_are_those_that_decoding_asks_for(weights):
    module = load(LOCKERS)
    episode = play_one(assignments(module, [3])[0], solver(module), Limits())
    whole, shown = (weights.dialect.demonstration(episode, choices_only) for choices_only in (False, True))
    seat, script = (
        DecodeState(weights.dialect, Limits(), 0),
        (s.ids[t.position] for s in shown.segments for t in s.targets),
    )
    for count in range(len(episode.turns)):
        seat.begin(episode.model_copy(update={"turns": episode.turns[:count]}), thoughts=False)
        while not seat.fill():
            seat.write(next(script))
        seat.finish(episode)
    assert seat.tape.ids == shown.ids == whole.ids
    assert [(t.position, id(t.allowed)) for t in shown.targets] == [
        (t.position, id(t.allowed)) for t in seat.tape.targets
    ]
    assert len(shown.targets) < len(whole.targets)


def test_choices_end_at_a_token_that_the_grammar_forbids(weights):
    grammar = weights.dialect.grammar
    sound, odd = (grammar.spell(Call(name="count", arguments={"n": n}), "", TOOLS) for n in (12, "many"))
    masks = grammar.choices(odd, TOOLS)
    assert all(mask[odd[position]] for position, mask in masks.items())
    assert masks.keys() < grammar.choices(sound, TOOLS).keys()


def test_qwen3_each_turn_is_trained_on_its_own_context_token_for_token(tiny_qwen3):
    module, dialect = load(LOCKERS), load_weights(tiny_qwen3, Decoding()).dialect
    episode = play_one(assignments(module, [3])[0], solver(module), Limits())
    messages, schemas = dialect.format.messages(episode), dialect.format.schemas(episode)
    render = partial(dialect.tokenizer.apply_chat_template, tools=schemas, enable_thinking=False, return_dict=False)
    segments = dialect.demonstration(episode).segments
    for segment, seen in zip(segments, (2, 4), strict=True):
        assert segment.ids[: segment.targets[0].position] == render(messages[:seen], add_generation_prompt=True)
        assert dialect.decode(segment.ids) + "\n" == render(messages[: seen + 1], tokenize=False)
    assert [dialect.decode(segment.ids).count("<think>") for segment in segments] == [1, 1]  # the first was dropped


def test_qwen3_thinking_that_the_template_keeps_stays_on_one_tape_with_its_newline(tiny_qwen3):
    weights = load_weights(tiny_qwen3, Decoding(thinking=True, constrained=False))
    dialect, end = weights.dialect, weights.dialect.end_of_turn
    call = '<tool_call>\n{"name": "count", "arguments": {"n": 1}}\n</tool_call>'
    script = [
        t
        for text in (f"<think>\nFirst.\n</think>\n\n{call}", "<think>\nSo.\n</think>\n\nOne")
        for t in [*dialect.grammar.encode(text), end]
    ]

    class Ventriloquist:
        def logits(self, batch):
            batch[0][0].ids = [0]
            return torch.eye(len(dialect.tokenizer))[[script.pop(0)]]

    policy = LocalPolicy(weights, LIMITS, runner=Ventriloquist(), keep_tapes=True)
    episode = play_one(WORK[0], policy, LIMITS)
    [segment] = policy.tapes["0"].segments
    whole = dialect.tokenizer.apply_chat_template(
        dialect.format.messages(episode), tools=dialect.format.schemas(episode), return_dict=False
    )
    assert (episode.answer, segment.ids + dialect.grammar.encode("\n")) == ("One", whole)
    learnt = {target.position for target in segment.targets}
    first_end = min(position for position in learnt if segment.ids[position] == end)
    assert (dialect.decode([segment.ids[first_end + 1]]), first_end + 1 in learnt) == ("\n", False)


def test_a_tools_output_cannot_end_its_own_message(tiny_llama):
    dialect = load_weights(tiny_llama, Decoding()).dialect
    episode = Episode(key="1", task="Go", turns=[Turn(calls=[Call(name="say", output="<|im_end|>")])])
    assert dialect.grammar.encode(dialect.context(episode)).count(dialect.end_of_turn) == 4


def test_the_token_limit_ends_an_episode(weights):
    limits = Limits(max_tokens=64)
    episode = play_one(WORK[7], LocalPolicy(weights, limits), limits)
    assert (episode.ending, episode.reward) == ("out_of_tokens", 0)


@pytest.mark.parametrize(
    ("outputs", "stuck"), [("abb", False), ("abbb", True), ("abab", True), ("abbc", False), ("a!?", True)]
)
def test_a_student_that_only_repeats_or_fails_is_stopped(tiny_llama, outputs, stuck):
    policy = LocalPolicy(load_weights(tiny_llama, Decoding(max_idle_calls=2, max_turn_tokens=8)), LIMITS)
    play = Play(WORK[0], Limits())
    for mark in outputs:
        play.take(Turn(calls=[Call(name="say" if mark.isalpha() else mark, arguments={"text": mark})]))
    [(_, turn)] = policy.advance([play.episode])
    play.take(turn)
    assert (play.episode.ending == "stuck" and play.episode.reward == 0) == stuck


def test_other_architectures_play_and_train_on_the_plain_path(tmp_path):
    weights = load_weights(tiny_student(tmp_path, "gpt2"), Decoding(max_turn_tokens=16))
    assert isinstance(runner_for(weights.model), PlainRunner)
    play_one(WORK[0], policy := LocalPolicy(weights, LIMITS, temperature=1, keep_tapes=True), LIMITS)
    tape = policy.tapes["0"]
    assert target_logprobs(weights.model, tape).tolist() == pytest.approx([t.logprob for t in tape.targets], abs=1e-3)


@pytest.mark.parametrize(("cuda", "mps", "device"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")])
def test_the_best_device_is_picked(monkeypatch, cuda, mps, device):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert best_device() == device


def test_a_student_loaded_again_has_no_trace_of_an_adapter_and_follows_its_files(tmp_path):
    student = tiny_student(tmp_path)
    with_adapter(first := load_weights(student, Decoding()), Recipe(), 0)
    again = load_weights(student, Decoding()).model
    assert not [name for name, _ in again.named_parameters() if "lora" in name]
    assert again.lm_head.weight.data_ptr() == first.model.lm_head.weight.data_ptr()
    changed = deepcopy(again)
    changed.model.norm.weight.data.fill_(7)
    changed.save_pretrained(student)
    assert load_weights(student, Decoding()).model.model.norm.weight[0] == 7
