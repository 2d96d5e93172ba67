"""One contract for every family whose chat template TRL ships, each checked against that template itself."""

import json
import re
from datetime import datetime
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from jinja2 import TemplateError
from safetensors.torch import load_file

from blocks.support.errors import TeachbackError
from builder.engine.jobs.machine import survey
from builder.engine.jobs.work import Setting
from students.environments.authored import assignments, solver
from students.environments.contract import load
from students.loop import play_all, play_one
from students.policies.decoding import Decoding
from students.policies.local.policy import LocalPolicy
from students.policies.local.weights import Weights, load_weights
from students.rendering.renderer import Renderer
from students.training.likelihood import target_logprobs
from students.training.recipe import Recipe
from students.types import Limits
from tests.support.families import ARCHITECTURES, NOT_CAUSAL, TEMPLATES, family_of, tiny_family, tokenizer_for
from tests.support.modules import LOCKERS, graded_by
from tests.support.training import grpo, warm_start

MODULE, LIMITS = load(LOCKERS), Limits(max_calls=2)
[TASK] = assignments(MODULE, [3])
CAUSAL = [name for name in TEMPLATES if family_of(name) in ARCHITECTURES]


def each(names, quick):
    return [pytest.param(name, marks=() if name in quick else pytest.mark.slow) for name in names]


def dialect_of(template, **decoding):
    tokenizer = tokenizer_for(template)
    return Renderer(tokenizer, len(tokenizer), Decoding(**decoding))


def conversation(dialect, episode):
    """The episode as transformers documents messages, with the system text in the first user message if need be."""
    [call], answer = episode.calls, episode.answer
    system, user = dialect.format.messages(episode)[:2]
    if dialect.tagged:
        function = {"name": call.name, "arguments": call.arguments}
        rest = [{"role": "assistant", "content": "", "tool_calls": [{"type": "function", "function": function}]}]
        rest += [{"role": "tool", "content": json.dumps(call.output)}, {"role": "assistant", "content": answer}]
    else:
        rest = [{"role": "assistant", "content": f'open_locker(locker="{call.arguments["locker"]}")'}]
        rest += [{"role": "user", "content": json.dumps(call.output)}]
        rest += [{"role": "assistant", "content": f"Answer: {answer}"}]
    try:
        dialect.tokenizer.apply_chat_template([system, user])
    except TemplateError:
        return [user | {"content": f"{system['content']}\n\n{user['content']}"}, *rest]
    return [system, user, *rest]


def recite(dialect, texts, limits=LIMITS):
    """Play with a model that writes these turns, and fails if the grammar leaves it no way to."""

    class Reciter:
        def logits(self, batch):
            [(cache, ids)] = batch
            cache.ids = [0]
            [seat] = policy.seats._live.values()
            turn = [*dialect.grammar.encode(texts[len(turns)]), dialect.end_of_turn]
            assert ids[seat.start :] == turn[: len(ids) - seat.start]
            assert dialect.grammar.mask(seat.state)[token := turn[len(ids) - seat.start]]
            return torch.eye(len(dialect.tokenizer))[[token]]

    class Counting(LocalPolicy):
        def advance(self, episodes):
            turns.extend(done := super().advance(episodes))
            return done

    turns, policy = [], Counting(Weights(None, dialect), limits, runner=Reciter(), keep_tapes=True)
    return play_one(TASK, policy, limits), policy.tapes[TASK.key]


@pytest.mark.parametrize("template", each(CAUSAL, {"qwen2_5", "gemma", "mistral", "mistral_v3", "gptoss", "glm4moe"}))
def test_demonstrations_and_play_are_the_templates_own_tokens(template, monkeypatch):
    dialect, episode = dialect_of(template), play_one(TASK, solver(MODULE), LIMITS)
    chat, tape = conversation(dialect, episode), dialect.demonstration(episode)
    new_year = SimpleNamespace(
        now=lambda: datetime(2026, 1, 1)
    )  # the day that our prompts give, whenever they are made
    monkeypatch.setattr("transformers.utils.chat_template_utils.datetime", new_year)
    render = partial(
        dialect.tokenizer.apply_chat_template,
        tools=dialect.format.schemas(episode),
        enable_thinking=False,
        return_dict=False,
    )
    turns = []  # each one's context and tokens
    for segment in tape.segments:
        positions = [target.position for target in segment.targets]
        starts, ends = ([p for p in positions if p + step not in positions] for step in (-1, 1))
        turns += [(segment.ids[:a], segment.ids[a : b + 1]) for a, b in zip(starts, ends, strict=True)]
    for (context, written), seen in zip(turns, (len(chat) - 3, len(chat) - 1), strict=True):
        prompt, whole = render(chat[:seen], add_generation_prompt=True), render(chat[: seen + 1])
        assert context[: len(prompt)] == prompt
        opening = dialect.decode(context[len(prompt) :])
        if whole[: len(prompt)] == prompt and "<think>" not in dialect.decode(whole[len(prompt) :]):
            assert (context + written)[: len(whole)] == whole[: len(context + written)]
        else:  # the template shows a finished turn otherwise than it asks for one
            assert re.fullmatch(r"\s*(</think>\s*)?", opening)
            assert dialect.decode(written[:-1]).strip() in dialect.decode(whole)
        assert not re.search(r"<think>\s*$", dialect.decode(context))

    played, replayed = recite(dialect, [dialect.decode(written[:-1]) for _, written in turns])
    assert (played.reward, played.calls, played.answer) == (1, episode.calls, episode.answer)
    assert [segment.ids for segment in replayed.segments] == [segment.ids for segment in tape.segments]


