"""What a model takes in memory, from its config."""

import math
from typing import Any

ACTIVATION_SHARE = 1 / 4  # of a GPU, for one training pass; layers beyond it are checkpointed


def cache_shape(config: Any) -> tuple[int, int, int, int]:
    """Of one token's keys and values. Heads need not add up to the hidden size: Qwen3-32B's are 1.6 times as wide."""
    text = config.get_text_config()
    heads = getattr(text, "num_key_value_heads", None) or text.num_attention_heads
    width = getattr(text, "head_dim", None) or text.hidden_size // text.num_attention_heads
    return text.num_hidden_layers, 2, heads, width


def cache_bytes(config: Any, tokens: int, itemsize: int) -> int:
    return math.prod(cache_shape(config)) * tokens * itemsize


def layer_bytes(config: Any, tokens: int, itemsize: int) -> int:
    """What one trained layer keeps for the backward pass. In 16 bits, norms and adapters keep copies besides."""
    width = config.hidden_size
    wide = getattr(config, "intermediate_size", None) or 4 * width
    return int(tokens * (10 * width + 4 * wide if itemsize == 4 else 15 * width + 5 * wide) * itemsize)


def logit_bytes(config: Any, targets: int) -> int:
    """The loss holds four float32 tensors of logits."""
    return int(4 * targets * config.vocab_size * 4)
