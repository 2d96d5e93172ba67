"""A failure of ours or of a server is never a result, and a resume does that work again."""

import json
import threading
from collections import Counter

import pytest

from blocks.support.errors import TeachbackError
from builder.duel.creation import create as create_duel
from builder.duel.plays import Play
from builder.duel.report import report as duel_report
from builder.duel.scores import score
from builder.engine import lifecycle
from builder.engine.benchmarks import catalog
from builder.engine.execution import execute
from builder.reports.export import FORMATS
from builder.reports.report import report
from builder.store import models, runs
from builder.study.creation import create_run
from builder.web.duels import pipeline, shell
from builder.web.runs import lanes
from builder.web.runs.resuming import correctable
from builder.web.runs.state import read_state
from golden.statistics import compare_despite_failures
from students.policies.hosted.settings import Endpoint
from tests.builder.duels.test_duels import teachback
from tests.builder.test_runs import KEY, hosted
from tests.support.contests import Inline, tiny_contest
from tests.support.duels import duel, ladder, step_of
from tests.support.duels import models as duellists
from tests.support.endpoint import FakeEndpoint, refuses, says
from tests.support.modules import LOCKERS, graded_by, lockers

QUICK = {"method": "warm_start", "budget": 100, "limits": {"max_calls": 3}, "recipe": {"held_out": 2}}


@pytest.fixture(autouse=True)
def inline(monkeypatch):
    return Inline.install(monkeypatch)


def test_a_model_that_fails_on_the_hard_questions_gets_bounds_and_no_place(tmp_path, tiny_llama, endpoint):
    (path := tmp_path / "quiz.csv").write_text("question,answer\n" + "".join(f"Say w{n}.,w{n}\n" for n in range(40)))
    catalog().add("quiz", path)
    down = True

    def respond(request):
        word = request["messages"][-1]["content"].removeprefix("Say ").partition(".")[0]
        number = int(word[1:]) if word[1:].isdigit() else 0
        if request["model"] == "steady":
            return says(word if number < 20 else "no")
        return says(word) if number < 2 else refuses(503) if down else says("no")

    endpoint.respond = respond
    players = [{"name": name, "model": name, "base_url": endpoint.url, "retries": 0} for name in ("flaky", "steady")]
    contest = tiny_contest(tmp_path, tiny_llama, golden=["quiz"], hosted=players, **QUICK)
    execute(run_id := create_run(contest).id)
    steady, flaky = (row for row in report(run_id).references if row.kind == "hosted")
    assert (steady.student, steady.score, steady.verdict, steady.bounds) == ("steady", 0.5, "better", None)
    assert (flaky.failed, flaky.bounds, flaky.ranked) == (38, (0.05, 1), False)
    assert (flaky.verdict, flaky.withheld) == ("inconclusive", True)
    for shown in (teachback("runs", "show", run_id), FORMATS["html"](run_id)):
        assert all(words in shown for words in ("5.0% to 100.0%", "not ranked", "no verdict"))
        assert ("runs resume" in shown) == ("<html" not in shown)
    state = read_state(run_id)
    steps = {lane.name: lanes.picture(lane, state).steps[-1] for lane in lanes.lanes(state.contest)}
    assert (steps["flaky"].state, steps["flaky"].detail, steps["steady"].state) == ("failed", "38 of 40 failed", "done")

    down, asked = False, len(endpoint.requests)
    again = teachback("runs", "resume", "--json")
    [flaky] = [row for row in again["references"] if row["student"] == "flaky"]
    assert (flaky["score"], flaky["failed"], again["retry"], len(endpoint.requests) - asked) == (0.05, 0, False, 38)
    with pytest.raises(TeachbackError, match="already done"):
        lifecycle.launch(run_id)


def test_a_verdict_stands_only_if_the_failed_episodes_could_not_change_it():
    def against(baseline, first):
        scores = [dict(enumerate(one)) for one in (first, baseline)]
        return compare_despite_failures([[scores[0]]], [[scores[1]]], dict.fromkeys(scores[0], 1))

    raises_when_wrong = against([1] * 5 + [None] * 35, [1] * 21 + [None] * 19)
    assert (raises_when_wrong.verdict, raises_when_wrong.withheld) == ("inconclusive", True)
    one_lost = against([0] * 40, [1] * 39 + [None])
    assert (one_lost.verdict, one_lost.withheld) == ("better", False)
    assert one_lost.interval[0] == against([0] * 40, [1] * 39 + [0]).interval[0]


def test_episodes_that_failed_are_not_reused(tmp_path, tiny_llama, monkeypatch):
    from students.types import EnvironmentFault

    def crash(*given):
        raise EnvironmentFault("It broke.")

    contest = tiny_contest(tmp_path, tiny_llama, **QUICK)
    first = create_run(contest).id
    with monkeypatch.context() as patch:
        patch.setattr("golden.builtin.orders.desk.Investigation.grade", crash)
        execute(first)
    execute(second := create_run(contest).id)
    assert (report(first).leaderboard, report(first).retry) == ([], True)
    assert [row.failed for row in report(second).leaderboard] == [0, 0]


@pytest.mark.release
def test_a_late_author_joins_the_leaderboard_of_a_finished_contest(tmp_path, tiny_llama, endpoint):
    replies, down = {"late": lockers("What is in", "Tell me what is in"), "prompt": LOCKERS}, {"late"}
    endpoint.respond = lambda r: refuses(503) if r["model"] in down else says(replies[r["model"]])
    settings = QUICK | {"method": "warm_start_grpo", "controls": {"placebo": False, "shuffled_rewards": True}}
    settings |= {"authors": [hosted(endpoint, name, retries=0) for name in replies], "reuse": False}
    contest = tiny_contest(tmp_path, tiny_llama, **settings)
    execute(run_id := create_run(contest).id)
    assert [(failure.author, failure.retry) for failure in report(run_id).failures] == [("late", True)]
    down.clear()
    execute(run_id)
    execute(unbroken := create_run(contest).id)
    late, whole = (
        report(each).model_dump(include={"leaderboard", "references", "learning"}) for each in (run_id, unbroken)
    )
    assert late == whole and {row["author"] for row in late["leaderboard"]} == {"late", "prompt", None}


