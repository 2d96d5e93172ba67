"""Training on this machine's weights."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from copy import deepcopy
from pathlib import Path

import torch
from peft import PeftModel

from students.backends.cpu.stack import suits
from students.policies.local.engines import TapedPolicy, rollout_policy
from students.policies.local.weights import Weights
from students.rendering.tokenized import TokenizedEpisode
from students.training.adapters import save_adapter, with_adapter
from students.training.directions import DIRECTIONS, Directions, common_directions
from students.training.learner import Lesson
from students.training.likelihood import likelihood_for
from students.training.memory import release_memory
from students.training.muon import Muon
from students.training.recipe import ADAM, Optimizer, Recipe
from students.types import Limits

SHARED_PASS = 4  # episodes that the CPU's own pass takes at once, computing what they share only once


class LocalLearner:
    """A new adapter on `weights`, or the one that they were loaded with."""

    most_steps: int | None = None

    def __init__(self, weights: Weights, recipe: Recipe, seed: int, optimizer: Optimizer) -> None:
        self._new = not isinstance(weights.model, PeftModel)
        self.weights, self.dialect, self._recipe = weights, weights.dialect, recipe
        self._model = model = with_adapter(weights, recipe, seed).eval()
        self._likelihood = likelihood_for(model, self.dialect.decoding.int8, recipe.backward_share)
        self._parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
        self._optimizer = (
            Muon(model, 1.0)
            if optimizer == "muon"
            else torch.optim.Adam(self._parameters, 1.0, (ADAM["beta1"], ADAM["beta2"]), ADAM["eps"], foreach=True)
        )
        self._shares = [group["lr"] for group in self._optimizer.param_groups]  # of the rate
        self._together = SHARED_PASS if suits(model) else 1
        self._blind: Directions = {}
        self._blindness = DIRECTIONS if optimizer == "muon" else 0

    def begin(self, sample: Sequence[TokenizedEpisode]) -> None:
        if self._blindness and sample and not self._blind:
            self._blind = common_directions(self._model, [tape.ids for tape in sample], self._blindness, self._new)

    def step(self, lessons: Sequence[Lesson], rate: float, *, sampled: bool = False) -> dict[str, float]:
        total = 0.0
        for some in (lessons[n : n + self._together] for n in range(0, len(lessons), self._together)):
            weights = torch.tensor([weight for lesson in some for weight in lesson.weights], device=self._model.device)
            (loss := -(self._pass([lesson.tape for lesson in some], sampled) * weights).sum()).backward()
            total += loss.item()
        for down, directions in self._blind.items():
            if down.grad is not None:
                down.grad -= down.grad @ directions @ directions.T
        gradient = torch.nn.utils.clip_grad_norm_(self._parameters, ADAM["grad_clip_norm"], foreach=True)
        for group, share in zip(self._optimizer.param_groups, self._shares, strict=True):
            group["lr"] = rate * share
        self._optimizer.step()
        self._optimizer.zero_grad()
        return {"loss": total, "gradient": float(gradient)}

    def trial_step(
        self, lessons: Sequence[Lesson], rate: float, watched: Sequence[TokenizedEpisode], *, sampled: bool = False
    ) -> tuple[dict[str, float], list[float]]:
        state = self._optimizer.state
        self._kept = [(p.detach().clone(), {key: v.clone() for key, v in state[p].items()}) for p in self._parameters]
        return self.step(lessons, rate, sampled=sampled), self.logprobs(watched, sampled=sampled)

    @torch.no_grad()
    def take_back(self) -> None:
        for parameter, (values, state) in zip(self._parameters, self._kept, strict=True):
            parameter.copy_(values)
            self._optimizer.state[parameter] = deepcopy(state)

    @torch.no_grad()
    def logprobs(self, tapes: Sequence[TokenizedEpisode], *, sampled: bool = False) -> list[float]:
        passes = (self._pass(tapes[n : n + self._together], sampled) for n in range(0, len(tapes), self._together))
        return [value for values in passes for value in values.tolist()]

    @torch.no_grad()
    def untrained_logprobs(self, tape: TokenizedEpisode) -> list[float]:
        ups = [parameter for name, parameter in self._model.named_parameters() if "lora_B" in name]
        kept = [up.clone() for up in ups]
        for up in ups:
            up.zero_()
        bare = self.logprobs([tape])
        for up, values in zip(ups, kept, strict=True):
            up.copy_(values)
        return bare

    def playing(self, limits: Limits, temperature: float, seed: int) -> AbstractContextManager[TapedPolicy]:
        release_memory()
        return rollout_policy(self.weights, limits, temperature, seed)

    def save(self, folder: Path) -> None:
        save_adapter(self._model, folder)

    def _pass(self, tapes: Sequence[TokenizedEpisode], sampled: bool) -> torch.Tensor:
        return torch.cat(list(self._likelihood(tapes, self._recipe.temperature if sampled else 1.0)))
