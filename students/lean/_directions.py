"""Starting a LoRA adapter blind to what all episodes have in common.

A layer's inputs lie mostly along a few directions, which are the same whatever the task says. A random A matrix sees
mostly those, so each step shifts the student's answer for every task at once, and it swings between labels for tens of
steps before it learns which belongs where. With those directions taken out of A, a step acts on what differs.
"""

from collections.abc import Sequence

import torch

from students.lean.projection import Projection
from students.lean.stack import Stack, gated, norm
from students.lean.tree import Tree

MOST_GAIN = 2.2  # unfamiliar text has more left after the drop, and a larger gain makes the student break on it


@torch.no_grad()
def drop_common_directions(stack: Stack, episodes: Sequence[Sequence[int]], count: int) -> None:
    """Take the `count` strongest directions of each layer's inputs on `episodes` out of the A matrices."""
    tree = Tree(episodes)
    x, turns = stack.embed(tree.tokens, tree.positions)
    for layer in stack.layers:
        x, trace = layer(x, turns, tree.attend)
        _drop(layer.qkv, norm(trace.x, layer.first_norm), count)
        _drop(layer.out, trace.gathered, count)
        _drop(layer.gate_up, norm(trace.middle, layer.second_norm), count)
        _drop(layer.down, gated(trace.gate_up), count)


def _drop(projection: Projection, inputs: torch.Tensor, count: int) -> None:
    """A is scaled back up, towards the size that its outputs had."""
    if not (downs := projection.parameters[::2]):
        return
    inputs = torch.nn.functional.normalize(inputs)
    count = max(1, min(count, min(inputs.shape) // 4))  # most directions must be left to learn in
    strongest = torch.linalg.qr(inputs.T @ (inputs @ (inputs.T @ torch.randn(len(inputs), count)))).Q
    for down in downs:
        before = (inputs @ down.T).norm()
        down -= down @ strongest @ strongest.T
        down *= before / (inputs @ down.T).norm().clamp(min=before / MOST_GAIN)
