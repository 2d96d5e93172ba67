"""What a model takes in memory, from its config."""

import math
from typing import Any

ACTIVATION_SHARE = 1 / 4  # of a GPU, for one training pass; layers beyond it are checkpointed


def cache_shape(config: Any) -> tuple[int, int, int, int]:
    """Return the shape of one token's keys and values. Heads need not add up to the hidden size, as in Qwen3-32B."""
    text = config.get_text_config()
    heads = getattr(text, "num_key_value_heads", None) or text.num_attention_heads
    width = getattr(text, "head_dim", None) or text.hidden_size // text.num_attention_heads
    return text.num_hidden_layers, 2, heads, width


def cache_bytes(config: Any, tokens: int, itemsize: int) -> int:
    return math.prod(cache_shape(config)) * tokens * itemsize


def layer_bytes(config: Any, tokens: int, itemsize: int) -> int:
    """What one trained layer keeps for the backward pass. In 16 bits, norms and adapters keep 32-bit copies too."""
    text = config.get_text_config()
    width, wide = text.hidden_size, getattr(text, "intermediate_size", None) or 4 * text.hidden_size
    kept = 10 * width + 4 * wide if itemsize == 4 else 24 * width + 5 * wide
    if experts := _experts_per_token(text):  # each gets a copy of the token, and keeps activations of its own
        kept += experts * (3 * width + 6 * (getattr(text, "moe_intermediate_size", None) or wide))
    return int(tokens * kept * itemsize)


def _experts_per_token(text: Any) -> int:
    """Dense Granite 4 names a number of experts for each token, but has none."""
    if getattr(text, "num_local_experts", None) == 0:
        return 0
    return getattr(text, "num_experts_per_tok", None) or getattr(text, "top_k_experts", None) or 0


def logit_bytes(config: Any, targets: int) -> int:
    """The loss holds four float32 tensors of logits."""
    return int(4 * targets * config.get_text_config().vocab_size * 4)
