"""What is stored of a duel, read as environments and plays."""

from dataclasses import dataclass
from functools import cached_property

from blocks.support.errors import TeachbackError
from blocks.support.files import suggest
from builder.duel import plan
from builder.duel.plan import PLAY, REPLAY, Entry
from builder.duel.plays import Play
from builder.duel.settings import KIND, Duel
from builder.engine.kinds import run_of_kind
from builder.engine.stages import AuthoringResult, is_done, of_kind
from builder.store import episodes, runs
from builder.store.keys import StageKind
from builder.store.tables import Stage
from students.types import Episode


@dataclass(frozen=True)
class Version:
    """An accepted module: an environment as first written, or its revision."""

    entry: Entry
    lane: str
    round: str  # the stage in which it is played
    source: str


class Record:
    """A snapshot, apart from episodes, which are read when first asked for."""

    def __init__(self, run_id: str) -> None:
        self.run = run_of_kind(run_id, KIND)
        self.duel = Duel.model_validate(self.run.settings)
        self.entries = {entry.name: entry for entry in plan.entries(self.duel)}
        self.solvers = [solver.name for solver in self.duel.players()]
        self.stages = {(stage.lane, stage.name): stage for stage in runs.stages(run_id)}

    def entry(self, name: str) -> Entry:
        if name not in self.entries:
            raise TeachbackError(f"This duel has no environment {name!r}. {suggest(name, list(self.entries))}")
        return self.entries[name]

    def authoring(self, lane: str) -> Stage | None:
        return self.stages.get((lane, StageKind.AUTHORING))

    def versions(self, round: str) -> dict[str, Version]:
        """By environment."""
        found = {}
        for name, entry in self.entries.items():
            stage = self.authoring(name if round == PLAY else entry.revision)
            if stage and is_done(stage) and (source := AuthoringResult.of(stage).source):
                found[name] = Version(entry, stage.lane, round, source)
        return found

    @cached_property
    def scored(self) -> dict[str, Version]:
        """Revisions count once every solver has replayed them."""
        replays = [self.stages.get((solver, REPLAY)) for solver in self.solvers]
        return self.versions(PLAY) | (self.versions(REPLAY) if all(s and s.finished for s in replays) else {})

    def plays(self, version: Version) -> list[Play]:
        return self._plays.get((version.entry.name, version.round), [])

    def episode(self, version: Version, solver: str, seed: int, hinted: bool) -> Episode | None:
        played = episodes.get(self.run.id, solver, version.round, plan.episode_key(version.entry.name, seed, hinted))
        return Episode.model_validate(played.body) if played else None

    @cached_property
    def _plays(self) -> dict[tuple[str, str], list[Play]]:
        found: dict[tuple[str, str], list[Play]] = {}
        for stage in of_kind(list(self.stages.values()), StageKind.PLAY, StageKind.REPLAY):
            for outcome in episodes.outcomes(stage):
                name, seed, hinted = plan.split_key(outcome.key)
                won = None if outcome.score is None else outcome.score == 1
                author = self.entries[name].author
                play = Play(author=author, environment=name, solver=stage.lane, seed=seed, hinted=hinted, won=won)
                found.setdefault((name, stage.name), []).append(play)
        return found
