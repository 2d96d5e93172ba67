"""Forward passes for play: the next-token logits of many sequences, each keeping its cache across turns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from students.backends.cpu.stack import Stack, norm, plain_attention, suits
from students.policies.local.footprint import cache_shape

GROWTH = 192  # spare positions in a cache
WORTH_COPYING = 8  # tokens that another sequence has already computed
_PACKED = "teachback_packed"


@dataclass(eq=False)
class Cache:
    """The keys and values of `ids`."""

    ids: list[int] = field(default_factory=list)
    tensors: Any = None


class Runner(Protocol):
    def logits(self, batch: Sequence[tuple[Cache, list[int]]]) -> torch.Tensor:
        """One row for each sequence, whose cache then holds all of it."""


def runner_for(model: Any, int8: bool = False) -> Runner:
    if suits(model):
        return LeanRunner(model, int8)
    return PackedRunner(model) if plain_attention(model) else PlainRunner(model)


def common_prefix(first: list[int], second: list[int]) -> int:
    if second[: len(first)] == first:
        return len(first)
    return next((n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b), len(second))


class PlainRunner:
    """One sequence at a time with the model's own cache. It suits any architecture."""

    def __init__(self, model: Any) -> None:
        self._model = model

    def logits(self, batch: Sequence[tuple[Cache, list[int]]]) -> torch.Tensor:
        rows = []
        for cache, ids in batch:
            if not common_prefix(cache.ids, ids) == len(cache.ids) < len(ids):
                cache.ids, cache.tensors = [], None
            new = torch.tensor([ids[len(cache.ids) :]], device=self._model.device)
            output = self._model(input_ids=new, cache=cache.tensors, use_cache=True, logits_to_keep=1)
            cache.ids, cache.tensors = list(ids), output.cache
            rows.append(output.logits[0, -1])
        return torch.stack(rows)


@dataclass
class _Span:
    """One sequence's new tokens: `rows` of the packed batch, which follow `known` cached ones."""

    layers: Sequence[torch.Tensor]  # its cache, up to the last of them
    rows: slice
    known: int
    mask: torch.Tensor | None


class PackedRunner:
    """All new tokens in one row with no padding, so a step that decodes for some sequences also reads for others.

    A sequence copies whatever prefix another has computed: the system prompt, or the turns that a GRPO group shares.
    """

    def __init__(self, model: Any) -> None:
        config = model.config
        self._model = model
        self._shape = cache_shape(config)
        self._sharing = config.num_attention_heads // config.num_key_value_heads  # heads to a key
        self.donor = Cache()  # the latest newcomer's, which outlives its episode

    def logits(self, batch: Sequence[tuple[Cache, list[int]]]) -> torch.Tensor:
        return self.logits_before(batch, [[len(ids)] for _, ids in batch])

    def logits_before(self, batch: Sequence[tuple[Cache, list[int]]], wanted: Sequence[Sequence[int]]) -> torch.Tensor:
        """A row for each of each sequence's `wanted` positions, which rise: its logits for the token there."""
        tokens: list[int] = []
        positions: list[int] = []
        keep: list[int] = []
        spans, others = [], [self.donor, *(cache for cache, _ in batch)]
        for (cache, ids), places in zip(batch, wanted, strict=True):
            self.donor = self.donor if cache.ids else cache
            known = self._reuse(cache, ids[: places[0] - 1], len(ids), others)
            rows = slice(len(tokens), len(tokens) + len(ids) - known)
            spans.append(_Span(cache.tensors[..., : len(ids), :].unbind(), rows, known, self._mask(known, len(ids))))
            keep += [rows.start + place - 1 - known for place in places]
            tokens += ids[known:]
            positions += range(known, len(ids))
        logits = self._forward(tokens, positions, keep, spans)
        for cache, ids in batch:
            cache.ids = list(ids)
        return logits

    def _forward(self, tokens: list[int], positions: list[int], keep: list[int], spans: list[_Span]) -> torch.Tensor:
        device, config = self._model.device, self._model.config
        usual, config._attn_implementation = config._attn_implementation, _PACKED
        try:
            output = self._model(
                input_ids=torch.tensor([tokens], device=device),
                position_ids=torch.tensor([positions], device=device),
                logits_to_keep=torch.tensor(keep, device=device),
                use_cache=False,
                spans=spans,
            )
        finally:
            config._attn_implementation = usual
        return torch.as_tensor(output.logits[0])

    def _reuse(self, cache: Cache, past: list[int], length: int, others: Sequence[Cache]) -> int:
        """Make room for `length` tokens, and say how many of the `past` ones need no computing."""
        known = common_prefix(cache.ids, past)
        cache.ids = past[:known]
        if cache.tensors is None or cache.tensors.shape[-2] < length:
            *outer, head = self._shape
            old, like = cache.tensors, {"dtype": self._model.dtype, "device": self._model.device}
            cache.tensors = torch.empty(*outer, length + GROWTH, head, **like)
            if known:
                cache.tensors[..., :known, :] = old[..., :known, :]
        for other in others:
            if len(past) - known >= WORTH_COPYING and (shared := common_prefix(other.ids, past)) > known:
                cache.tensors[..., known:shared, :] = other.tensors[..., known:shared, :]
                known = shared
        return known

    def _mask(self, known: int, length: int) -> torch.Tensor | None:
        if length - known == 1:
            return None
        hidden = torch.full((length - known, length), -torch.inf, dtype=self._model.dtype, device=self._model.device)
        return hidden.triu_(known + 1).repeat(self._sharing, 1)


class LeanRunner(PackedRunner):
    def __init__(self, model: Any, int8: bool = False) -> None:
        super().__init__(model)
        self._stack = Stack(model, int8)

    def _forward(self, tokens: list[int], positions: list[int], keep: list[int], spans: list[_Span]) -> torch.Tensor:
        x, turns = self._stack.embed(tokens, positions)
        *lower, last = self._stack.layers
        for index, layer in enumerate(lower):
            x, _ = layer(x, turns, partial(_attend, index, spans))
        x, _ = last(x, turns, partial(_attend, len(lower), spans), keep)
        return self._stack.head(norm(x, self._stack.last_norm))


def _attend(
    layer: int, spans: list[_Span], q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, scale: float | None = None
) -> torch.Tensor:
    """The heads that share a key ask together, so that it is read once."""
    (heads, _, size), fresh, outputs = q.shape, torch.stack([k, v]), []
    for span in spans:
        stored = span.layers[layer]
        stored[:, :, span.known :] = fresh[:, :, span.rows]
        asked = q[:, span.rows].reshape(1, len(k), -1, size)
        gathered = scaled_dot_product_attention(asked, stored[:1], stored[1:], span.mask, scale=scale)
        outputs.append(gathered.reshape(heads, -1, size))
    return torch.cat(outputs, dim=1).transpose(0, 1).flatten(1)


def _attend_in_model(
    module: Any, *tensors: torch.Tensor, spans: list[_Span], scaling: float, **unused: Any
) -> tuple[Any, None]:
    q, k, v = (tensor[0] for tensor in tensors[:3])
    return _attend(module.layer_idx, spans, q, k, v, scaling)[None], None


AttentionInterface.register(_PACKED, _attend_in_model)
