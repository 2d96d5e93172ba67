"""PostgreSQL and Ray. The slow tests start real ones."""

import json
import math
import os
import pickle
import random
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlmodel import SQLModel

from blocks.support.errors import TeachbackError
from builder.contest import plan
from builder.engine import adapters
from builder.engine.adapters import adapter_folder
from builder.engine.benchmarks import catalog, opened, pack
from builder.engine.execution import execute
from builder.engine.settings import Golden
from builder.engine.status import run_status
from builder.reports.export import FORMATS
from builder.reports.report import report
from builder.store import database, episodes, locks, runs
from builder.store.database import VARIABLE
from builder.store.tables import Attempt, Run
from builder.study.creation import create_run
from golden.catalog.decisions import Decision
from students.types import Episode
from tests.support.contests import Inline, execute_inline, tiny_contest
from tests.support.postgres import PASSWORD, postgres
from tests.support.processes import kill, wait_for
from tests.support.ray_cluster import ray_cluster
from tests.support.stages import stage_in
from tests.support.supchain import write_supchain

CANARY = "zebra-canary-7741"


@pytest.fixture
def planted(tmp_path):
    """An installed benchmark with the canary in every question."""
    write_supchain(tmp_path / "planted", prefix=f"{CANARY} ")
    return catalog().add("supchain-bench", tmp_path / "planted")


@pytest.fixture
def server():
    with postgres() as url:
        yield url


def holding(text, *folders):
    files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [path for path in files if text.encode() in path.read_bytes()]


def test_ray_without_postgresql_is_refused_before_anything_is_stored(tmp_path):
    with pytest.raises(TeachbackError, match=f"needs the ray extra|needs a PostgreSQL database.*{VARIABLE}"):
        create_run(tiny_contest(tmp_path, "unused"), executor="ray")
    assert runs.every() == []


@pytest.mark.parametrize(
    "url", ["mysql://me:SECRET@db/x", "postgresql://me:x@SECRET@db/x", "postgresql://me:SECRET/x", "SECRET"]
)
def test_a_bad_database_url_is_not_quoted(monkeypatch, url):
    monkeypatch.setenv(VARIABLE, url)
    with pytest.raises(TeachbackError, match="must look like postgresql://") as refusal:
        runs.every()
    assert ("SECRET" in str(refusal.value), refusal.value.__context__) == (False, None)


def test_a_parcel_opens_on_a_machine_without_the_benchmark_and_keeps_its_reviews(planted, tmp_path, monkeypatch):
    choice, first = Golden(name=planted.name), planted.items[0].id
    basis = catalog().standing(planted.name).bases[first]
    catalog().record(planted.name, Decision(action="reject", item=first, basis=basis, reviewer="me"))
    with opened(choice, None) as (benchmark, items):
        parcel, stale = pack(planted.name, benchmark.version), pack(planted.name, planted.version)
    monkeypatch.setenv("TEACHBACK_HOME", str(tmp_path / "elsewhere"))
    with opened(choice, parcel) as (_, carried):
        assert (carried, first in [item.id for item in carried]) == (items, False)
    with pytest.raises(TeachbackError, match="not the same on a node"), opened(choice, stale):
        pass


def test_only_scoring_jobs_carry_the_benchmark(planted, tmp_path, tiny_llama, monkeypatch):
    executor = Inline.install(monkeypatch, remote=True)
    golden = [{"name": planted.name, "sample": 3}]
    contest = tiny_contest(tmp_path, tiny_llama, golden=golden, shard=2, method="warm_start", budget=1)
    execute(run_id := create_run(contest).id)
    carrying = {(job[0], CANARY.encode() in pickle.dumps(job)) for job in executor.jobs}
    assert {target for target, carries in carrying if carries} == {"scoring:golden"}
    assert ("learning:train", False) in carrying
    assert [job[1][0].shard for job in executor.jobs if job[0] == "scoring:golden"] == [0, 1, 0, 1]
    assert [row.questions for row in report(run_id).leaderboard] == [3, 3]


