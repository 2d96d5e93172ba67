"""Whole contests, with tiny students."""

import json
import pkgutil
import signal
import subprocess
import sys
import threading
from collections import Counter

import psutil
import pytest

from blocks.kinds import DEFAULT_STUDENT
from blocks.support.errors import TeachbackError
from builder.contest import plan
from builder.engine import lifecycle
from builder.engine.benchmarks import catalog
from builder.engine.execution import execute
from builder.engine.jobs import shards
from builder.engine.status import awaited_replies, run_status
from builder.reports.export import FORMATS
from builder.reports.report import report
from builder.store import episodes, runs
from builder.store.keys import StageKind, golden_stage
from builder.study.creation import create_run
from golden.builtin.orders.generated import supply_chain
from students.environments.controls import control_source
from students.policies.hosted.spending import CapReached
from tests.support.contests import Inline, tiny_contest
from tests.support.endpoint import refuses, says
from tests.support.modules import LOCKERS, fenced, graded_by, lockers, lockers_project
from tests.support.processes import gone, kill, wait_for
from tests.support.supchain import write_supchain

KEY = "sk-test-9876543210"


def hosted(endpoint, name="hosted", **more):
    return {"kind": "endpoint", "name": name, "base_url": endpoint.url, "model": name} | more


def run_to_end(contest, project=None):
    execute(run_id := create_run(contest, project).id)
    return report(run_id)


@pytest.fixture
def inline(monkeypatch):
    return Inline.install(monkeypatch)


