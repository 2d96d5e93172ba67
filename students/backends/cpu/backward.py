"""A pass with gradients for the adapter. The backward half works only on the rows that carry gradient.

Rows whose gradient is zero are always skipped. With `share` under 1, each sublayer also keeps just that share of the
rows, those with the largest gradient. Few tokens hold nearly all of it, so the direction barely changes.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.nn.functional import silu

from students.backends.cpu.projection import Gradients
from students.backends.cpu.stack import Layer, Stack, Trace, norm
from students.backends.cpu.tree import Tree


def logits_at(stack: Stack, tree: Tree, rows: torch.Tensor, share: float, room: float) -> torch.Tensor:
    """Layers whose traces will not fit in `room` bytes keep their input alone, and are computed again."""
    parameters = [p for layer in stack.layers for p in layer.parameters] + stack.head.parameters
    return torch.as_tensor(_Step.apply(_Pass(stack, tree, rows, share, room), *parameters))


class _Pass:
    def __init__(self, stack: Stack, tree: Tree, rows: torch.Tensor, share: float, room: float) -> None:
        self._stack, self._tree, self._rows, self._room = stack, tree, rows, room
        self._most = math.ceil(share * len(tree.tokens))
        self._kept: list[tuple[Layer, Trace | torch.Tensor]] = []
        self.gradients: Gradients = {}

    def forward(self) -> torch.Tensor:
        x, self._turns = self._stack.embed(self._tree.tokens, self._tree.positions)
        for layer in self._stack.layers:
            x, trace = (
                self._last_layer(x) if layer is self._stack.layers[-1] else layer(x, self._turns, self._tree.attend)
            )
            if self._kept or layer.parameters:
                if self._stack.int8:  # whose own rounding is far coarser
                    trace = Trace(*(part.bfloat16() for part in trace))
                self._room -= sum(part.nbytes for part in trace)
                self._kept.append((layer, trace if self._room > 0 else trace.x))
        self._last = x
        return self._stack.head(norm(x[self._rows], self._stack.last_norm))

    def _last_layer(self, x: torch.Tensor) -> tuple[torch.Tensor, Trace]:
        """Past its attention, only the rows with logits are worked out. The others are left at zero."""
        rows = self._rows.unique()
        y, trace = self._stack.layers[-1](x, self._turns, self._tree.attend, rows.tolist())
        y, middle, gate_up = (
            part.new_zeros(len(x), part.shape[1]).index_copy_(0, rows, part)
            for part in (y, trace.middle, trace.gate_up)
        )
        return y, trace._replace(middle=middle, gate_up=gate_up)

    def backward(self, d_logits: torch.Tensor) -> None:
        normed, back = _pullback(partial(norm, module=self._stack.last_norm), self._last[self._rows])
        dx = torch.zeros_like(self._last)
        dx.index_add_(0, self._rows, back(self._stack.head.backward(normed, d_logits, self.gradients)))
        while self._kept and dx.any():
            layer, kept = self._kept.pop()
            trace = kept if isinstance(kept, Trace) else layer(kept.float(), self._turns, self._tree.attend)[1]
            self._through_mlp(layer, trace, dx)
            self._through_attention(layer, trace, dx)

    def _through_mlp(self, layer: Layer, trace: Trace, dx: torch.Tensor) -> None:
        rows = self._strongest(dx)
        gate, up = _take(trace.gate_up, rows).chunk(2, dim=1)
        opened, d_gate_up = silu(gate), gate.new_empty(len(rows), 2 * gate.shape[1])
        d_active = layer.down.backward(opened * up, _take(dx, rows), self.gradients)
        d_gate, d_up = d_gate_up.chunk(2, dim=1)
        torch.mul(d_active, opened, out=d_up)
        torch.ops.aten.silu_backward.grad_input(d_active.mul_(up), gate, grad_input=d_gate)
        normed, back = _pullback(partial(norm, module=layer.second_norm), _take(trace.middle, rows))
        dx.index_add_(0, rows, back(layer.gate_up.backward(normed, d_gate_up, self.gradients)))

    def _through_attention(self, layer: Layer, trace: Trace, dx: torch.Tensor) -> None:
        asking = self._strongest(dx)
        d_gathered = layer.out.backward(_take(trace.gathered, asking), _take(dx, asking), self.gradients)
        (q, k, v), back = _pullback(partial(layer.heads, turns=self._turns), trace.qkv.float())
        d_qkv = back(self._tree.attend_backward(q, k, v, asking, d_gathered))
        rows = self._strongest(d_qkv)
        normed, back = _pullback(partial(norm, module=layer.first_norm), _take(trace.x, rows))
        dx.index_add_(0, rows, back(layer.qkv.backward(normed, _take(d_qkv, rows), self.gradients)))

    def _strongest(self, gradient: torch.Tensor) -> torch.Tensor:
        sizes = torch.linalg.vector_norm(gradient, dim=1)
        return sizes.topk(max(1, min(self._most, int(sizes.count_nonzero())))).indices.sort().values


def _take(tensor: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    """The sorted `rows` of the tensor. If they are its first, as they are where nothing is skipped, it is no copy."""
    return (tensor[: len(rows)] if rows[-1] == len(rows) - 1 else tensor.index_select(0, rows)).float()


def _pullback(function: Callable[[torch.Tensor], Any], x: torch.Tensor) -> tuple[Any, Callable[[Any], torch.Tensor]]:
    """The function's value, and a map from that value's gradient to the gradient of `x`."""
    with torch.enable_grad():
        y = function(x := x.detach().requires_grad_())
    return y, lambda dy: torch.autograd.grad(y, x, dy)[0]


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, work: _Pass, *parameters: torch.Tensor) -> torch.Tensor:
        context.work, context.parameters = work, parameters
        return work.forward()

    @staticmethod
    def backward(context: Any, *d_logits: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        work, context.work = context.work, None
        work.backward(d_logits[0])
        return None, *(work.gradients.get(parameter) for parameter in context.parameters)
