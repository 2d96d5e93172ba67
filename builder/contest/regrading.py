"""Holding a run to the items that it began with, and grading its episodes again when their scoring has changed."""

import time
from contextlib import closing

from builder.contest.stored import StoredContest
from builder.engine.benchmarks import reopened
from builder.engine.playing import check_cancelled
from builder.engine.stages import PlayResult
from builder.store import episodes, runs
from builder.store.keys import StageKind
from builder.store.tables import Run, Stage
from golden.benchmark import Benchmark, assignments, scoring_revision
from students.loop import Play
from students.types import Assignment, Episode, Limits, Turn


def pin_benchmarks(run: Run) -> None:
    """Have today's code give every stored score, and note that in `run`. A benchmark with other items is refused."""
    contest = StoredContest.of(run)
    for name, benchmark in reopened(contest.golden, run.versions).items():
        version, revision = benchmark.version, scoring_revision(benchmark)
        if (run.versions[name], contest.scoring.get(name)) == (version, revision):
            continue
        tracks = {one.label: one.track for one in contest.golden if one.name == name}
        scored = [s for s in runs.stages(run.id, StageKind.GOLDEN, StageKind.SAMPLED) if s.key.golden in tracks]
        for stage in (stage for stage in scored if _is_sealed(stage)):
            runs.forget_stage(run.id, stage.lane, stage.name)  # so it is played again
        if played := [stage for stage in scored if runs.played(stage)]:
            changed = sum(_regrade(stage, benchmark, tracks[stage.key.golden], contest.limits) for stage in played)
            run.history["regraded"] = run.history.get("regraded", {}) | {name: changed}
        run.versions[name], run.history["scoring"] = version, run.history.get("scoring", {}) | {name: revision}
        runs.change(run.id, versions=run.versions, history=run.history)


def _is_sealed(stage: Stage) -> bool:
    """Whether its episodes came in a bundle without their text."""
    return any(played.score is not None and "task" not in played.body for played in episodes.of_stage(stage))


def _regrade(stage: Stage, benchmark: Benchmark, track: str, limits: Limits) -> int:
    """Return how many of the stage's scores changed."""
    items, changed = {item.id: item for item in benchmark.items}, 0
    for stored in [played for played in episodes.of_stage(stage) if played.score is not None]:
        check_cancelled(stage.run_id)
        item = items[stored.key.rpartition("/")[0] if stage.kind == StageKind.SAMPLED else stored.key]
        episode = _replayed(Episode.model_validate(stored.body), assignments(benchmark, [item], track)[0], limits)
        marking = None if episode.reward is None else benchmark.mark(item, episode).model_dump()
        if marking:
            marking["measures"] = stored.measures | marking["measures"]
        row = runs.put(episodes.as_row(stage, episode.model_copy(update={"key": stored.key}), marking))
        changed += row.score != stored.score
    if stage.finished:
        PlayResult.of(stage).model_copy(update={"failed": episodes.count_failed(stage)}).store(stage)
    stage.updated_at = time.time()
    runs.put(stage)
    return changed


def _replayed(episode: Episode, assignment: Assignment, limits: Limits) -> Episode:
    """Give the same turns to the environment as it is now. One that ran out of turns there ends as stuck."""
    with closing(Play(assignment, limits)) as play:
        for turn in (*episode.turns, Turn(stuck=True)):
            if play.episode.ending is None:
                play.take(turn)
        return play.episode
