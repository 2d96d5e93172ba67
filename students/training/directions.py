"""Keeping a LoRA adapter blind to what all episodes have in common.

A layer's inputs lie mostly along a few directions, which are the same whatever the task says. A random A matrix sees
mostly those, so each step shifts the student's answer for every task at once, and it swings between labels for tens of
steps before it learns which belongs where. With those directions kept out of A, a step acts on what differs.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from peft.tuners.lora import Linear as LoraLinear

from students.backends.cpu.stack import Stack, gated, norm, suits
from students.backends.cpu.tree import Tree

DIRECTIONS = 64  # that each A matrix is kept blind to, under Muon
MOST_GAIN = 2.2  # unfamiliar text has more left after the drop, and a larger gain makes the student break on it
SAMPLE = 800  # tokens in which the directions are found

Directions = dict[torch.Tensor, torch.Tensor]  # orthonormal columns, by the A matrix that is blind to them
_Visit = Callable[[Sequence[torch.Tensor], torch.Tensor], None]  # is given A matrices, and the rows that they read


@torch.no_grad()
def common_directions(model: Any, episodes: Sequence[Sequence[int]], count: int, new: bool) -> Directions:
    """Find the `count` strongest directions of each layer's inputs. They are taken out of a `new` adapter's A."""
    found: Directions = {}

    def visit(downs: Sequence[torch.Tensor], inputs: torch.Tensor) -> None:
        if downs:
            inputs = torch.nn.functional.normalize(inputs.float())
            found.update(dict.fromkeys(downs, strongest := _strongest(inputs, count)))
            for down in downs if new else ():
                _drop(down, strongest, inputs)

    (_through_the_stack if suits(model) else _through_the_model)(model, episodes, visit)
    return found


def _through_the_stack(model: Any, episodes: Sequence[Sequence[int]], visit: _Visit) -> None:
    trees = (Tree(episodes[:end]) for end in range(1, len(episodes)))
    stack, tree = Stack(model), next((tree for tree in trees if len(tree.tokens) >= SAMPLE), Tree(episodes))
    x, turns = stack.embed(tree.tokens, tree.positions)
    for layer in stack.layers:
        x, trace = layer(x, turns, tree.attend)
        visit(layer.qkv.parameters[::2], norm(trace.x, layer.first_norm))
        visit(layer.out.parameters[::2], trace.gathered)
        visit(layer.gate_up.parameters[::2], norm(trace.middle, layer.second_norm))
        visit(layer.down.parameters[::2], gated(trace.gate_up))


def _through_the_model(model: Any, episodes: Sequence[Sequence[int]], visit: _Visit) -> None:
    """The episodes are read as one text: the first whole, and each other from where it parts from those before."""
    tree = Tree(episodes)
    ids = tree.tokens[: max(SAMPLE, len(episodes[0]))][: getattr(model.config, "max_position_embeddings", None)]

    def hook(layer: Any, inputs: tuple[torch.Tensor, ...], output: torch.Tensor) -> None:
        visit([layer.lora_A.default.weight], inputs[0].flatten(0, -2))

    hooks = [layer.register_forward_hook(hook) for layer in model.modules() if isinstance(layer, LoraLinear)]
    try:
        model(input_ids=torch.tensor([ids], device=model.device), logits_to_keep=1, use_cache=False)
    finally:
        for handle in hooks:
            handle.remove()


def _strongest(inputs: torch.Tensor, count: int) -> torch.Tensor:
    count = max(1, min(count, min(inputs.shape) // 4))  # most directions must be left to learn in
    start = torch.randn(len(inputs), count, generator=torch.Generator().manual_seed(0)).to(inputs.device)
    spanned = inputs.T @ (inputs @ (inputs.T @ start))
    return torch.as_tensor(torch.linalg.qr(spanned.cpu()).Q.to(inputs.device))  # MPS has no QR


def _drop(down: torch.Tensor, directions: torch.Tensor, inputs: torch.Tensor) -> None:
    """A is scaled back up, towards the size that its outputs had."""
    before = (inputs @ down.T).norm()
    down -= down @ directions @ directions.T
    down *= before / (inputs @ down.T).norm().clamp(min=before / MOST_GAIN)
