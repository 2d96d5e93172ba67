"""What a golden benchmark is."""

import random
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Protocol

from pydantic import BaseModel, Field

from blocks.support.hashing import content_hash
from students.types import Assignment, Environment, Episode, Policy

LIKELIHOOD = "oracle likelihood"  # a measure of a student on any benchmark that has an oracle


class Item(BaseModel, frozen=True):
    id: str
    question: str
    templated: bool = False  # its wording is shared with other items, so only its ids and numbers are secret
    excluded: str | None = None  # why verification left it out
    # These stay out of the repr, by which `golden.catalog.upgrade` finds the reviews of earlier releases.
    excluded_by: str | None = Field(default=None, repr=False)  # a step of `golden.catalog.verification.STEPS`
    premise: str | None = Field(default=None, repr=False)  # a model's verdict on what code cannot check
    verbatim: bool = Field(default=False, repr=False)  # one changed word makes it another question, and no leak


class Fact(BaseModel, frozen=True):
    """Something that an item needs, and whether an episode got it."""

    label: str
    found: bool


class Measure(BaseModel, frozen=True):
    value: float
    weight: float = 1.0  # the item's share when values are pooled


class Marking(BaseModel, frozen=True):
    """A benchmark's judgement of one episode."""

    score: float  # 1 for full success on what the item asks. The leaderboard ranks by it
    measures: dict[str, Measure] = {}  # shown beside it
    facts: list[Fact] = []


class Benchmark(Protocol):
    name: str
    version: str  # the identity of its items, whatever code scores them; scores on other items are not comparable
    tracks: Mapping[str, str]  # name -> instruction. "bare" is the one that students train under
    items: Sequence[Item]  # the excluded ones too

    def open(self, item: Item) -> Environment: ...

    def mark(self, item: Item, episode: Episode) -> Marking: ...

    def references(self) -> dict[str, Policy]:
        """Scripted policies that show what a score is worth. They find their item by the episode's key."""


def version_of(*content: object) -> str:
    """Return the version of a benchmark whose items are decided by `content`."""
    return content_hash(content)[:12]


def scoring_revision(benchmark: Benchmark) -> str:
    """Return the revision of the code that scores a benchmark. Episodes marked under another must be marked again.

    A benchmark states it as `scoring_revision`, and changes it whenever the same episode could get another score.
    """
    return str(getattr(benchmark, "scoring_revision", 1))


def full_success(episode: Episode) -> bool:
    """The whole reward, earned before any limit."""
    return episode.reward == 1 and episode.finished


def verified(benchmark: Benchmark, sample: int | None = None) -> list[Item]:
    """The items that contests use. A sample is fixed, and a larger one contains every smaller one."""
    items = [item for item in benchmark.items if not item.excluded]
    chosen = set(random.Random(0).sample(range(len(items)), len(items))[:sample])
    return [item for index, item in enumerate(items) if index in chosen]


def assignments(benchmark: Benchmark, items: Sequence[Item], track: str = "bare") -> list[Assignment]:
    return [Assignment(item.id, partial(benchmark.open, item), benchmark.tracks[track]) for item in items]
