"""The time that a run has left, and what a growth would take."""

from types import SimpleNamespace

import pytest

from builder.engine import progress
from builder.engine.progress import SharedProgress, seconds_left, seconds_to_grow
from builder.engine.reuse import adopt_earlier
from builder.engine.stages import Machine, MethodResult, PreflightResult
from builder.store import runs
from builder.store.keys import StageKind
from builder.study.creation import create_run
from tests.support.contests import tiny_contest
from tests.support.stages import key_of, stage_in, unstored


def work(name, total, done=0, seconds=0):
    kind = {"golden a": StageKind.GOLDEN, "general check": StageKind.GENERAL}.get(name, StageKind.TRAINING)
    return unstored(
        key_of(name, kind, phase=name, golden="a"),
        total=total,
        done=done,
        finished=done == total,
        fingerprint="x",
        seconds=seconds,
    )


def finished(result):
    return result.store(unstored(key_of("contest", *result.kinds), finished=True))


def test_the_time_left_goes_by_each_kinds_pace_and_the_workers():
    method = finished(MethodResult(episode_tokens=100, workers=2))
    stages = [method, work("warm start", 1000, 1000, 10), work("branching", 3000), work("golden a", 50)]
    assert seconds_left(stages) == pytest.approx((18 + 50 * 0.3) / 2)
    measuring = unstored(key_of("contest", StageKind.METHOD))  # in the second of three contests
    assert seconds_left([*stages, measuring], parts=3) == pytest.approx((33 + 2 * 43) / 2)
    stages += [work("golden a", 10, 10, 20), work("general check", 32, 1, 60)]  # the last has hardly begun
    assert seconds_left(stages, ["golden a"]) == pytest.approx(50 * 2)


@pytest.mark.parametrize(("device", "tokens", "times"), [("cpu", 800, 1), ("cuda", 100, 1), ("cuda", 800, 8)])
def test_a_quick_warm_start_on_a_gpu_does_not_promise_quick_play_of_long_episodes(device, tokens, times):
    stages = [
        finished(PreflightResult(machine=Machine(device=device, call_format="native"))),
        finished(MethodResult(episode_tokens=tokens, workers=1)),
        work("warm start", 1000, 1000, 10),
        work("GRPO", 1000),
        work("golden a", 50),
    ]
    assert seconds_left(stages) == pytest.approx(times * (6 + 50 * tokens * 0.003))
    stages += [work("GRPO", 1000, 1000, 70), work("golden a", 50, 50, 30)]
    assert seconds_left(stages) == pytest.approx(100)


def test_a_growth_is_priced_by_every_shard_and_look_and_by_work_that_was_reused(tmp_path, tiny_llama, monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(time=lambda: clock.now))
    first, second = (create_run(tiny_contest(tmp_path, tiny_llama)).id for _ in range(2))

    def stage(run_id):
        found = stage_in(run_id, "baseline", StageKind.GOLDEN, golden="a")
        found.fingerprint = "alike"
        return found

    def look(done, total, shards):
        planned = stage(first)
        planned.finished, planned.started_at = False, None
        runs.put(planned)
        playing = [SharedProgress(stage(first), total, done) for _ in range(shards)]
        clock.now += 10
        for shard in playing:
            shard.advance(total)
        playing[-1].finish()
        clock.now += 1000

    look(0, 48, shards=1)
    look(48, 300, shards=2)
    assert adopt_earlier(stage(second))
    assert [seconds_to_grow([stage(run_id)], 2, 1) for run_id in (first, second)] == [30, 30]
