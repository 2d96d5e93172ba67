"""GRPO on the environment's own reward. This is the only file that touches TRL's experimental `rollout_func`."""

import os
import random
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from datasets import Dataset
from transformers import TrainerCallback
from trl import GRPOConfig, GRPOTrainer

from students.environments.authored import grouped
from students.environments.contract import Module, seeds
from students.lean.stack import suits
from students.loop import play_all
from students.policies.engines import rollout_policy
from students.policies.tape import Tape
from students.policies.weights import Weights
from students.training.adapters import train_and_save, trainer_arguments, with_adapter
from students.training.economy import release_memory
from students.training.likelihood import likelihood_for
from students.training.recipe import OnStep, Recipe, Step
from students.types import Episode, Limits

SHORTEST_EPISODE = 32  # tokens; it only bounds how many seeds a budget could need
SHARED_PASS = 4  # episodes of a group that the lean stack takes at once, computing what they share only once


def grpo(
    weights: Weights,
    module: Module,
    budget: int,
    recipe: Recipe,
    limits: Limits,
    seed: int,
    folder: Path,
    on_step: OnStep,
    *,
    shuffle_rewards: bool = False,
) -> None:
    """Train until `budget` tokens have been played; the last step may cross it. The adapter is saved in `folder`."""
    os.environ["TRL_EXPERIMENTAL_SILENCE"] = "1"
    model = with_adapter(weights, recipe, seed)
    rollouts = _Rollouts(weights, module, recipe, limits, seed, shuffle_rewards)
    per_step = recipe.group_size * recipe.groups_per_step
    together = max(n for n in range(1, SHARED_PASS + 1) if recipe.group_size % n == 0) if suits(model) else 1
    steps = budget // (per_step * SHORTEST_EPISODE) + 1

    class Trainer(GRPOTrainer):
        def _get_per_token_logps_and_entropies(
            self, model: Any, input_ids: Any, attention_mask: Any, logits_to_keep: int, *unused: Any, **also_unused: Any
        ) -> tuple[torch.Tensor, torch.Tensor, None]:
            played = [ids[mask.bool()].tolist() for ids, mask in zip(input_ids, attention_mask, strict=True)]
            logprobs = rollouts.logprobs(played, logits_to_keep)
            return logprobs, torch.zeros_like(logprobs), None

    class Report(TrainerCallback):
        def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, float], **unused: Any) -> None:
            if "loss" in logs:
                metrics = rollouts.metrics | {"loss": logs["loss"], "gradient": logs["grad_norm"]}
                on_step(Step(rollouts.tokens, metrics, rollouts.episodes))
                control.should_training_stop = rollouts.tokens >= budget

    def environment_reward(earned: list[float | None], **unused: Any) -> list[float | None]:
        return earned

    # No column but the prompt reaches rollout_func, so the prompt is the seed.
    prompts = [str(number) for number in seeds(f"grpo {seed}", steps * recipe.groups_per_step)]
    trainer = Trainer(
        model=model,
        processing_class=weights.dialect.tokenizer,
        train_dataset=Dataset.from_dict({"prompt": prompts}),
        reward_funcs=environment_reward,
        rollout_func=rollouts.play,
        args=GRPOConfig(
            **trainer_arguments(folder, seed, recipe.report_to) | {"per_device_train_batch_size": together},
            learning_rate=recipe.grpo_rate,
            lr_scheduler_type="constant",
            max_steps=steps,
            num_generations=recipe.group_size,
            gradient_accumulation_steps=per_step // together,
            temperature=recipe.temperature,
            max_completion_length=limits.max_tokens,
            shuffle_dataset=False,
            disable_dropout=True,
            beta=0.0,
        ),
    )
    train_and_save(trainer, Report(), folder)


def flatten(tape: Tape) -> tuple[list[int], list[int]]:
    """A tape as TRL's one row: its segments end to end, and a mask that is 1 where the student chose a token."""
    ids, mask = [], []
    for segment in tape.segments:
        chosen = {target.position for target in segment.targets}
        ids += segment.ids
        mask += [int(position in chosen) for position in range(len(segment.ids))]
    return ids, mask


class _Rollouts:
    """Plays a step's groups, and keeps their tapes so that the loss sees each token as it was sampled."""

    def __init__(
        self, weights: Weights, module: Module, recipe: Recipe, limits: Limits, seed: int, shuffle: bool
    ) -> None:
        self._weights, self._module, self._recipe, self._limits, self._seed = weights, module, recipe, limits, seed
        self._shuffler = random.Random(seed) if shuffle else None
        self._likelihood = likelihood_for(weights.model, weights.dialect.decoding.int8, recipe.backward_share)
        self._tapes: dict[tuple[int, ...], Tape] = {}
        self.tokens = 0
        self.episodes: list[Episode] = []
        self.metrics: dict[str, float] = {}

    def play(self, prompts: list[str], trainer: Any) -> dict[str, Any]:
        size = self._recipe.group_size
        work = grouped(self._module, map(int, prompts[::size]), size)  # TRL has repeated each prompt
        release_memory()
        with rollout_policy(self._weights, self._limits, self._recipe.temperature, self._seed) as policy:
            played = {episode.key: episode for episode in play_all(work, policy, self._limits)}
        self.episodes = [played[assignment.key] for assignment in work]
        groups = [self._rewards(self.episodes[start : start + size]) for start in range(0, len(work), size)]
        rows: dict[str, list[Any]] = {"prompt_ids": [], "completion_ids": [], "env_mask": []}
        self._tapes = {}
        for index, episode in enumerate(self.episodes):
            tape = policy.tapes.get(episode.key, Tape())
            self.tokens += max(tape.length, SHORTEST_EPISODE)
            ids, mask = flatten(tape) if tape.targets else ([self._weights.dialect.end_of_turn] * 2, [0, 0])
            if tape.targets and not _flat(groups[index // size]):  # a flat group has no gradient to compute
                self._tapes[tuple(ids)] = tape
            rows["prompt_ids"].append(ids[:1])
            rows["completion_ids"].append(ids[1:])
            rows["env_mask"].append(mask[1:] if episode.reward is not None else [0] * len(mask[1:]))
        self.metrics = {"flat_groups": fmean(map(_flat, groups))}
        if graded := [episode.reward for episode in self.episodes if episode.reward is not None]:
            self.metrics["reward"] = fmean(graded)
        return rows | {"logprobs": None, "earned": [reward for group in groups for reward in group]}

    def logprobs(self, played: Sequence[Sequence[int]], width: int) -> torch.Tensor:
        """TRL's rows, filled in where the student chose a token."""
        rows = torch.zeros(len(played), width, device=self._weights.model.device)
        tapes = {row: tape for row, ids in enumerate(played) if (tape := self._tapes.get(tuple(ids)))}
        if not tapes:
            return rows.requires_grad_()
        release_memory()
        for row, values in zip(tapes, self._likelihood(list(tapes.values()), self._recipe.temperature), strict=True):
            rows[row, torch.tensor(flatten(tapes[row])[1][1:]).nonzero()[:, 0]] = values
        return rows

    def _rewards(self, group: Sequence[Episode]) -> list[float | None]:
        """A failed episode has no reward, and TRL gives it no advantage."""
        rewards = [episode.reward for episode in group]
        if self._shuffler:
            self._shuffler.shuffle(rewards)
        return rewards


def _flat(rewards: Sequence[float | None]) -> bool:
    return len(set(rewards) - {None}) < 2
