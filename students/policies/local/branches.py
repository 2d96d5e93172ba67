"""Greedy play that can go back to any of an episode's choices, and choose otherwise there."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import torch

from students.policies.local.decode_state import DecodeState
from students.policies.local.policy import LocalPolicy
from students.policies.local.runners import Cache, PackedRunner, Runner
from students.policies.local.weights import Weights
from students.rendering.grammar import State
from students.types import Episode, Limits, Tool, Turn

SITE = 2  # tokens
RUNNERS_UP = 3  # tokens noted at each choice, beside the one taken


@dataclass(frozen=True)
class Fork:
    """Something else that an episode could have written: a token, a listed value or a word from its tools' text."""

    parent: str  # the episode's key
    choice: int  # how many of its choices come before
    tokens: tuple[int, ...]
    logprob: float  # of the first
    site: str  # the text just before it. With digits masked, it names the same decision in other tasks
    text: str  # its own, with digits masked unless it is a listed value
    rank: int | None = None  # of a word, among the words, by the student's liking
    instead: str = ""  # the word that the parent wrote there
    quoted: bool = False  # the word is in the task or in a tool's output, where a student likes to copy from


class BranchingPolicy(LocalPolicy):
    """An episode whose key is in `starts` repeats its parent up to that fork, at no cost, and then plays on."""

    def __init__(self, weights: Weights, limits: Limits, runner: Runner) -> None:
        super().__init__(weights, limits, keep_tapes=True, runner=runner)
        self.starts: dict[str, Fork] = {}
        self.forks: dict[str, list[Fork]] = {}  # by episode: those after its own start
        self.doubts: dict[str, dict[int, float]] = {}  # by episode and choice: its nats, were there no constraint
        self._decode, self._words = weights.dialect.decode, cache(self._described_words)
        self._episodes: dict[DecodeState, Episode] = {}
        self._kept: dict[str, Cache] = {}

    def advance(self, episodes: Sequence[Episode]) -> list[tuple[Episode, Turn]]:
        for episode in episodes:
            self._episodes[seat := self.seats.of(episode)] = episode
            self.forks.setdefault(episode.key, [])
            if fork := self.starts.get(episode.key):
                self._retrace(seat, fork)
        return super().advance(episodes)

    def release(self, episode: Episode) -> None:
        for seat in [seat for seat, own in self._episodes.items() if own is episode]:
            self._kept[self._episodes.pop(seat).key] = self._caches[seat]
        super().release(episode)

    def forget(self) -> None:
        """Drop every episode, as is needed once the weights have changed."""
        for kept in (self.starts, self.forks, self.doubts, self.tapes, self._kept):
            kept.clear()
        if isinstance(self._runner, PackedRunner):
            self._runner.donor = Cache()

    def _retrace(self, seat: DecodeState, fork: Fork) -> None:
        chosen = [(s.ids[t.position], t.logprob) for s in self.tapes[fork.parent].segments for t in s.targets]
        script = [*chosen[: fork.choice], (fork.tokens[0], fork.logprob), *((token, 0.0) for token in fork.tokens[1:])]
        for token, logprob in script[len(seat.tape.targets) :]:
            if seat.fill():
                return
            seat.write(token, logprob)
        parent = self._kept[fork.parent]
        if isinstance(self._runner, PackedRunner) and parent.ids and not self._caches[seat].ids:
            shared = len(seat.tape.ids) - 1  # too short to write in, so the runner copies it
            self._caches[seat] = Cache(parent.ids[:shared], parent.tensors[..., :shared, :])

    def _choose(self, seat: DecodeState, logits: torch.Tensor) -> None:
        logprobs = logits.masked_fill(~self._grammar.mask(seat.state), -torch.inf).log_softmax(-1)
        taken, *others = logprobs.topk(1 + RUNNERS_UP).indices.tolist()
        episode = self._episodes[seat]
        if listed := _listed_values(seat.state):
            liked = sorted(listed, key=lambda tokens: -float(logprobs[tokens[0]]))
            words = {tokens: listed[tokens] for tokens in liked if tokens[0] != taken}
            others = [token for token in others if all(tokens[0] != token for tokens in listed)]
            begun = {text for tokens, text in listed.items() if tokens[0] == taken}
        elif words := {word: self._masked(word) for word in self._other_labels(seat, taken, logprobs)}:
            others, begun = [], {self._masked(word) for word in self._words(episode.tools) if word[0] == taken}
        options: list[tuple[tuple[int, ...], str, int | None]] = [((t,), self._masked([t]), None) for t in others]
        options += [(word, text, rank) for rank, (word, text) in enumerate(words.items())]
        key, choice, site = episode.key, len(seat.tape.targets), self._masked(seat.tape.ids[-SITE:])
        instead, read = (begun.pop() if len(begun) == 1 else "", _words_read(episode)) if words else ("", set())
        for tokens, text, rank in options:
            if (logprob := float(logprobs[tokens[0]])) > -torch.inf:
                self.forks[key].append(Fork(key, choice, tokens, logprob, site, text, rank, instead, text in read))
        self.doubts.setdefault(key, {})[choice] = -float(logits.log_softmax(-1)[taken])
        seat.write(taken, float(logprobs[taken]))

    def _other_labels(self, seat: DecodeState, taken: int, logprobs: torch.Tensor) -> list[tuple[int, ...]]:
        """Where a string begins with a word from the tools' descriptions: their other words, likeliest first.

        That is where authors list an input's values, and a student gives no chance to one that it has never used.
        """
        words, before = self._words(self._episodes[seat].tools), self._decode(seat.tape.ids[-SITE:])
        begins = seat.state.stay == "string" and before.endswith('"') and not before.endswith('\\"')
        if not begins or all(word[0] != taken for word in words):
            return []
        others = (word for word in words if word[0] != taken)
        return sorted(others, key=lambda word: -float(max(logprobs[word[0]], logprobs[words[word]])))

    def _described_words(self, tools: tuple[Tool, ...]) -> dict[tuple[int, ...], int]:
        """Each word's tokens, and the token that begins it after a space, which a student knows better."""
        words = re.findall(r"\b[a-z][a-z_]+\b", " ".join(tool.description for tool in tools))
        return {tuple(self._grammar.encode(word)): self._grammar.encode(f" {word}")[0] for word in words}

    def _masked(self, ids: Sequence[int]) -> str:
        return re.sub(r"\d", "9", self._decode(list(ids)))


def _listed_values(state: State) -> dict[tuple[int, ...], str]:
    """Return the choices that lead from this state to the end of each listed value, with the value's text.

    Forced tokens are no choices. Where a longer value could go on, a token that closes the shorter one is the last.
    """
    values: dict[tuple[int, ...], str] = {}
    for tokens, text in state.listed.items():
        chosen, end = [], state
        for token in tokens:
            chosen += [token] * (end.forced is None)
            end = end.after(token)
        if longer := {rest[0] for rest in end.listed if rest}:
            values |= {(*chosen, token): text for token in end.edges if token not in longer}
        elif chosen:
            values[tuple(chosen)] = text
    return values


def _words_read(episode: Episode) -> set[str]:
    """Return the words of the task and of the tools' outputs so far."""
    return set(re.findall(r"[a-z_]+", f"{episode.task} {[call.output for call in episode.calls]}".lower()))
