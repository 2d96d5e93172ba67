"""The warm start: supervised LoRA training on the episodes that `solve` plays."""

from collections.abc import Iterator
from itertools import accumulate, count
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from peft import PeftModel
from transformers import TrainerCallback
from trl import SFTConfig, SFTTrainer

from students.environments._derivable import Derivation
from students.environments.authored import _reference_episode
from students.environments.contract import Module, seeds
from students.lean._directions import drop_common_directions
from students.lean.stack import Stack, suits
from students.policies.dialect import Dialect
from students.policies.tape import Tape
from students.policies.weights import Weights
from students.training._demonstrations import Demonstrations
from students.training.adapters import train_and_save, trainer_arguments, with_adapter
from students.training.likelihood import likelihood_for
from students.training.muon import Muon
from students.training.recipe import OnStep, Recipe, Step
from students.types import EnvironmentFault, Episode, Limits

_SAMPLE = 1200  # tokens of demonstrations in which to find the common directions
MAX_MISSES = 50  # seeds in a row with no usable demonstration


def warm_start(
    weights: Weights,
    module: Module,
    budget: int,
    recipe: Recipe,
    limits: Limits,
    seed: int,
    folder: Path,
    on_step: OnStep,
) -> None:
    """One episode a step, until `budget` tokens are spent. The adapter is saved in `folder`."""
    longest = min(limits.max_tokens, recipe.longest_demonstration or limits.max_tokens)
    short = limits.model_copy(update={"max_tokens": longest})
    shown = list(demonstrations(weights.dialect, module, budget, short, seed, recipe.choices_only))
    fresh, model = not isinstance(weights.model, PeftModel), with_adapter(weights, recipe, seed)
    if fresh and recipe.common_directions and suits(model):
        lengths = accumulate(tape.length for _, tape in shown)
        sample = [tape.ids for (_, tape), total in zip(shown, lengths, strict=True) if total - tape.length < _SAMPLE]
        drop_common_directions(Stack(model, weights.dialect.decoding.int8), sample, recipe.common_directions)
    likelihood = likelihood_for(model, weights.dialect.decoding.int8, recipe.backward_share)

    class Trainer(SFTTrainer):
        def compute_loss(self, model: Any, inputs: Any, *unused: Any, **also_unused: Any) -> torch.Tensor:
            tape = shown[int(inputs["row"])][1]
            weight = torch.tensor([target.weight for target in tape.targets], device=model.device)
            return -(likelihood([tape], 1.0)[0] * weight).sum() / weight.sum()

    class Report(TrainerCallback):
        tokens = 0

        def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, float], **unused: Any) -> None:
            if "loss" in logs:
                episode, tape = shown[state.global_step - 1]
                self.tokens += tape.length
                on_step(Step(self.tokens, {"loss": logs["loss"], "gradient": logs["grad_norm"]}, [episode]))

    trainer = Trainer(
        model=model,
        processing_class=weights.dialect.tokenizer,
        train_dataset=Dataset.from_dict({"row": range(len(shown))}),
        data_collator=lambda rows: {"row": torch.tensor(rows[0]["row"])},
        optimizers=(Muon(model, recipe.warm_start_rate) if recipe.warm_start_optimizer == "muon" else None, None),
        args=SFTConfig(
            **trainer_arguments(folder, seed, recipe.report_to),
            learning_rate=recipe.warm_start_rate,
            # A budget buys only tens of steps: short momentum, and the full rate for most of them.
            adam_beta1=0.8,
            adam_beta2=0.99,
            max_grad_norm=0.3,
            lr_scheduler_type="warmup_stable_decay",
            lr_scheduler_kwargs={"num_decay_steps": len(shown) * 2 // 5, "decay_type": "linear"},
            num_train_epochs=1,
            train_sampling_strategy="sequential",  # the seeds are already random
            remove_unused_columns=False,
            dataset_kwargs={"skip_prepare_dataset": True},
        ),
    )
    train_and_save(trainer, Report(), folder)


def demonstrations(
    dialect: Dialect, module: Module, budget: int, limits: Limits, seed: int, choices_only: bool = False
) -> Iterator[tuple[Episode, Tape]]:
    """Episodes that earn 1, fit the token limit and can be learnt from. The last one may cross the budget."""
    misses = 0
    for episode in module.shuffled(seed) if isinstance(module, Demonstrations) else _solutions(module, limits, seed):
        if episode and (tape := dialect.demonstration(episode, choices_only)).length <= limits.max_tokens:
            budget, misses = budget - tape.length, 0
            yield episode, tape
        elif (misses := misses + 1) == MAX_MISSES:
            raise EnvironmentFault(f"On {MAX_MISSES} seeds in a row, {_shortfall(module)} within the token limit.")
        if budget <= 0:
            return


def _solutions(module: Module, limits: Limits, seed: int) -> Iterator[Episode | None]:
    """The module's own solution of each training seed in turn, or None where that is not fit to imitate."""
    derivations: dict[str, Derivation] = {}  # by source, since a curriculum has several
    for number in count():
        [drawn] = seeds(f"warm start {seed}", 1, start=number)
        own, episode = module._for_seed(drawn), _reference_episode(module, drawn, limits)
        if own.sees_world and own.source not in derivations:
            derivations[own.source] = Derivation(own, limits)
        hidden = own.sees_world and derivations[own.source].hidden_words(episode)
        yield episode if episode.reward == 1 and not hidden else None


def _shortfall(module: Module) -> str:
    if isinstance(module, Demonstrations):
        return "no demonstration was"
    return (
        "reference() earned 1 on no episode that a student could have written"
        if module.sees_world
        else "solve() did not earn 1"
    )
