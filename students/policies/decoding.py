"""How local weights are prompted and decoded. Every student of a contest, the baseline too, shares one setting."""

from typing import Literal

from pydantic import Field

from blocks.support.files import Strict

TURN_TOKENS = 384


class Decoding(Strict):
    constrained: bool = True  # only a well-formed call or an answer can be written
    thinking: bool = False  # for chat templates that have a thinking mode
    describe_tools: bool = False  # in the text format, list docstrings beside the signatures
    # A contest measures these two as it starts, where they are None. Elsewhere None is TURN_TOKENS, and no limit.
    max_turn_tokens: int | None = Field(default=None, ge=8)
    max_idle_calls: int | None = Field(default=None, ge=1)  # failed or repeated calls in a row that end an episode
    batch: int = Field(default=16, ge=1, le=256)  # episodes in play at once
    engine: Literal["torch", "vllm"] = "torch"  # vLLM is for GPUs: docs/gpu.md
    int8: bool = False  # on an x86 CPU, multiply by the frozen weights in 8 bits, in play and in training

    @property
    def turn_tokens(self) -> int:
        return self.max_turn_tokens or TURN_TOKENS
