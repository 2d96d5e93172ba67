"""Where each episode stands, token by token, for any policy that decodes under our grammar."""

from collections.abc import Sequence
from itertools import takewhile

from blocks.support.files import digest
from students.rendering.grammar import State
from students.rendering.renderer import Renderer
from students.rendering.tokenized import TokenizedEpisode
from students.types import Call, Episode, Limits, Turn


class DecodeState:
    """One episode's tape, and its place in the turn that it is writing."""

    def __init__(self, dialect: Renderer, limits: Limits, stream: int) -> None:
        self._dialect, self._limits = dialect, limits
        self.stream = stream  # the seed of its random draws
        self.tape = TokenizedEpisode()
        self.state: State = dialect.grammar.free
        self.writing = False
        self.start = 0  # of the turn, on the tape
        self.longest: int | None = None  # a caller's limit on the turn's tokens, beside the decoding's own

    @property
    def room(self) -> int:
        """How many more tokens this turn may take."""
        turn = self._dialect.decoding.turn_tokens
        return min(self._limits.max_tokens, self.start + min(turn, self.longest or turn)) - len(self.tape.ids)

    def begin(self, episode: Episode, thoughts: bool) -> None:
        self._dialect.add_prompt(self.tape, episode)
        self.start, self.writing = len(self.tape.ids), True
        self.state = self._dialect.start_state(episode.tools, thoughts)

    def fill(self) -> bool:
        """Write the tokens that the grammar forces, and say whether the turn is over."""
        while self.room > 0 and (token := self.state.forced) is not None:
            self.tape.ids.append(token)
            self.state = self.state.after(token)
        return self.state.final or self.room <= 0

    def write(self, token: int, logprob: float = 0.0) -> None:
        """A token that the model chose."""
        self.tape.learn(token, self._dialect.grammar.mask(self.state), logprob)
        self.state = self.state.after(token)

    def finish(self, episode: Episode) -> Turn:
        written, complete, self.writing = self.tape.ids[self.start :], self.state.final, False
        self.tape.text += self._dialect.decode(written)
        turn = self._dialect.read_turn(written[:-1] if complete else written, episode.tools)
        if complete:
            return turn
        whole = [call for call in turn.calls if not call.fault]  # half a call is neither a call nor an answer
        return Turn(text="" if turn.calls else turn.text, calls=whole, raw=turn.raw, cut_off=True)


class Seats:
    """A seat for each live episode. Each draws from a stream of its own, set by `seed` and the episode's key."""

    def __init__(self, dialect: Renderer, limits: Limits, seed: int, thoughts: bool, keep_tapes: bool) -> None:
        self._dialect, self._limits, self._seed = dialect, limits, seed
        self._thoughts, self._keep_tapes = thoughts, keep_tapes
        self._live: dict[int, DecodeState] = {}
        self.tapes: dict[str, TokenizedEpisode] = {}  # of ended episodes, by key

    def of(self, episode: Episode) -> DecodeState:
        """Return the episode's seat, with a turn begun."""
        if id(episode) not in self._live:
            stream = int(digest(f"{self._seed}:{episode.key}")[:15], 16)
            self._live[id(episode)] = DecodeState(self._dialect, self._limits, stream)
        if not (seat := self._live[id(episode)]).writing:
            seat.begin(episode, self._thoughts)
        return seat

    def ready(self, episodes: Sequence[Episode]) -> list[tuple[Episode, Turn]]:
        """The turns that need nothing more from the model."""
        if stuck := [(episode, Turn(stuck=True)) for episode in episodes if self._is_stuck(episode)]:
            return stuck
        return [(episode, seat.finish(episode)) for episode in episodes if (seat := self.of(episode)).fill()]

    def last_turn(self, episode: Episode) -> list[int]:
        """The tokens just written, with the few that led up to them."""
        seat = self._live[id(episode)]
        return seat.tape.ids[max(0, seat.start - 8) :]

    def counts(self, episode: Episode) -> tuple[int, int]:
        """Return how many tokens the episode's last turn read, and how many it wrote."""
        seat = self._live[id(episode)]
        return seat.start, len(seat.tape.ids) - seat.start

    def release(self, episode: Episode) -> DecodeState | None:
        seat = self._live.pop(id(episode), None)
        if seat and self._keep_tapes:
            self.tapes[episode.key] = seat.tape
        return seat

    def _is_stuck(self, episode: Episode) -> bool:
        """A small student that loses its place runs on to the call limit, at several times an episode's cost."""
        most = self._dialect.decoding.max_idle_calls
        return most is not None and idle_calls(episode.calls) >= most


def idle_calls(calls: Sequence[Call]) -> int:
    """Count the calls at the end that failed, or that repeat an earlier one with its output."""
    idle = (calls[n].failed or calls[n] in calls[:n] for n in reversed(range(len(calls))))
    return len(list(takewhile(bool, idle)))
