"""The same work with transformers and TRL as they come."""

import os
import tempfile
import time

import torch
from datasets import Dataset
from peft import LoraConfig
from transformers import TrainerCallback
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

from students.environments.authored import grouped
from students.environments.contract import seeds
from students.loop import play_all
from students.policies.local.policy import LocalPolicy
from students.policies.local.runners import PlainRunner
from students.policies.local.weights import best_device, uses_bf16
from tests.benchmarks.speed import workload
from tests.benchmarks.speed.workload import ADAPTER, LIMITS, RECIPE, Timing, module, student
from tests.support.training import flatten


class GeneratePolicy(LocalPolicy):
    """One left-padded `generate` for each turn, as in TRL's tool loop. Our grammar picks each token from its logits."""

    def __init__(self, weights, **options):
        super().__init__(weights, LIMITS, runner=PlainRunner(weights.model), **options)
        self._model, self._end = weights.model, weights.dialect.end_of_turn

    @torch.no_grad()
    def advance(self, episodes):
        if turns := self.seats.ready(episodes):
            return turns
        seats = [self.seats.of(episode) for episode in episodes]
        starts = [len(seat.tape.ids) for seat in seats]
        width = max(starts)

        def pick(ids, scores):
            picked, written = torch.full_like(scores, -torch.inf), ids.shape[1] - width
            for row, (seat, start) in enumerate(zip(seats, starts, strict=True)):
                if len(seat.tape.ids) == start + written and not seat.fill():
                    self._choose(seat, scores[row].float().cpu())
                    seat.fill()
                picked[row, (seat.tape.ids[start + written :] or [self._end])[0]] = 0
            return picked

        self._model.generate(
            input_ids=torch.tensor([[self._end] * (width - len(s.tape.ids)) + s.tape.ids for s in seats]).to(
                self._model.device
            ),
            attention_mask=torch.tensor([[0] * (width - n) + [1] * n for n in starts]).to(self._model.device),
            logits_processor=[pick],
            max_new_tokens=max(seat.room for seat in seats),
            eos_token_id=self._end,
            pad_token_id=self._end,
            do_sample=False,
            use_cache=True,
        )
        return self.seats.ready(episodes)


def merged():
    weights = student(ADAPTER, trainable=True)
    weights.model = weights.model.merge_and_unload().eval()
    return weights


def rollouts():
    return workload.time_rollouts(GeneratePolicy(merged()))


def training(checkpointing):
    weights, moments = student(), []

    class Clock(TrainerCallback):
        def on_step_end(self, *arguments, **options):
            moments.append(time.perf_counter())

    sft(weights, workload.tapes(weights), [Clock()], **({} if checkpointing else {"activation_checkpointing": False}))
    return workload.after_the_first(moments)


def sft(weights, tapes, callbacks=None, **settings):
    """Trains one tape a step, and gives the trainer."""
    rows = [{"input_ids": ids, "completion_mask": mask} for ids, mask in map(flatten, tapes)]
    with tempfile.TemporaryDirectory() as scratch:
        trainer = SFTTrainer(
            model=weights.model,
            processing_class=weights.dialect.tokenizer,
            train_dataset=Dataset.from_list(rows),
            peft_config=LoraConfig(r=RECIPE.rank, lora_alpha=2 * RECIPE.rank, target_modules="all-linear"),
            callbacks=callbacks,
            args=SFTConfig(
                **_arguments(scratch) | settings,
                num_train_epochs=1,
                max_length=None,
                completion_only_loss=True,
                train_sampling_strategy="sequential",
            ),
        )
        trainer.train()
    return trainer


def grpo_step():
    """TRL's tool loop needs a chat template with tools, which SmolLM2 lacks, so `GeneratePolicy` stands in for it."""
    os.environ["TRL_EXPERIMENTAL_SILENCE"] = "1"
    weights, played = student(ADAPTER, trainable=True), []

    def play(prompts, trainer):
        policy = GeneratePolicy(weights, temperature=RECIPE.temperature, keep_tapes=True)
        weights.model.eval()
        played.extend(play_all(grouped(module(), [int(prompts[0])], RECIPE.group_size), policy, LIMITS))
        weights.model.train()
        rows = [flatten(policy.tapes[episode.key]) for episode in played]
        return {
            "prompt_ids": [ids[:1] for ids, _ in rows],
            "completion_ids": [ids[1:] for ids, _ in rows],
            "env_mask": [mask[1:] for _, mask in rows],
            "logprobs": None,
            "earned": [episode.reward for episode in played],
        }

    with tempfile.TemporaryDirectory() as scratch:
        start = time.perf_counter()
        GRPOTrainer(
            model=weights.model,
            processing_class=weights.dialect.tokenizer,
            train_dataset=Dataset.from_dict({"prompt": [str(seed) for seed in seeds("grpo 0", 1)]}),
            reward_funcs=lambda earned, **unused: earned,
            rollout_func=play,
            args=GRPOConfig(
                **_arguments(scratch),
                max_steps=1,
                num_generations=RECIPE.group_size,
                gradient_accumulation_steps=RECIPE.group_size,
                max_completion_length=LIMITS.max_tokens,
            ),
        ).train()
    return Timing(len(played), time.perf_counter() - start, workload.transcripts(played))


def _arguments(folder):
    """A batch of one spares it padding, and on a CPU bfloat16 would slow it threefold."""
    hardware = {"use_cpu": best_device() == "cpu", "bf16": uses_bf16(), "per_device_train_batch_size": 1}
    return hardware | {"output_dir": folder, "save_strategy": "no", "report_to": "none", "disable_tqdm": True}
