"""What a worker is told."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import Field

from blocks.support.errors import TeachbackError
from blocks.support.files import Strict, digest
from blocks.support.hashing import content_hash
from builder.engine import adapters
from builder.engine.settings import Golden
from builder.store import runs
from builder.store.keys import StageKey
from builder.store.tables import Stage
from students.backends.tinker.settings import Tinker
from students.environments.outside import Outside
from students.policies.decoding import Decoding
from students.training.methods import Phase
from students.training.recipe import Recipe
from students.types import Limits

SPARE_IDLE_CALLS = 4  # beyond what the demonstrations need, for a student that imitates nothing


class PassAt(Strict):
    """The settings for pass@k: how often each student samples every golden question, and at what temperature."""

    tries: int = Field(ge=2, le=64)
    temperature: float = Field(default=0.7, gt=0, le=2)


@dataclass(frozen=True)
class Setting:
    """The same for every student of a contest."""

    student: str
    decoding: Decoding
    limits: Limits
    recipe: Recipe
    tinker: Tinker | None = None  # the service on which students train and sample, in place of this machine


@dataclass(frozen=True)
class Work:
    """One stage, or one shard of it."""

    run_id: str
    key: StageKey
    setting: Setting
    total: int  # tokens to train on, or episodes to play
    adapter: Path | None = None  # to start from, or to play with
    source: str = ""  # the environment
    seed: int = 0
    shuffle_rewards: bool = False
    golden: Golden | None = None
    shards: int = 1
    shard: int = 0
    likelihood: int = 0  # how many of a benchmark's questions get the oracle's likelihood
    played: int = 0  # the size of the sample that earlier looks at the benchmark have played
    phase: Phase | None = None  # of training. Without it, the registry's of this name
    rate: float | None = None  # the phase's, as it was measured. One in the recipe comes first
    revision: str | None = None  # these two are the student's and the benchmark's when the run began
    version: str | None = None
    mixture: tuple[tuple[str, float], ...] = ()  # in place of `source`: a curriculum's modules, with their weights
    demonstrations: str = ""  # in place of `source`: the user's own, as chat JSON Lines
    outside: Mapping[str, Outside] = field(default_factory=dict)  # by the source that stands for each
    sampling: PassAt | None = None  # if each golden question is tried several times

    @property
    def lane(self) -> str:
        return self.key.lane.name

    @property
    def name(self) -> str:
        return self.key.name

    def stage(self) -> Stage:
        return runs.stage_at(self.run_id, self.key)

    def material_hash(self) -> str:
        """A hash of whatever it trains on."""
        return digest(text) if (text := self.source or self.demonstrations) else content_hash(self.mixture)

    def adapter_here(self) -> Path | None:
        """`adapter` is a folder on the machine that planned the work. Its name is that of the stage that saved it."""
        if self.adapter is None:
            return None
        if folder := adapters.fetch(self.run_id, self.lane, self.adapter.name):
            return folder
        raise TeachbackError(f"The adapter of {self.lane} is no longer in {self.adapter}.")


@dataclass(frozen=True)
class Survey:
    """What a few episodes of one environment show, before any training."""

    episode_tokens: float  # what one of its demonstrations costs a budget, on average
    longest_turn: int  # of those, in tokens
    idle_calls: int  # the most failed or repeated calls in a row in the demonstrations
    success: float | None  # the share of its tasks that the untrained student solves, if it played
    has_solution: bool = True  # without one, the other figures are of the untrained student's own episodes
    longest_paid_turn: int = 0  # of the episodes for which the untrained student was paid
    calls: float = 0.0  # in one of its demonstrations, on average
