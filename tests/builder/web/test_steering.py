import asyncio

import pytest

from builder.engine import lifecycle
from builder.store import locks, runs
from builder.web.runs import steering
from tests.browser.staged import waiting_run


@pytest.fixture
def launched(monkeypatch):
    run_ids = []

    def launch(run_id):
        run_ids.append(run_id)
        runs.change(run_id, status="queued")

    monkeypatch.setattr(lifecycle, "launch", launch)
    monkeypatch.setattr(steering, "CHECK_SECONDS", 0.01)
    monkeypatch.setattr(steering, "io_bound", asyncio.to_thread)  # NiceGUI's needs a running app
    return run_ids


def inspected(attempt):
    attempt.findings = []
    runs.put(attempt)


@pytest.mark.parametrize("worker_saw_it", [False, True])
def test_a_reply_pasted_while_the_worker_runs_gets_a_new_worker_only_if_it_was_missed(launched, worker_saw_it):
    run_id = waiting_run("chat")

    async def paste_as_the_worker_stops():
        with locks.hold(run_id):
            runs.change(run_id, status="running")
            lifecycle.paste_reply(run_id, "chat", "A reply")
            [attempt] = runs.attempts(run_id)
            seeing = asyncio.create_task(steering.see_inspected(attempt))
            await asyncio.sleep(0.2)
            assert not launched and not seeing.done()
            if worker_saw_it:
                inspected(attempt)
                await seeing
            runs.change(run_id, status="waiting")
        while not launched and not seeing.done():
            await asyncio.sleep(0.01)
        inspected(attempt)
        await seeing

    asyncio.run(asyncio.wait_for(paste_as_the_worker_stops(), 60))
    assert launched == ([] if worker_saw_it else [run_id])


def test_resuming_twice_launches_one_worker(launched):
    run_id = waiting_run("chat")
    assert [steering.resume(run_id), steering.resume(run_id)] == ["waiting", "queued"]
    assert launched == [run_id]


def test_a_reply_does_not_restart_a_cancelled_run(launched):
    run_id = waiting_run("chat")
    lifecycle.cancel(run_id)
    lifecycle.paste_reply(run_id, "chat", "A reply")
    asyncio.run(steering.see_inspected(runs.attempts(run_id)[0]))
    assert not launched
