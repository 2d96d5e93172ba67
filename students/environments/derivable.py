"""Whether a student could have written an episode that a `reference` wrote while it saw the whole world.

Each word of a call or an answer must have been in the student's sight, or be foretold by something that was:

    get_parcel(P12) → medium, glass        P12 is in the task
    book(P12, van)                         "van" is nowhere, but over many seeds it follows "medium"
    guess(plum)                            "plum" is nowhere and follows nothing, so the episode cannot be learnt

It is a test of words, and proves nothing: a blind choice among options that are all in sight passes it.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from students.environments.authored import reference_episode
from students.environments.contract import Module, seeds
from students.rendering.formats import to_json
from students.types import Episode, Limits

SAMPLE = 200  # seeds from which to learn what foretells what
PRECISION = 0.8  # the least share of a cue's episodes that have the word
CHANCE = 1e-4  # the most that a cue's record may be worth as luck

_SQL = re.compile(
    r"select|distinct|from|where|and|or|not|in|is|null|like|between|as|on|using|inner|left|join|group|order|by|having|"
    r"asc|desc|limit|count|sum|avg|min|max|round|length|[a-z]\d?|1"
)


class _Counts(NamedTuple):
    """In how many of the sample's episodes each cue was in sight, each word was written, and both were."""

    sighted: Counter[str]
    written: Counter[str]
    together: dict[str, Counter[str]]  # by word, then by cue


class Derivation:
    """What follows from what in one module's reference episodes."""

    def __init__(self, module: Module, limits: Limits) -> None:
        self._module, self._limits = module, limits
        self._vocabulary = _SQL if module.services.data else re.compile("(?!)")

    @cached_property
    def _counts(self) -> _Counts:
        """The sample takes seconds to play, so that waits for the first word that was not in sight."""
        counts = _Counts(Counter(), Counter(), defaultdict(Counter))
        for seed in seeds("derivation", SAMPLE):
            steps = list(_steps(reference_episode(self._module, seed, self._limits)))
            everything = steps[-1][1]
            counts.sighted.update(everything)
            for word in {word for words, _ in steps for word in words}:
                counts.written[word] += 1
                counts.together[word].update(everything)
        return counts

    def hidden_words(self, episode: Episode) -> list[str]:
        """The words that the episode writes and a student could not know."""
        unseen = ((word, sight) for words, sight in _steps(episode) for word in words if word not in sight)
        return [w for w, sight in unseen if not self._vocabulary.fullmatch(w) and not self._foretell(w, sight)]

    def _foretell(self, word: str, sight: set[str]) -> bool:
        sighted, written, together = self._counts
        if (usual := written[word] / SAMPLE) >= PRECISION:
            return True
        records = ((hits, sighted[cue]) for cue in sight if (hits := together[word][cue]))
        return any(
            hits >= PRECISION * tries and math.comb(tries, hits) * usual**hits < CHANCE for hits, tries in records
        )


def _steps(episode: Episode) -> Iterator[tuple[list[str], set[str]]]:
    """The words of each call and then of the answer, with the words and pairs of words in sight just before."""
    sight = _seen(" ".join([episode.task, *(f"{tool.name} {tool.description}" for tool in episode.tools)]))
    for call in episode.calls:
        yield _words(to_json(list(call.arguments.values()))), sight
        sight = sight | _seen(to_json([call.arguments, call.output]))
    yield _words(episode.answer), sight


def _seen(text: str) -> set[str]:
    words = _words(text)
    return {*words, *map(" ".join, pairwise(words))}


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.replace("\\n", " ").casefold())
