"""What a run lost to a failure of ours or of a server. None of it is a result, so a resume does it again."""

from functools import lru_cache

from builder.engine.stages import AUTHORING, PlayResult, Result, is_done, kind_of, of_kind
from builder.store import episodes, runs
from builder.store.tables import Stage


def failed_episodes(stage: Stage) -> int:
    """How many episodes of a finished stage of play got no score. For any other stage, 0."""
    if kind_of(stage.name) not in PlayResult.kinds or not is_done(stage):
        return 0
    counted = PlayResult.of(stage).failed
    return _count(stage.run_id, stage.lane, stage.name, stage.updated_at) if counted is None else counted


def failed_stages(stages: list[Stage]) -> list[Stage]:
    """The finished stages that failed, or in which an episode did."""
    return [stage for stage in stages if stage.finished and (_has_failed(stage) or failed_episodes(stage))]


def reopen(run_id: str) -> None:
    """Make the failed stages due again, without their failed episodes."""
    for stage in failed_stages(runs.stages(run_id)):
        stage.finished, stage.error, stage.started_at, stage.result = False, None, None, {}
        runs.put(stage)
    for stage in of_kind(runs.stages(run_id), *PlayResult.kinds):
        if not stage.finished:
            episodes._drop_failed(stage)


def _has_failed(stage: Stage) -> bool:
    if not stage.error:
        return False
    return Result.of(stage).retry or (stage.name == AUTHORING and _is_unmarked_outage(stage))


def _is_unmarked_outage(stage: Stage) -> bool:
    """A stage stored without `retry` shows an outage only as a prompt that an endpoint never answered."""
    unanswered = (a.lane for a in runs._unanswered(stage.run_id))
    if not any(lane.rpartition(" · ")[0] == stage.lane or lane == stage.lane for lane in unanswered):
        return False
    hosted = {author["name"] for author in runs.get(stage.run_id).settings["authors"] if "base_url" in author}
    return stage.lane.partition(" · ")[0].partition(" #")[0] in hosted


@lru_cache(4096)
def _count(run_id: str, lane: str, name: str, updated_at: float) -> int:
    return episodes._failed(Stage(run_id=run_id, lane=lane, name=name))
