"""The review queue: instances that nobody won in some condition. They may be unfair, and can be excluded."""

from typing import Literal

from pydantic import BaseModel

from blocks.support.errors import TeachbackError
from builder.duel.plays import Play
from builder.duel.record import Record, Version
from builder.engine.progress import Progress
from builder.engine.stages import ReviewResult
from builder.store import runs
from builder.store.keys import StageKey, StageKind

Decision = Literal["kept", "excluded"]


class Instance(BaseModel):
    """One seed of one environment."""

    environment: str
    seed: int
    unwon: Literal["without the hint", "with the hint", "either way"]
    decision: Decision | None


def queue(record: Record) -> list[Instance]:
    """Those that even the hint did not unlock come first."""
    found = []
    for name, version in record.scored.items():
        for seed in range(1, record.duel.seeds + 1):
            plays = [play for play in record.plays(version) if play.seed == seed]
            without, hinted = (_unwon([p for p in plays if p.hinted == side], record) for side in (False, True))
            if without or hinted:
                unwon = "either way" if without and hinted else "with the hint" if hinted else "without the hint"
                decision = _decision(record, version, seed)
                found.append(Instance(environment=name, seed=seed, unwon=unwon, decision=decision))
    return sorted(found, key=lambda instance: instance.unwon)


def decide(run_id: str, environment: str, seed: int, decision: Decision) -> None:
    """It is about the version that is scored now, so a later revision starts with none."""
    record = Record(run_id)
    record.entry(environment)
    if not any((instance.environment, instance.seed) == (environment, seed) for instance in queue(record)):
        raise TeachbackError(f"Seed {seed} of {environment} is not in the review queue.")
    Progress(runs.stage_at(run_id, _key(record.scored[environment], seed))).end(ReviewResult(decision=decision))


def counted(record: Record, version: Version) -> list[Play]:
    """The version's plays, less the seeds excluded from its environment, so that before and after stay comparable."""
    scored = record.scored[version.entry.name]
    return [play for play in record.plays(version) if _decision(record, scored, play.seed) != "excluded"]


def _unwon(plays: list[Play], record: Record) -> bool:
    return len(plays) == len(record.solvers) and {play.won for play in plays} - {None} == {False}


def _decision(record: Record, version: Version, seed: int | str) -> Decision | None:
    return ReviewResult.of(record.stages.get((version.lane, _key(version, seed).name))).decision


def _key(version: Version, seed: int | str) -> StageKey:
    return StageKey(version.entry.lane(revised=version.round == StageKind.REPLAY), StageKind.REVIEW, seed=int(seed))
