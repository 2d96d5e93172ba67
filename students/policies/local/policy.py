"""A policy on local weights. Episodes join and leave the batch token by token."""

from collections import defaultdict
from collections.abc import Sequence

import torch

from students.policies.local.decode_state import DecodeState, Seats
from students.policies.local.drafts import Drafter
from students.policies.local.runners import Cache, PackedRunner, Runner, runner_for
from students.policies.local.weights import Weights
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
        self.weights = weights
        self._grammar, self._temperature = weights.dialect.grammar, temperature
        self._runner = runner or runner_for(weights.model, weights.dialect.decoding.int8)
        self._drafter = Drafter()
        self.seats = Seats(weights.dialect, limits, seed, thoughts, keep_tapes)
        self._caches: dict[DecodeState | None, Cache] = defaultdict(Cache)
        self._generators: dict[DecodeState | None, torch.Generator] = {}
        self.width = weights.dialect.decoding.batch
        self.tapes = self.seats.tapes  # of ended episodes, by key

    @torch.no_grad()
    def advance(self, episodes: Sequence[Episode]) -> list[tuple[Episode, Turn]]:
        while not (turns := self.seats.ready(episodes)):
            seats = [self.seats.of(episode) for episode in episodes]
            # One newcomer a step, so that the next can copy the prefix that they share.
            newcomers = [seat for seat in seats if not self._caches[seat].ids]
            self._step([seat for seat in seats if self._caches[seat].ids] + newcomers[:1])
        for episode, turn in turns:
            if not turn.stuck:
                self._drafter.remember(self.seats.last_turn(episode))
        return turns

    def release(self, episode: Episode) -> None:
        seat = self.seats.release(episode)
        self._caches.pop(seat, None)
        self._generators.pop(seat, None)

    def _step(self, seats: Sequence[DecodeState]) -> None:
        if not isinstance(self._runner, PackedRunner):
            logits = self._runner.logits([(self._caches[seat], seat.tape.ids) for seat in seats])
            for seat, row in zip(seats, logits.float().cpu(), strict=True):
                self._choose(seat, row)
            return
        drafts = [self._drafter.draft(seat, len(seats)) for seat in seats]
        wanted = [[*(position for position, _ in draft.guesses), len(draft.ids)] for draft in drafts]
        batch = [(self._caches[seat], draft.ids) for seat, draft in zip(seats, drafts, strict=True)]
        logits = self._runner.logits_before(batch, wanted).float().cpu().split(list(map(len, wanted)))
        for seat, draft, rows in zip(seats, drafts, logits, strict=True):
            for (position, kind), row in zip(draft.guesses, rows, strict=False):
                self._choose(seat, row)
                self._drafter.note(kind, held := seat.tape.ids[position] == draft.ids[position])
                if not held:
                    break
                seat.fill()
            else:
                self._choose(seat, rows[-1])

    def _choose(self, seat: DecodeState, logits: torch.Tensor) -> None:
        logits = logits.masked_fill(~self._grammar.mask(seat.state), -torch.inf)
        if not self._temperature:
            return seat.write(int(logits.argmax()))
        if seat not in self._generators:
            self._generators[seat] = torch.Generator().manual_seed(seat.stream)
        logprobs = (logits / self._temperature).log_softmax(-1)
        token = int(torch.multinomial(logprobs.exp(), 1, generator=self._generators[seat]))
        return seat.write(token, float(logprobs[token]))