@pytest.mark.slow
def test_postgresql_stores_what_sqlite_does(server, monkeypatch, tmp_path):
    monkeypatch.setenv(VARIABLE, server)
    with database.transaction() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), SQLModel.metadata) == []
    runs.put(Run(id="r", name="Run", settings={}, status="running", tokens=2**40))
    runs.put(Attempt(run_id="r", lane="a", number=0, prompt="", prompt_hash="", reply="a\0b"))
    (stage := stage_in("r", "a", phase=plan.GRPO)).curve = [{"loss": math.nan}]
    runs.put(stage)
    for key in (keys := ["a", "B", "_c", "10", "1/0"]):
        episodes.add(stage, Episode(key=key, answer="\0", ending="answered", reward=1))
    assert [outcome.key for outcome in episodes.outcomes(stage)] == sorted(keys)
    assert (runs.get("r").tokens, runs.attempts("r")[0].reply) == (2**40, "a\ufffdb")
    assert runs.stages("r")[0].curve == [{"loss": None}]

    monkeypatch.setattr("builder.store.adapters.PIECE_BYTES", 1000)
    (folder := adapter_folder("r", "a", plan.GRPO)).mkdir()
    (folder / "weights").write_bytes(weights := random.Random(0).randbytes(12_345))
    adapters.publish("r", "a", plan.GRPO)
    with locks.hold("r"):
        monkeypatch.setenv("TEACHBACK_HOME", str(tmp_path / "another machine"))
        assert run_status(runs.get("r")) == "running"
        with pytest.raises(TeachbackError, match="already running"), locks.hold("r"):
            pass
    wait_for(lambda: run_status(runs.get("r")) == "interrupted", 10)
    (stale := adapter_folder("r", "a", plan.GRPO)).mkdir()
    (stale / "weights").write_bytes(b"of a try that was killed")
    assert (adapters.fetch("r", "a", plan.GRPO) / "weights").read_bytes() == weights
    assert adapters.fetch("r", "a", plan.WARM_START) is None

    with database.transaction() as session:
        session.connection().exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    database.engine.cache_clear()
    with pytest.raises(TeachbackError, match=f"at {VARIABLE} was written by a newer Teachback"):
        runs.every()
    wrong = os.environ | {VARIABLE: server.replace(PASSWORD, PASSWORD + "x")}
    said = subprocess.run([sys.executable, "-m", "main", "runs", "list"], env=wrong, capture_output=True, text=True)
    assert (said.returncode, "password authentication failed" in said.stderr) == (1, True)
    assert PASSWORD not in said.stderr and "Traceback" not in said.stderr


@pytest.mark.slow
def test_ray_gives_the_local_results_though_a_worker_and_a_node_are_killed(
    planted, server, tiny_llama, tmp_path, home, monkeypatch
):
    settings = {"golden": [planted.name], "seeds": [0, 1], "shard": 2, "budget": 2400, "resources": {"cpus": 1}}
    contest = tiny_contest(tmp_path, tiny_llama, **settings)
    monkeypatch.setenv(VARIABLE, server)
    run_id = create_run(contest.model_copy(update={"workers": None})).id
    with ray_cluster() as cluster:
        driver = cluster.teachback("runs", "resume", run_id, "--executor", "ray", "--json")

        def working_on(raylet, job):
            assert driver.poll() is None, driver.communicate()
            for process in raylet.children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    if f"ray::{job}" in "".join(process.cmdline()):
                        return process
            return None

        def training():
            return [s for s in runs.stages(run_id) if s.name in (plan.WARM_START, plan.GRPO) and not s.finished]

        try:
            first, second = cluster.raylets
            worker = wait_for(lambda: working_on(first, "learning:train"))
            wait_for(lambda: any(stage.done for stage in training()))
            kill(worker)
            assert training()
            wait_for(lambda: working_on(second, "scoring:golden") or working_on(second, "learning:held_out"))
            kill(second, *second.children(recursive=True))
            assert not all(stage.finished for stage in runs.stages(run_id))
            printed, said = driver.communicate(timeout=900)
        finally:
            kill(driver)
        assert driver.returncode == 0, said
        nodes = [cluster.folder / name for name in ("first", "second")]
        trained = [{path.parts[-3] for path in node.rglob("*.safetensors")} for node in nodes]
        assert (len(trained[0]), bool(trained[1])) == (2, True)  # the first was sent what the second had trained
        assert (holding(CANARY, *nodes), holding(PASSWORD, cluster.folder, home)) == ([], [])
    results, played = json.loads(printed), FORMATS["episodes"](run_id)
    assert PASSWORD not in printed + said + FORMATS["json"](run_id)
    monkeypatch.delenv(VARIABLE)
    local = execute_inline(create_run(contest).id)
    for part in ("leaderboard", "references", "learning"):
        assert results[part] == report(local).model_dump(mode="json")[part]
    assert played == FORMATS["episodes"](local)
    assert len({row["adapter_effect"] for row in results["leaderboard"]}) == 3
    assert len(list((home / "runs" / run_id).rglob("*.safetensors"))) == 4
