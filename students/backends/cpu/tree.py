"""Sequences merged at their common prefixes, so that shared tokens are computed once.

a b c d          rows:      a b c d e f
a b e f          branches:  a b c d, and e f after a b
"""

from collections.abc import Iterator, Sequence

import torch
from torch.nn.functional import scaled_dot_product_attention as attention

BLOCK = 64  # queries attended at once


class Tree:
    def __init__(self, sequences: Sequence[Sequence[int]]) -> None:
        self.tokens: list[int] = []
        self.positions: list[int] = []
        self.paths: list[list[int]] = []  # each sequence's rows
        self._branches: list[tuple[torch.Tensor, int, int]] = []  # a path, and the range of rows that it added
        rows: dict[tuple[int, int], int] = {}  # by parent row and token
        for sequence in sequences:
            path, first = [-1], len(rows)
            for position, token in enumerate(sequence):
                path.append(rows.setdefault((path[-1], token), len(rows)))
                if len(rows) > len(self.tokens):
                    self.tokens.append(token)
                    self.positions.append(position)
            self.paths.append(path[1:])
            if len(rows) > first:
                self._branches.append((torch.tensor(path[1:]), first, len(rows)))

    def mask(self) -> torch.Tensor:
        """True where a row may attend to a column: itself and its ancestors."""
        visible = torch.zeros(len(self.tokens), len(self.tokens), dtype=torch.bool)
        for path, first, end in self._branches:
            visible[first:end, path] = True
        return visible.tril()

    def attend(self, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        """From (heads, rows, size) to (rows, heads × size)."""
        _, _, trunk = self._branches[0]
        parts = [attention(q[None, :, :trunk], k[None, :, :trunk], v[None, :, :trunk], is_causal=True, enable_gqa=True)]
        for block, seen in self._blocks(torch.arange(trunk, len(self.tokens))):
            keys, values = k.index_select(1, seen)[None], v.index_select(1, seen)[None]
            parts.append(attention(q[None, :, block], keys, values, seen <= block[:, None], enable_gqa=True))
        return torch.cat([part[0].transpose(0, 1) for part in parts]).flatten(1)

    def attend_backward(
        self, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, rows: torch.Tensor, d_gathered: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The gradients of `attend`'s inputs, given that of its output at the sorted `rows`."""
        (heads, _, size), done = q.shape, 0
        dq, dk, dv = (torch.zeros(part.shape) for part in (q, k, v))
        d_gathered = d_gathered.unflatten(1, (heads, size)).transpose(0, 1)
        k_columns, v_columns = k.mT.contiguous(), v.mT.contiguous()  # products with a transposed view are slower
        for block, seen in self._blocks(rows):
            run = slice(len(seen)) if seen[-1] == len(seen) - 1 else seen  # a slice of the trunk needs no copy
            # The heads that share a key ask together.
            asked = q.index_select(1, block).mul_(size**-0.5).view(len(k), -1, size)
            d_out = d_gathered[:, done : (done := done + len(block))].reshape(asked.shape)
            scores = asked @ k_columns[..., run]
            scores.view(heads, len(block), -1).add_(torch.where(seen <= block[:, None], 0.0, -torch.inf))
            weights = scores.softmax(-1)
            d_scores = (d_out @ v_columns[..., run]).mul_(weights)
            d_scores.addcmul_(weights, d_scores.sum(-1, keepdim=True), value=-1)
            dq[:, block] = (d_scores @ k[:, run]).mul_(size**-0.5).view(heads, -1, size)
            dk[:, run] += d_scores.mT @ asked
            dv[:, run] += weights.mT @ d_out
        return dq, dk, dv

    def _blocks(self, rows: torch.Tensor) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        """A few of the sorted `rows` at a time, all of one branch, with the rows that the last of them sees."""
        for path, first, end in self._branches:
            for block in rows[(rows >= first) & (rows < end)].split(BLOCK):
                if len(block):
                    yield block, path[path <= block[-1]]
