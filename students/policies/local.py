"""A policy on local weights. Episodes join and leave the batch token by token."""

from collections import defaultdict
from collections.abc import Sequence

import torch

from students.policies.runners import Cache, Runner, runner_for
from students.policies.seats import Seat, Seats
from students.policies.weights import Weights
from students.types import Episode, Limits, Turn


class LocalPolicy:
    """Greedy at temperature 0. Otherwise each episode draws from a stream of its own, set by `seed` and its key."""

    def __init__(
        self,
        weights: Weights,
        limits: Limits,
        *,
        temperature: float = 0.0,
        seed: int = 0,
        thoughts: bool = False,
        keep_tapes: bool = False,
        runner: Runner | None = None,
    ) -> None:
        self._grammar, self._temperature = weights.dialect.grammar, temperature
        self._runner = runner or runner_for(weights.model)
        self._seats = Seats(weights.dialect, limits, seed, thoughts, keep_tapes)
        self._caches: dict[Seat | None, Cache] = defaultdict(Cache)
        self._generators: dict[Seat | None, torch.Generator] = {}
        self.width = weights.dialect.decoding.batch
        self.tapes = self._seats.tapes  # of ended episodes, by key

    @torch.no_grad()
    def advance(self, episodes: Sequence[Episode]) -> list[tuple[Episode, Turn]]:
        while not (turns := self._seats.ready(episodes)):
            seats = [self._seats.of(episode) for episode in episodes]
            # One newcomer a step, so that the next can copy the prefix that they share.
            newcomers = [seat for seat in seats if not self._caches[seat].ids]
            batch = [seat for seat in seats if self._caches[seat].ids] + newcomers[:1]
            logits = self._runner.logits([(self._caches[seat], seat.tape.ids) for seat in batch]).float().cpu()
            for seat, row in zip(batch, logits, strict=True):
                self._choose(seat, row)
        return turns

    def release(self, episode: Episode) -> None:
        seat = self._seats.release(episode)
        self._caches.pop(seat, None)
        self._generators.pop(seat, None)

    def _choose(self, seat: Seat, logits: torch.Tensor) -> None:
        logits = logits.masked_fill(~self._grammar.mask(seat.state), -torch.inf)
        if not self._temperature:
            return seat.write(int(logits.argmax()))
        if seat not in self._generators:
            self._generators[seat] = torch.Generator().manual_seed(seat.stream)
        logprobs = (logits / self._temperature).log_softmax(-1)
        token = int(torch.multinomial(logprobs.exp(), 1, generator=self._generators[seat]))
        return seat.write(token, float(logprobs[token]))