def test_a_refused_author_is_not_asked_again(tmp_path, tiny_llama, endpoint):
    endpoint.respond = lambda request: says(LOCKERS if request["model"] == "good" else graded_by("1.0"))
    authors = [hosted(endpoint, name) for name in ("good", "bad")]
    execute(run_id := create_run(tiny_contest(tmp_path, tiny_llama, authors=authors, repairs=0, **QUICK)).id)
    asked = len(endpoint.requests)
    execute(run_id)
    assert (len(endpoint.requests), [failure.retry for failure in report(run_id).failures]) == (asked, [False])


@pytest.mark.parametrize("step", ["code", "play", "counter"])
def test_a_duel_tries_an_outage_again_and_says_what_it_lost(endpoint, step):
    well, down = duellists(ladder), True
    endpoint.respond = lambda r: refuses(503) if down and (r["model"], step_of(r)) == ("m2", step) else well(r)
    execute(run_id := create_duel(settings := duel(endpoint.url, endpoint={"retries": 0})).id)
    state, broken = shell.read_state(run_id), duel_report(run_id)
    steps = pipeline._solvers(state, "play") if step == "play" else pipeline._authors(state, revising=step == "counter")
    lost = {"code": "0 of 1 accepted, 1 failed", "play": "0 of 8, 8 failed", "counter": "0 of 1 revised, 1 failed"}
    assert [(one.state, one.detail) for one in steps[1:]] == [("failed", lost[step])]
    assert (broken.retry, state.failed, "difficulty" in broken.unranked) == (True, True, step == "play")
    down = False
    execute(run_id)
    execute(unbroken := create_duel(settings).id)
    assert (duel_report(run_id).models, duel_report(run_id).retry) == (duel_report(unbroken).models, False)


def test_a_solver_is_not_ranked_on_the_plays_that_it_finished():
    def plays(solver, *won):
        return [
            Play(author="a", environment="e", solver=solver, seed=n, hinted=False, won=w) for n, w in enumerate(won)
        ]

    scores = score(plays("flaky", True, None, None, None) + plays("steady", True, True, False, False))
    steady, flaky, _ = scores.models
    assert (steady.model, flaky.bounds["solve"], scores.unranked) == ("steady", (0.25, 1), ["solve"])
    assert flaky.solve_interval[0] < 0.25


@pytest.mark.parametrize("kind", ["contest", "duel"])
def test_a_cancel_stops_the_retries(tmp_path, tiny_llama, endpoint, kind):
    def respond(request):
        if len(endpoint.requests) == 1:  # the preflight's
            return says("OK")
        lifecycle.cancel(run.id)
        return refuses(503)

    endpoint.respond = respond
    contest = tiny_contest(tmp_path, tiny_llama, authors=[hosted(endpoint)])
    run = create_run(contest) if kind == "contest" else create_duel(duel(endpoint.url, 1))
    execute(run.id)
    assert (len(endpoint.requests), runs.get(run.id).status, runs.get(run.id).error) == (2, "cancelled", None)


def test_a_cancel_ends_a_long_wait_for_a_retry(endpoint):
    endpoint.script(says("OK"), refuses(429, Retry_After=3600))
    run = create_duel(duel(endpoint.url, 1))
    (cancelling := threading.Timer(1, lifecycle.cancel, [run.id])).start()
    execute(run.id)
    cancelling.join()
    assert (len(endpoint.requests) <= 2, runs.get(run.id).status) == (True, "cancelled")


def test_a_resume_takes_a_corrected_address_and_a_lifted_cap(endpoint):
    endpoint.respond = duellists(ladder)
    wrong = endpoint.url.replace("/v1", "/v2")
    run_id = create_duel(duel(wrong, 1, {"retries": 0}, cap={"tokens": 10})).id
    assert "Stopped at the cap" in teachback("runs", "resume", code=1)
    assert "No author delivered" in teachback("runs", "resume", "--no-cap", code=1)
    models.save("model-1", Endpoint(base_url=endpoint.url, model="m1"))
    assert (correctable(run_id).addresses, correctable(run_id).moved) == ({"model-1": endpoint.url}, ["model-1"])
    assert "Did you mean 'model-1'" in teachback("runs", "resume", "--address", f"model1={endpoint.url}", code=1)
    assert teachback("runs", "resume", "--address", f"model-1={endpoint.url}", "--json")["status"] == "done"


def test_a_key_in_the_address_is_sent_but_never_stored(home, monkeypatch):
    monkeypatch.setenv("GATE_KEY", KEY)
    gateway = FakeEndpoint(f"/{KEY}/v1")
    gateway.respond = duellists(ladder)
    try:
        execute(run_id := create_duel(duel(gateway.url, 1, {"key_variable": "GATE_KEY"})).id)
    finally:
        gateway.close()
    assert Counter(map(step_of, gateway.requests))["review"] == 2
    assert "/{key}/v1" in json.dumps(runs.get(run_id).settings)
    for store in (lambda: create_duel(duel(gateway.url, 1)), lambda: models.save("m", gateway.settings())):
        with pytest.raises(TeachbackError, match="seems to hold a key") as refused:
            store()
        assert KEY not in str(refused.value)
    assert KEY.encode() not in b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