def interrupt(monkeypatch, run_id, target, when=lambda *arguments: True):
    """Execute the run up to the first call of `target` for which `when` holds."""
    real = pkgutil.resolve_name(target)

    def stopping(*arguments):
        if when(*arguments):
            raise KeyboardInterrupt
        return real(*arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(target, stopping)
        execute(run_id)


@pytest.mark.slow
def test_the_real_student_gets_a_verdict_with_nothing_set_but_the_size(tmp_path):
    (tmp_path / "lockers.py").write_text(lockers('"What is in locker "', '"Name the thing kept in "'))
    catalog().add("lockers", tmp_path / "lockers.py")
    size = {"budget": 600, "golden": [{"name": "lockers", "sample": 12}], "recipe": {}}
    contest = tiny_contest(
        tmp_path, DEFAULT_STUDENT, method="auto", decoding={}, seeds=[], workers=None, wait=0, **size
    )
    results = run_to_end(contest)
    assert results.answer.startswith("filed clearly improved the student on lockers")
    assert results.method == "warm_start_branching"
    assert 1e-3 < results.recipe.rates["warm start"] < 3e-3
    [harm] = results.harm
    assert harm.baseline > 0.2 and harm.drift > 0.01
    assert [row.adapter_effect is None or row.adapter_effect > 0 for row in results.leaderboard] == [True] * 4


@pytest.mark.release
def test_a_contest_with_every_kind_of_lane(tmp_path, tiny_llama, endpoint, monkeypatch, home, inline):
    monkeypatch.setenv("LAB_KEY", KEY)
    leak = lockers("import re\n", f"import re  # {supply_chain().items[5].question}\n")
    replies = {"good": LOCKERS, "lax": graded_by("float(right)"), "leaky": leak, "silent": "No.", "player": "Done."}
    endpoint.respond = lambda request: says(replies[request["model"]], usage=(len(str(request)), 10))
    contest = tiny_contest(
        tmp_path,
        tiny_llama,
        method="auto",
        budget=600,
        seeds=[0, 1],
        authors=[
            hosted(endpoint, name, key_variable="LAB_KEY", input_price=2) for name in ("good", "lax", "leaky", "silent")
        ],
        hosted=[{"name": "player", "base_url": endpoint.url, "model": "player"}],
        golden=[{"name": "supply-chain", "sample": 3}, {"name": "supply-chain", "sample": 2, "track": "react"}],
        controls={"shuffled_rewards": True},
        inspection={"override": ["no_lookups"], "trainability": True},
    )
    results = run_to_end(contest)
    assert (results.status, results.method) == ("done", "warm_start_branching")
    kinds = Counter(
        (row.kind, row.student.split(" (")[0])
        for row in results.leaderboard + results.references
        if row.golden == "supply-chain"
    )
    assert kinds == {
        ("baseline", "baseline"): 1,
        ("student", "good"): 2,
        ("student", "lax"): 2,
        ("control", "placebo"): 2,
        ("control", "shuffled rewards"): 2,
        ("hosted", "player"): 1,
        **{("scripted", name): 1 for name in ("do nothing", "call everything", "guess", "list every answer", "oracle")},
    }
    assert {row.score for row in results.references if row.student == "oracle"} == {1}
    assert all(row.explanation for row in results.leaderboard if row.kind == "student")
    assert [(c.first, c.second, c.about) for c in results.comparisons] == [("good", "lax", "students")] * 2
    assert [(c.first, c.second) for c in results.over_shuffled] == [("good", "shuffled rewards")] * 2
    assert "good over shuffled rewards" in results._repr_html_()
    reasons = {failure.author: failure.reason for failure in results.failures}
    assert (len(reasons), "copies question 6" in reasons["leaky"], "no Python module" in reasons["silent"]) == (
        2,
        True,
        True,
    )
    assert [(f.environment, f.check) for f in results.findings if f.overridden] == [("lax", "no_lookups")]
    assert "reward_spread" in [finding.check for finding in results.findings]
    asked = Counter(request["model"] for request in endpoint.requests)  # one of each is the preflight's
    assert (asked["leaky"], asked["silent"]) == (2, 4)  # a leak is never sent back
    assert results.tokens == sum(len(str(request)) + 10 for request in endpoint.requests)
    assert results.cost > 0
    assert len({row.adapter_effect for row in results.leaderboard if row.author == "good"}) == 2  # seeds differ
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert KEY.encode() not in stored + "".join(export(results.run) for export in FORMATS.values()).encode()


def test_a_canary_in_the_benchmark_reaches_no_author_and_no_training_token(tmp_path, tiny_llama, endpoint, inline):
    from students.environments.contract import load
    from students.policies.decoding import Decoding
    from students.policies.local.weights import load_weights
    from students.types import Episode

    canary, planted = "zebra-canary-7741", tmp_path / "planted"
    write_supchain(planted, prefix=f"{canary} ")
    catalog().add("supchain-bench", planted)
    at_the_bench = says(fenced(LOCKERS) + "inspect()\nsolve()\nwatch()\nrun(seed=1)\ntrain()")
    endpoint.script(says("OK"), says(graded_by("1.0")), at_the_bench, says("submit()"))
    settings = {"golden": [{"name": "supchain-bench", "sample": 3}], "workbench": {"trial_budget": 100}}
    run_id = run_to_end(tiny_contest(tmp_path, tiny_llama, authors=[hosted(endpoint)], **settings)).run
    assert all(words in str(endpoint.requests[-1]) for words in ("Its mean reward on 4 seeds", "8 held-out seeds"))
    dialect, tools = load_weights(tiny_llama, Decoding()).dialect, load(LOCKERS).tools
    read = {
        stage.name: [dialect.context(Episode(**played.body, tools=tools)) for played in episodes.of_stage(stage)]
        for stage in runs.stages(run_id)
        if stage.lane == "hosted"
    }
    assert [canary in text for text in read.pop("golden supchain-bench")] == [True] * 3
    assert (len(endpoint.requests), bool(read[plan.WARM_START]), bool(read[plan.GRPO])) == (4, True, True)
    assert canary not in json.dumps([endpoint.requests, read])


def test_a_leak_in_the_spec_stops_the_run_before_any_request(tmp_path, endpoint):
    run = create_run(
        tiny_contest(tmp_path, "unused", authors=[hosted(endpoint)]), lockers_project(supply_chain().items[0].question)
    )
    with pytest.raises(TeachbackError, match="The spec copies question 1 of supply-chain"):
        execute(run.id)
    assert (endpoint.requests, report(run.id).status) == ([], "failed")


def test_the_cap_stops_a_run_and_a_pasted_author_makes_it_wait(tmp_path, tiny_llama, endpoint, inline):
    endpoint.script(says(LOCKERS))
    authors = [hosted(endpoint), {"kind": "pasted", "name": "me"}]
    run_id = create_run(tiny_contest(tmp_path, tiny_llama, authors=authors, cap={"tokens": 2000})).id
    with pytest.raises(CapReached):
        execute(run_id)
    assert len(endpoint.requests) == 1  # the preflight's
    lifecycle.change_cap(run_id, tokens=50_000)
    execute(run_id)
    lifecycle.paste_reply(run_id, "me", "Sorry.")
    execute(run_id)
    [awaited] = awaited_replies(run_id)
    assert (report(run_id).status, awaited.number, len(endpoint.requests)) == ("waiting", 1, 2)
    assert "Sorry." in awaited.prompt


def test_an_author_whose_endpoint_was_down_is_asked_again_on_resuming(
    tmp_path, tiny_llama, endpoint, inline, monkeypatch
):
    endpoint.script(refuses(503))
    run_id = create_run(tiny_contest(tmp_path, tiny_llama, authors=[hosted(endpoint, retries=0)])).id
    with pytest.raises(TeachbackError, match="No author delivered"):
        execute(run_id)
    endpoint.script(says(LOCKERS))
    interrupt(monkeypatch, run_id, "builder.engine.jobs.learning.train")
    assert (runs.stage(run_id, "hosted", StageKind.SCREEN).finished, report(run_id).failures) == (True, [])


def test_ctrl_c_during_authoring_keeps_the_reply_in_flight_and_asks_for_no_repair(
    tmp_path, tiny_llama, endpoint, inline
):
    def respond(request):
        if len(endpoint.requests) == 2:  # the first is the preflight's
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return says("No.", delay=0.5)

    endpoint.respond = respond
    run_id = create_run(tiny_contest(tmp_path, tiny_llama, authors=[hosted(endpoint)])).id
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        execute(run_id)
    signal.signal(signal.SIGINT, handler)
    assert ([attempt.reply for attempt in runs.attempts(run_id)], len(endpoint.requests)) == (["No."], 2)


def test_an_interrupted_run_resumes_to_the_same_results_and_a_rerun_reuses_them(
    tmp_path, tiny_llama, endpoint, inline, monkeypatch
):
    endpoint.script(says(LOCKERS))
    contest = tiny_contest(tmp_path, tiny_llama, authors=[hosted(endpoint)], shard=2, reuse=False)
    run_id, golden = create_run(contest).id, golden_stage("supply-chain")
    interrupt(monkeypatch, run_id, "builder.store.episodes.add", lambda stage, *_: stage.name == plan.GRPO)
    finished = [stage for stage in runs.stages(run_id) if stage.finished]
    assert plan.WARM_START in [stage.name for stage in finished]
    interrupt(monkeypatch, run_id, "builder.store.episodes.add", lambda s, *_: (s.name, s.done) == (golden, 3))
    batches, play = [], shards.play_into
    monkeypatch.setattr(shards, "play_into", lambda to, due, *more: batches.append(len(due)) or play(to, due, *more))
    execute(run_id)
    assert batches == [2] * 3  # the broken shard again, whole, and the baseline's two of the benchmark
    assert [runs.stage(run_id, stage.lane, stage.name) for stage in finished] == finished
    assert len(endpoint.requests) == 2
    resumed, unbroken, reused = (
        report(run_id),
        run_to_end(contest),
        run_to_end(contest.model_copy(update={"reuse": True})),
    )
    assert resumed.leaderboard == unbroken.leaderboard == reused.leaderboard
    assert FORMATS["episodes"](run_id) == FORMATS["episodes"](unbroken.run) == FORMATS["episodes"](reused.run)
    assert [
        ("reused_from" in s.result) for r in (unbroken, reused) for s in runs.stages(r.run) if s.name == plan.GRPO
    ] == [False, True]
    assert "has been scored on supply-chain 3 times." in " ".join(reused.notes)


@pytest.mark.parametrize("how", ["cancel", "Ctrl-C", "kill -9"])
def test_a_run_and_its_workers_stop_when_asked(tmp_path, tiny_llama, inline, monkeypatch, how):
    run_id = create_run(tiny_contest(tmp_path, tiny_llama, budget=500_000)).id
    interrupt(monkeypatch, run_id, "builder.engine.jobs.learning.train")
    process = psutil.Popen(
        [sys.executable, "-m", "main", "runs", "resume", "--json"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    workers = wait_for(lambda: [child for child in process.children() if "spawn_main" in "".join(child.cmdline())])
    with pytest.raises(TeachbackError, match="already running"):
        lifecycle.launch(run_id)
    if how == "cancel":
        lifecycle.cancel(run_id)
    else:
        process.send_signal(signal.SIGINT) if how == "Ctrl-C" else kill(process)
    printed, said = process.communicate(timeout=120)
    wait_for(lambda: gone(*workers))
    assert run_status(runs.get(run_id)) == ("cancelled" if how == "cancel" else "interrupted")
    if how != "kill -9":
        assert (json.loads(printed)["run"], process.returncode) == (run_id, 1 if how == "cancel" else 130)
        assert f"teachback runs resume {run_id}" in said
        assert "Traceback" not in said


def test_a_worker_that_is_cut_off_after_a_progress_bar_leaves_no_warning():
    script = (
        "from builder.engine.workers import Workers\n"
        "workers = Workers(1)\n"
        "print(workers.run([('tqdm.contrib.concurrent:thread_map', (abs, [-1]))]))\n"
        "workers.executor.close(at_once=True)"
    )
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert (ended.stdout, ended.stderr) == ("[[1]]\n", "")


@pytest.mark.slow
def test_the_positive_control_is_a_reference_row(tmp_path, tiny_llama, inline):
    (path := tmp_path / "desk.py").write_text(control_source("order_desk"))
    authors, controls = [{"kind": "file", "name": "filed", "path": str(path)}], {"placebo": False, "positive": True}
    settings = {"project": "order-desk", "method": "warm_start", "budget": 1, "authors": authors, "controls": controls}
    results = run_to_end(tiny_contest(tmp_path, tiny_llama, **settings))
    [row] = [row for row in results.references if row.kind == "control"]
    assert (row.student, row.adapter_effect > 0, results.failures) == ("positive control", True, [])
