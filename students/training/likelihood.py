"""The log-probabilities of a tape's targets, with gradients. Both trainers' losses are built on this."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch

from students.backends.cpu.backward import logits_at
from students.backends.cpu.stack import Stack, plain_attention, suits
from students.backends.cpu.tree import Tree
from students.policies.local.weights import Weights
from students.rendering.tokenized import Segment, TokenizedEpisode
from students.training import memory
from students.types import Episode, Limits

_SHARED_TOKENS = 1024  # of episodes measured in one pass, which computes their common prompt once

# Tapes and a temperature, to each tape's `target_logprobs`.
Likelihood = Callable[[Sequence[TokenizedEpisode], float], Sequence[torch.Tensor]]


def target_logprobs(model: Any, tape: TokenizedEpisode, temperature: float = 1.0) -> torch.Tensor:
    """One value per target, under the mask that it was sampled with. Logits are computed only there."""
    segments = _with_targets([tape])
    packs = [segments] if plain_attention(model) else [[segment] for segment in segments]
    return torch.cat([_logprobs(partial(_model_logits, model), pack, temperature) for pack in packs])


def likelihood_for(model: Any, int8: bool = False, backward_share: float = 1.0) -> Likelihood:
    """On the lean stack where it suits, in one pass that the tapes share."""
    if not suits(model):
        return lambda tapes, temperature: [target_logprobs(model, tape, temperature) for tape in tapes]
    logits = partial(logits_at, Stack(model, int8), share=backward_share, room=memory.CPU_ACTIVATION_BYTES)
    return lambda tapes, temperature: _logprobs(logits, _with_targets(tapes), temperature).split(
        [len(tape.targets) for tape in tapes]
    )


@torch.no_grad()
def choice_likelihoods(weights: Weights, solved: Sequence[Episode], limits: Limits) -> dict[str, float]:
    """By key, the geometric mean of the chances that the student gives each choice of a scripted episode.

    Where there are calls, the answer's wording is left out, since many wordings are right. So is an episode that
    failed or does not fit the limits.
    """
    tapes = {}
    for episode in (episode for episode in solved if episode.reward is not None):
        tape = weights.dialect.demonstration(episode, choices_only=True)
        if episode.calls and not episode.turns[-1].calls:
            calls = weights.dialect.demonstration(episode.model_copy(update={"turns": episode.turns[:-1]}), True)
            wording = len(tape.targets) - len(calls.targets) - 1  # the answer's first choice is to stop calling
            del tape.segments[-1].targets[len(tape.segments[-1].targets) - max(0, wording) :]
        if tape.targets and tape.length <= limits.max_tokens:
            tapes[episode.key] = tape
    if not tapes:
        return {}
    likelihood, listed = likelihood_for(weights.model, weights.dialect.decoding.int8), list(tapes.values())
    size = max(1, _SHARED_TOKENS // max(tape.length for tape in listed))
    values = (value for start in range(0, len(listed), size) for value in likelihood(listed[start : start + size], 1.0))
    return {key: float(value.mean().exp()) for key, value in zip(tapes, values, strict=True)}


def _with_targets(tapes: Sequence[TokenizedEpisode]) -> list[Segment]:
    return [segment for tape in tapes for segment in tape.segments if segment.targets]


def _logprobs(
    logits_of: Callable[[Tree, torch.Tensor], torch.Tensor], segments: Sequence[Segment], temperature: float
) -> torch.Tensor:
    tree = Tree([segment.ids[: segment.targets[-1].position] for segment in segments])
    masks: dict[tuple[int, int], torch.Tensor | None] = {}  # by row and mask; tapes that agree so far share both
    places, chosen = [], []
    for segment, path in zip(segments, tree.paths, strict=True):
        for target in segment.targets:
            places.append((path[target.position - 1], id(target.allowed)))
            masks[places[-1]] = target.allowed
            chosen.append(segment.ids[target.position])
    logits = logits_of(tree, torch.tensor([row for row, _ in masks])).float()
    logits = logits if temperature == 1 else logits / temperature
    if allowed := [mask for mask in masks.values() if mask is not None]:
        logits = logits.where(torch.stack(allowed).to(logits.device), -torch.inf)
    order = {place: index for index, place in enumerate(masks)}
    return logits.log_softmax(-1)[[order[place] for place in places], chosen]


def _model_logits(model: Any, tree: Tree, rows: torch.Tensor) -> torch.Tensor:
    device = model.device
    inputs = {"input_ids": torch.tensor([tree.tokens], device=device)}
    if len(tree.paths) > 1:
        inputs["attention_mask"] = tree.mask()[None, None].to(device)
        inputs["position_ids"] = torch.tensor([tree.positions], device=device)
    with memory.economical(model, len(tree.tokens), len(rows)):
        return torch.as_tensor(model(**inputs, logits_to_keep=rows.to(device), use_cache=False).logits[0])
