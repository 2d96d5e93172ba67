"""Greedy play that can go back to any of an episode's choices, and choose otherwise there."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import torch

from students.policies.local import LocalPolicy
from students.policies.runners import Cache, PackedRunner, Runner
from students.policies.seats import Seat
from students.policies.weights import Weights
from students.types import Episode, Limits, Tool, Turn

SITE = 2  # tokens
RUNNERS_UP = 3  # tokens noted at each choice, beside the one taken


@dataclass(frozen=True)
class Fork:
    """Something else that an episode could have written: a token, or a word from its tools' descriptions."""

    parent: str  # the episode's key
    choice: int  # how many of its choices come before
    tokens: tuple[int, ...]
    logprob: float  # of the first
    site: str  # the text just before it. With digits masked, it names the same decision in other tasks
    text: str  # its own, with digits masked
    rank: int | None = None  # of a word, among the words, by the student's liking
    instead: str = ""  # the word that the parent wrote there
    quoted: bool = False  # the word is in the task or in a tool's output, where a student likes to copy from


class BranchingPolicy(LocalPolicy):
    """An episode whose key is in `starts` repeats its parent up to that fork, at no cost, and then plays on."""

    def __init__(self, weights: Weights, limits: Limits, runner: Runner) -> None:
        super().__init__(weights, limits, keep_tapes=True, runner=runner)
        self.starts: dict[str, Fork] = {}
        self.forks: dict[str, list[Fork]] = {}  # by episode: those after its own start
        self._decode, self._words = weights.dialect.decode, cache(self._described_words)
        self._episodes: dict[Seat, Episode] = {}
        self._kept: dict[str, Cache] = {}

    def advance(self, episodes: Sequence[Episode]) -> list[tuple[Episode, Turn]]:
        for episode in episodes:
            self._episodes[seat := self._seats.of(episode)] = episode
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
        for kept in (self.starts, self.forks, self.tapes, self._kept):
            kept.clear()
        if isinstance(self._runner, PackedRunner):
            self._runner._donor = Cache()

    def _retrace(self, seat: Seat, fork: Fork) -> None:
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

    def _choose(self, seat: Seat, logits: torch.Tensor) -> None:
        logprobs = logits.masked_fill(~self._grammar.mask(seat.state), -torch.inf).log_softmax(-1)
        taken, *others = logprobs.topk(1 + RUNNERS_UP).indices.tolist()
        options: list[tuple[tuple[int, ...], int | None]] = [((token,), None) for token in others]
        if words := self._other_labels(seat, taken, logprobs):
            options = [(word, rank) for rank, word in enumerate(words)]
        key, choice, site = self._episodes[seat].key, len(seat.tape.targets), self._masked(seat.tape.ids[-SITE:])
        instead, read = self._word_and_context(self._episodes[seat], taken) if words else ("", set())
        for tokens, rank in options:
            if (logprob := float(logprobs[tokens[0]])) > -torch.inf:
                text = self._masked(tokens)
                self.forks[key].append(Fork(key, choice, tokens, logprob, site, text, rank, instead, text in read))
        seat.write(taken, float(logprobs[taken]))

    def _other_labels(self, seat: Seat, taken: int, logprobs: torch.Tensor) -> list[tuple[int, ...]]:
        """Where a string begins with a word from the tools' descriptions: their other words, likeliest first.

        That is where authors list an input's values, and a student gives no chance to one that it has never used.
        """
        targets, words = seat.tape.segments[-1].targets, self._words(self._episodes[seat].tools)
        begins = seat.state.stay == "string" and not (targets and targets[-1].position == len(seat.tape.ids) - 1)
        if not begins or all(word[0] != taken for word in words):
            return []
        others = (word for word in words if word[0] != taken)
        return sorted(others, key=lambda word: -float(max(logprobs[word[0]], logprobs[words[word]])))

    def _word_and_context(self, episode: Episode, taken: int) -> tuple[str, set[str]]:
        """The described word that the token begins, if just one does, and the words that the student has read."""
        begun = [word for word in self._words(episode.tools) if word[0] == taken]
        read = re.findall(r"[a-z_]+", f"{episode.task} {[call.output for call in episode.calls]}".lower())
        return self._masked(begun[0]) if len(begun) == 1 else "", set(read)

    def _described_words(self, tools: tuple[Tool, ...]) -> dict[tuple[int, ...], int]:
        """Each word's tokens, and the token that begins it after a space, which a student knows better."""
        words = re.findall(r"\b[a-z][a-z_]+\b", " ".join(tool.description for tool in tools))
        return {tuple(self._grammar.encode(word)): self._grammar.encode(f" {word}")[0] for word in words}

    def _masked(self, ids: Sequence[int]) -> str:
        return re.sub(r"\d", "9", self._decode(list(ids)))
