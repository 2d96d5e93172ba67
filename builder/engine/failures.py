"""What a run lost to a failure of ours or of a server. None of it is a result, so a resume does it again."""

from builder.engine.stages import PlayResult, Result, is_done, of_kind
from builder.store import episodes, runs
from builder.store.tables import Stage


def failed_episodes(stage: Stage) -> int:
    """How many episodes of a finished stage of play got no score. For any other stage, 0."""
    return PlayResult.of(stage).failed if stage.kind in PlayResult.kinds and is_done(stage) else 0


def failed_stages(stages: list[Stage]) -> list[Stage]:
    """The finished stages that failed, or in which an episode did."""
    return [stage for stage in stages if stage.finished and (Result.of(stage).retry or failed_episodes(stage))]


def reopen(run_id: str) -> None:
    """Make the failed stages due again, without their failed episodes."""
    for stage in failed_stages(runs.stages(run_id)):
        stage.finished, stage.error, stage.started_at, stage.result = False, None, None, {}
        runs.put(stage)
    for stage in of_kind(runs.stages(run_id), *PlayResult.kinds):
        if not stage.finished:
            episodes.drop_failed(stage)