@pytest.mark.filterwarnings("error:.*adapter keys")
@pytest.mark.parametrize("family", each(ARCHITECTURES, {"gemma3", "gptoss"}))
def test_a_family_passes_the_preflight_plays_and_learns(family, tmp_path):
    student, decoding = tiny_family(tmp_path / "student", family), Decoding(max_turn_tokens=10)
    recipe, steps = Recipe(rank=4, warm_start_rate=1e-2, group_size=4, temperature=1.5), []
    assert survey(Setting(student, decoding, LIMITS, recipe)).parameters > 0

    weights = load_weights(student, decoding)
    shown = weights.dialect.demonstration(play_one(TASK, solver(MODULE), LIMITS))
    before = target_logprobs(weights.model, shown).mean()
    warm_start(weights, MODULE, 3 * shown.length, recipe, LIMITS, 0, tmp_path / "warm", steps.append)
    learnt = target_logprobs(weights.model.eval(), shown)
    assert learnt.mean() > before
    adapted = load_file(tmp_path / "warm" / "adapter_model.safetensors")
    assert not [name for name in adapted if "vision" in name or "expert" in name]

    weights = load_weights(student, decoding, tmp_path / "warm", trainable=True)
    torch.testing.assert_close(target_logprobs(weights.model.eval(), shown), learnt)
    spread = load(graded_by("sum((answer + str(calls)).encode()) % 97 / 97"))
    weights.dialect.decoding = decoding.model_copy(update={"constrained": False})  # so that short turns differ
    grpo(weights, spread, 1, recipe, LIMITS, 0, tmp_path / "grpo", steps.append)
    assert steps[-1].metrics["gradient"] > 0

    trained = load_weights(student, Decoding(max_turn_tokens=30), tmp_path / "grpo")
    assert trained.adapter_effect > 0
    policy = LocalPolicy(trained, LIMITS, temperature=1, keep_tapes=True)
    assert None not in {episode.reward for episode in play_all(assignments(MODULE, range(2)), policy, LIMITS)}
    for tape in policy.tapes.values():
        sampled = [target.logprob for target in tape.targets]
        assert target_logprobs(trained.model, tape).tolist() == pytest.approx(sampled, abs=2e-3)


@pytest.mark.parametrize("family", each(NOT_CAUSAL, {"qwen3_vl"}))
def test_a_family_that_is_no_causal_model_is_refused_with_the_reason(family, tmp_path):
    with pytest.raises(TeachbackError, match=f"no causal language model for its architecture, {NOT_CAUSAL[family]}"):
        survey(Setting(tiny_family(tmp_path, family), Decoding(), Limits(), Recipe()))


@pytest.mark.parametrize(
    ("file", "change", "reason"),
    [
        ("chat_template.jinja", lambda _: TEMPLATES["idefics3"].read_text(), "leaves out the text"),
        ("chat_template.jinja", lambda _: "{{ raise_exception('Images only') }}", "refuses a plain.*Images only"),
        ("config.json", lambda _: '{"model_type": "mamba"}', "mamba, has no attention"),
        (
            "config.json",
            lambda text: json.dumps(json.loads(text) | {"quantization_config": {"quant_method": "awq"}}),
            "Choose its unquantized checkpoint",
        ),
    ],
)
def test_other_students_that_cannot_work_are_refused_with_the_reason(tmp_path, file, change, reason):
    path = Path(student := tiny_family(tmp_path, "llama3"), file)
    path.write_text(change(path.read_text()))
    with pytest.raises(TeachbackError, match=reason):
        survey(Setting(student, Decoding(), Limits(), Recipe()))


@pytest.mark.parametrize("constrained", [True, False])
@pytest.mark.parametrize(
    ("template", "opening", "bridge"),
    [
        ("gptoss", "<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
        ("qwen3_5_think", "<think>\n", "</think>\n\n"),
        ("deepseek_r1_distill", "<think>\n", "</think>\n\n"),
    ],
)
def test_thinking_is_read_apart_from_the_reply(template, opening, bridge, constrained):
    dialect, solved = (
        dialect_of(template, thinking=True, constrained=constrained),
        play_one(TASK, solver(MODULE), LIMITS),
    )
    replies = [dialect.format.write(turn) for turn in solved.turns]
    episode, tape = recite(dialect, [f"Answer: a guess{bridge}{reply}" for reply in replies])
    assert (episode.reward, episode.calls, episode.answer) == (1, solved.calls, solved.answer)
    assert "a guess" in episode.turns[0].raw
    assert dialect.decode(tape.ids[:-1]).endswith(f"{opening}Answer: a guess{bridge}{replies[1]}")
    shown = dialect.demonstration(solved)
    assert dialect.decode(shown.ids[:-1]).endswith(opening + bridge + replies[1])


def test_a_thought_that_is_cut_off_is_no_answer():
    episode, _ = recite(
        dialect_of("gptoss", thinking=True, max_turn_tokens=8), ["Answer: a long guess, and on it goes"]
    )
    assert (episode.ending, episode.answer) == ("out_of_tokens", "")


def test_constrained_thinking_needs_a_token_that_ends_it():
    with pytest.raises(TeachbackError, match="no single token that ends its thinking"):
        dialect_of("olmo3_think", thinking=True)
    assert dialect_of("olmo3_think", thinking=True, constrained=False).name == "text"


def test_a_turn_ends_as_the_family_ends_it():
    ends = {"glm4moe": "<|user|>", "gptoss": "<|return|>", "laguna": "</assistant>", "gemma": "<end_of_turn>"}
    assert {name: (d := dialect_of(name)).decode([d.end_of_turn]) for name in ends} == ends
