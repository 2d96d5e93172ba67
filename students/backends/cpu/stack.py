"""The forward pass, on rows of tokens. Whoever calls it says which tokens attend to which."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch.nn.functional import silu

from students.backends.cpu.matrices import Packing
from students.backends.cpu.projection import Projection, is_plain

# Queries, keys and values as (heads, tokens, size), to what each token gathers as (tokens, heads × size).
Attend = Callable[[torch.Tensor, torch.Tensor, torch.Tensor], torch.Tensor]


def plain_attention(model: Any) -> bool:
    """Whether every layer is ordinary causal attention, which packing and shared prefixes rely on."""
    config = model.config
    layers = set(getattr(config, "layer_types", None) or ["full_attention"])
    like_llama = config.model_type in ("llama", "qwen2", "qwen3") and layers == {"full_attention"}
    return like_llama or _is_dense_granite(config)


def _is_dense_granite(config: Any) -> bool:
    """Granite 4 with no experts or state-space layers is a Llama with four multipliers."""
    if config.model_type != "granitemoehybrid" or config.num_local_experts:
        return False
    return set(config.layers_block_type) == {"full_attention"} and config.position_embedding_type == "rope"


def suits(model: Any) -> bool:
    """Its packed products are for CPUs. Anything else runs on the model's own code."""
    linears = (module for name, module in model.named_modules() if name.endswith(("_proj", "_linear", "lm_head")))
    on_cpu = model.device.type == "cpu" and model.dtype == torch.float32
    return on_cpu and plain_attention(model) and model.config.hidden_act == "silu" and all(map(is_plain, linears))


class Trace(NamedTuple):
    """What a layer's backward pass needs of its forward pass."""

    x: torch.Tensor
    qkv: torch.Tensor
    gathered: torch.Tensor
    middle: torch.Tensor
    gate_up: torch.Tensor


def norm(x: torch.Tensor, module: Any) -> torch.Tensor:
    mean_square = torch.linalg.vector_norm(x, dim=-1, keepdim=True).square() / x.shape[-1]
    return (x * torch.rsqrt(mean_square + module.variance_epsilon)).mul_(module.weight)


def gated(gate_up: torch.Tensor) -> torch.Tensor:
    gate, up = gate_up.chunk(2, dim=1)
    return silu(gate).mul_(up)


class Layer:
    def __init__(self, packing: Packing, block: Any) -> None:
        self._attention = attention = block.self_attn
        self.first_norm, self.second_norm = block.input_layernorm, block.post_attention_layernorm
        self.qkv = Projection(packing, attention.q_proj, attention.k_proj, attention.v_proj)
        if hasattr(block, "shared_mlp"):
            widening, narrowing = [block.shared_mlp.input_linear], block.shared_mlp.output_linear
        else:
            widening, narrowing = [block.mlp.gate_proj, block.mlp.up_proj], block.mlp.down_proj
        residual = getattr(block, "residual_multiplier", 1.0)
        self.out = Projection(packing, attention.o_proj, scale=residual)
        self.gate_up = Projection(packing, *widening)
        self.down = Projection(packing, narrowing, scale=residual)
        self._query_scale = attention.scaling / attention.head_dim**-0.5
        self.parameters = [p for part in (self.qkv, self.out, self.gate_up, self.down) for p in part.parameters]

    def __call__(
        self, x: torch.Tensor, turns: torch.Tensor, attend: Attend, wanted: list[int] | slice = slice(None)
    ) -> tuple[torch.Tensor, Trace]:
        """The output at the `wanted` rows."""
        qkv = self.qkv(norm(x, self.first_norm))
        gathered = attend(*self.heads(qkv, turns))
        middle = self.out(gathered[wanted]).add_(x[wanted])
        gate_up = self.gate_up(norm(middle, self.second_norm))
        return self.down(gated(gate_up)).add_(middle), Trace(x, qkv, gathered, middle, gate_up)

    def heads(self, qkv: torch.Tensor, turns: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        size = self._attention.head_dim
        q, k, v = (part.unflatten(1, (-1, size)) for part in qkv.split(self.qkv.widths, dim=1))
        if hasattr(self._attention, "q_norm"):
            q, k = norm(q, self._attention.q_norm), norm(k, self._attention.k_norm)
        cos, sin = turns
        q, k = (part.roll(size // 2, -1).mul_(sin).addcmul_(part, cos) for part in (q, k))
        q = q if self._query_scale == 1 else q * self._query_scale
        return q.transpose(0, 1), k.transpose(0, 1), v.transpose(0, 1)


class Stack:
    """It follows the adapter's weights as they train."""

    def __init__(self, model: Any, int8: bool = False) -> None:
        self._body, packing = model.get_decoder(), Packing(model.name_or_path, int8)
        self.int8 = int8
        self.layers = [Layer(packing, block) for block in self._body.layers]
        self.last_norm = self._body.norm
        logit_scale = 1 / getattr(model.config, "logits_scaling", 1)
        self.head = Projection(packing, model.get_output_embeddings(), scale=logit_scale)

    def embed(self, tokens: list[int], positions: list[int]) -> tuple[torch.Tensor, torch.Tensor]:
        """The first layer's input, and each token's rotary turn: its cosines, and its sines with their signs."""
        x = self._body.embed_tokens(torch.tensor(tokens)) * getattr(self._body, "embedding_multiplier", 1)
        turns = torch.cat(self._body.rotary_emb(x, torch.tensor([positions])))[:, :, None]
        turns[1, ..., : turns.shape[-1] // 2].neg_()
        return x, turns
