"""Kills, a full disk and two runs at once. After each, a run must end as an undisturbed one does."""

import json
import multiprocessing
import os
import random
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import psutil
import pytest

from builder.engine.status import run_status
from builder.reports.export import FORMATS
from builder.reports.report import report
from builder.store import database, runs
from builder.store.keys import StageKind
from builder.study.creation import create_run
from tests.builder.web.server_process import Server
from tests.support.contests import execute_inline, tiny_contest
from tests.support.endpoint import says
from tests.support.modules import LOCKERS
from tests.support.processes import REPOSITORY, gone, kill, own_namespace, wait_for
from tests.support.stalling import stall

pytestmark = pytest.mark.slow

KILLS = 24
RESUME = (sys.executable, "-m", "main", "runs", "resume")


def outcome(run_id):
    results = report(run_id)
    return results.status, results.leaderboard, results.references, results.learning, FORMATS["episodes"](run_id)


def undisturbed(contest):
    return execute_inline(create_run(contest).id)


def finished(run_id):
    return [stage for stage in runs.stages(run_id) if stage.finished]


def test_a_run_that_is_killed_in_every_stage_ends_the_same(tmp_path, tiny_llama, endpoint, home):
    endpoint.script(says(LOCKERS))
    authors = [{"kind": "endpoint", "name": "hosted", "base_url": endpoint.url, "model": "hosted"}]
    settings = {"method": "auto", "shard": 2, "reuse": False, "resources": {"cpus": 1}, "limits": {"max_calls": 4}}
    contest = tiny_contest(tmp_path, tiny_llama, authors=authors, inspection={"trainability": True}, **settings)
    reference, run_id, rng = undisturbed(contest), create_run(contest).id, random.Random(0)
    stages = sorted(runs.stages(reference), key=lambda stage: stage.updated_at)
    heavy = [number for number, stage in enumerate(stages) if stage.fingerprint]
    # Every stage once, and the rest among those that hold a model. A share of 1 is just before the stage finishes.
    places = [*range(len(stages)), *rng.choices(heavy, k=KILLS - len(stages))]
    moments = sorted((place, min(1, rng.uniform(0, 1.3))) for place in places)
    marker, victims, hit = tmp_path / "stalled", [], set()

    # Most tries are forked with PyTorch imported, which saves minutes. Every fifth is started by a real server.
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload(
        ["tests.support.contests", "builder.engine.jobs.learning", "builder.engine.jobs.machine"]
    )
    path = os.pathsep.join(map(str, (Path(stall.__file__).parent, REPOSITORY)))

    for number, (place, share) in enumerate(moments):
        moment, server = (str(marker), stages[place].lane, stages[place].name, share), None
        marker.write_text("")
        with ExitStack() as started:
            if number % 5 == 4:
                environment = {"PYTHONPATH": path, "RESUME": run_id, "STALL_AT": json.dumps(moment)}
                server = started.enter_context(Server(home, env=environment))
                [process] = [c for c in psutil.Process(server.process.pid).children() if run_id in c.cmdline()]
            else:
                (fork := forks.Process(target=stall.execute_until, args=(run_id, *moment))).start()
                process = psutil.Process(fork.pid)
            started.callback(kill, process)
            wait_for(lambda process=process: marker.read_text() or gone(process))
            stalled, family, kept = psutil.Process(int(marker.read_text())), process.children(True), finished(run_id)
            if server:
                server.stop()
                assert run_status(runs.get(run_id)) == "running"  # the run outlives the server
            victims.append(
                "run" if not server else "server, model" if stalled != process and number % 2 else "server, run"
            )
            kill(stalled if "model" in victims[-1] else process)
            wait_for(partial(gone, process, *family))
        if "model" in victims[-1]:
            assert runs.get(run_id).error.startswith("A worker process was killed")
        else:
            # A killed process shows as a zombie before its last thread has let go of the lock.
            wait_for(lambda: run_status(runs.get(run_id)) == "interrupted")
        assert (finished(run_id), runs.stage(run_id, *moment[1:3]).finished) == (kept, False)
        hit.add(stages[place].kind)

    execute_inline(run_id)
    assert outcome(run_id) == outcome(reference)
    assert [runs.stage(run_id, stage.lane, stage.name) for stage in kept] == kept
    assert (len(victims), set(victims)) == (KILLS, {"run", "server, run", "server, model"})
    trained = {StageKind.TRAINABILITY, StageKind.METHOD, StageKind.TRAINING}
    played = {StageKind.HELD_OUT, StageKind.GENERAL, StageKind.GOLDEN}
    assert hit == {StageKind.SCREEN, StageKind.PREFLIGHT, StageKind.AUTHORING} | trained | played
    assert sum("Lockers" in str(request) for request in endpoint.requests) == 2  # one reply for each run


def test_a_full_disk_stops_a_run_with_a_message_and_loses_nothing(tmp_path, tiny_llama, home):
    unshare, contest = own_namespace("--mount"), tiny_contest(tmp_path, tiny_llama, reuse=False, resources={"cpus": 1})
    reference, run_id = undisturbed(contest), create_run(contest).id

    def resume_on_small_disk(script, **variables):
        command = [*unshare, "sh", "-ec", script, "sh", *RESUME]
        environment = os.environ | {name: str(value) for name, value in variables.items()}
        said = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert (said.returncode, "Traceback" in said.stderr) == (1, False), said.stderr
        assert "If the disk is full, free some space" in said.stderr
        return said.stderr

    (adapters := home / "runs" / run_id / "adapters").mkdir(parents=True)
    said = resume_on_small_disk('mount -t tmpfs -o size=16k tmpfs "$DISK"; exec "$@"', DISK=adapters)
    assert "Cannot save the adapter in" in said
    kept = finished(run_id)
    assert StageKind.AUTHORING in [stage.name for stage in kept]

    # The whole home moves to a disk with 200 kB to spare, and is copied back as the failure left it.
    database.engine(database.location()).dispose()
    (disk := tmp_path / "disk").mkdir()
    script = """
        mount -t tmpfs -o size=$(($(du -sk "$KEPT" | cut -f1) + 200))k tmpfs "$TEACHBACK_HOME"
        cp -a "$KEPT/." "$TEACHBACK_HOME"
        trap 'rm -r "$KEPT"; cp -a "$TEACHBACK_HOME" "$KEPT"' EXIT
        "$@"
    """
    assert "database or disk is full" in resume_on_small_disk(script, KEPT=home, TEACHBACK_HOME=disk)
    assert finished(run_id)[: len(kept)] == kept
    assert outcome(execute_inline(run_id)) == outcome(reference)


def test_two_runs_share_a_database_and_neither_can_be_started_twice(tmp_path, tiny_llama):
    contest = tiny_contest(tmp_path, tiny_llama, reuse=False, resources={"cpus": 1})
    reference, both = undisturbed(contest), [create_run(contest).id for _ in range(2)]
    processes = [psutil.Popen([*RESUME, run_id], stderr=subprocess.DEVNULL) for run_id in both]
    try:
        wait_for(lambda: all(runs.get(run_id).status == "running" for run_id in both))
        again = subprocess.run([*RESUME, both[0]], capture_output=True, text=True)
        assert (again.returncode, f"Run {both[0]} is already running." in again.stderr) == (1, True)
        assert [process.wait(600) for process in processes] == [0, 0]
    finally:
        kill(*processes)
    assert [outcome(run_id) for run_id in both] == [outcome(reference)] * 2
