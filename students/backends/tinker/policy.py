"""A policy that samples on a Tinker service, with the same prompts, limits and tapes as the local one."""

from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path

from blocks.support.files import digest
from students.backends.tinker.adapter import Saved
from students.backends.tinker.service import Sampler, Service
from students.backends.vllm.engine import Written
from students.policies.local.decode_state import DecodeState, Seats
from students.rendering.renderer import Renderer
from students.types import INSTRUCTION, Episode, Limits, Turn


class TinkerPolicy:
    """A turn is one request, or two if it has thinking. An outage raises `EndpointFailure`."""

    def __init__(
        self,
        sampler: Sampler,
        dialect: Renderer,
        limits: Limits,
        *,
        temperature: float = 0.0,
        seed: int = 0,
        thoughts: bool = False,
        keep_tapes: bool = False,
    ) -> None:
        self._sampler, self._temperature = sampler, temperature
        self.seats = Seats(dialect, limits, seed, thoughts, keep_tapes)
        self._asked: dict[DecodeState | None, Future[Written]] = {}
        self.width = dialect.decoding.batch
        self._threads = ThreadPoolExecutor(self.width)
        self.tapes = self.seats.tapes  # of ended episodes, by key

    def advance(self, episodes: Sequence[Episode]) -> list[tuple[Episode, Turn]]:
        while not (turns := self.seats.ready(episodes)):
            seats = [self.seats.of(episode) for episode in episodes]
            self._asked |= {seat: self._ask(seat) for seat in seats if seat not in self._asked}
            wait([self._asked[seat] for seat in seats], return_when=FIRST_COMPLETED)
            for seat in (seat for seat in seats if self._asked[seat].done()):
                self._write(seat, self._asked.pop(seat).result())
        return turns

    def release(self, episode: Episode) -> None:
        self._asked.pop(self.seats.release(episode), None)

    def _ask(self, seat: DecodeState) -> Future[Written]:
        seed = int(digest(f"{seat.stream}:{len(seat.tape.segments)}:{len(seat.tape.ids)}")[:8], 16)
        ids, stop = list(seat.tape.ids), list(seat.state.edges)
        return self._threads.submit(self._sampler.sample, ids, seat.room, stop, self._temperature, seed)

    def _write(self, seat: DecodeState, written: Written) -> None:
        began = seat.state
        for token, logprob in written:
            seat.tape.learn(token, logprob=logprob)  # under no mask
            seat.state = seat.state.after(token)
        if seat.state is began and seat.room > 0:  # the service stopped at an end of text of its own
            seat.tape.ids.append(token := next(iter(began.edges)))
            seat.state = began.after(token)


def student_on_tinker(
    service: Service, dialect: Renderer, limits: Limits, adapter: Path | None, temperature: float, thoughts: bool
) -> tuple[TinkerPolicy, float | None]:
    """Return the student's policy, and the largest change that its adapter makes to a probe's log-probabilities."""
    sampler, effect = service.sampler(), None
    if adapter:
        probe, trained = [dialect.grammar.encode(INSTRUCTION)], service.sampler(Saved.beside(adapter).weights)
        [bare], [adapted], sampler = sampler.logprobs(probe), trained.logprobs(probe), trained
        effect = max(abs(before - after) for before, after in zip(bare, adapted, strict=True))
    return TinkerPolicy(sampler, dialect, limits, temperature=temperature, thoughts=thoughts), effect
