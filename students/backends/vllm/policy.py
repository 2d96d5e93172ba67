"""A policy on vLLM, under the same grammar, limits and tapes as the local one.

A turn is several requests, one for each state of the grammar in which the model has a choice. Tokens that the grammar
forces join the next request's prompt, and vLLM's prefix cache spares it from reading the rest again:

    <tool_call>   {"name": "open_locker", "arguments": {"locker": "   L7"   }}</tool_call>   end
    request       forced                                              request   forced       request
"""

from collections.abc import Sequence
from pathlib import Path

from blocks.support.errors import TeachbackError
from blocks.support.files import digest
from students.backends.vllm.engine import Engine, Request, Written
from students.policies.local.decode_state import DecodeState, Seats
from students.rendering.renderer import Renderer
from students.types import INSTRUCTION, Episode, Limits, Turn


class VllmPolicy:
    """Greedy at temperature 0. Otherwise an episode's draws are set by `seed` and its key, whoever shares its batch."""

    def __init__(
        self,
        engine: Engine,
        dialect: Renderer,
        limits: Limits,
        adapter: Path | None = None,
        *,
        temperature: float = 0.0,
        seed: int = 0,
        thoughts: bool = False,
        keep_tapes: bool = False,
    ) -> None:
        self._engine, self._grammar, self._adapter, self._temperature = engine, dialect.grammar, adapter, temperature
        self.seats = Seats(dialect, limits, seed, thoughts, keep_tapes)
        self._asked: dict[DecodeState | None, str] = {}
        self.width = dialect.decoding.batch
        self.tapes = self.seats.tapes  # of ended episodes, by key

    def advance(self, episodes: Sequence[Episode]) -> list[tuple[Episode, Turn]]:
        while not (turns := self.seats.ready(episodes)):
            seats = [self.seats.of(episode) for episode in episodes]
            self._asked |= {s: self._engine.submit(self._request(s)) for s in seats if s not in self._asked}
            ended = self._engine.collect(self._adapter)
            for seat in seats:
                if self._asked[seat] in ended:
                    self._write(seat, ended[self._asked.pop(seat)])
        return turns

    def release(self, episode: Episode) -> None:
        self._asked.pop(self.seats.release(episode), None)

    def _request(self, seat: DecodeState) -> Request:
        state = seat.state
        # vLLM's noise depends on the seed and the position, and a template that rewrites the past reuses positions.
        seed = int(digest(f"{seat.stream}:{len(seat.tape.segments)}")[:15], 16)
        most, stop = (seat.room, list(state.edges)) if state.stay else (1, [])
        return Request(seat.tape.ids, most, self._grammar.mask(state), stop, self._temperature, seed)

    def _write(self, seat: DecodeState, written: Written) -> None:
        for token, logprob in written:
            if not self._grammar.mask(seat.state)[token]:
                raise TeachbackError(
                    f"vLLM wrote token {token}, which the grammar forbids, so its scores would not count."
                )
            seat.write(token, logprob if self._temperature else 0.0)


def adapter_effect(engine: Engine, dialect: Renderer, adapter: Path) -> float:
    """The largest change that the adapter makes, inside vLLM, to the likeliest token after each prefix of a probe."""
    probe = dialect.grammar.encode(INSTRUCTION)[:12]  # too short for the prefix cache, which changes rounding

    def likeliest(ids: list[int], folder: Path | None) -> float:
        name = engine.submit(Request(ids))
        return engine.collect(folder)[name][0][1]

    prefixes = [probe[: end + 1] for end in range(len(probe))]
    return max(abs(likeliest(ids, adapter) - likeliest(ids, None)) for ids in prefixes)
