"""No run pays without a cap, one cap holds for all its parts, and a cancel is not held up by a request."""

import threading

import pytest

from blocks.support.errors import TeachbackError
from blocks.templates import template
from builder.contest.doctor import examine
from builder.contest.growth import Growth, grow
from builder.contest.named import inspect_named
from builder.duel import creation as duels
from builder.duel.settings import Duel
from builder.engine import lifecycle
from builder.engine.execution import execute
from builder.engine.services import services_of
from builder.engine.shared_ledger import SharedLedger, cap_of
from builder.engine.stages import is_done
from builder.engine.status import awaited_replies
from builder.store import runs
from builder.study import creation as studies
from students.environments.authored import assignments
from students.environments.contract import load
from students.loop import play_one
from students.policies.hosted.spending import Cap, CapReached, Spend
from students.policies.scripted import Scripted, recite
from students.types import Call, Limits
from tests.support.contests import tiny_contest
from tests.support.domains import TALKING, judged_project, talking_project
from tests.support.endpoint import refuses, says
from tests.support.modules import LOCKERS, fenced, graded_by
from tests.support.processes import wait_for

PRICES = {"input_price": 1, "output_price": 1}


def hosted(endpoint, **changes):
    return {"kind": "endpoint", "name": "hosted", "base_url": endpoint.url, "model": "m", "retries": 0} | changes


def drafting(folder, *authors, **changes):
    return studies.create_run(tiny_contest(folder, "any", authors=authors, draft_only=True, **changes)).id


@pytest.mark.parametrize("prices", [{}, PRICES])
def test_with_no_cap_set_a_run_pauses_at_its_high_estimate_and_goes_on_when_that_is_raised(tmp_path, endpoint, prices):
    endpoint.script(says("No module.", usage=(10**6, 10)), says(fenced(LOCKERS)))
    run_id = drafting(tmp_path, hosted(endpoint, **prices))
    assert "pauses at its cap of " + "$" * bool(prices) in lifecycle.outlook(run_id)[-1]
    with pytest.raises(CapReached):
        execute(run_id)
    assert (runs.get(run_id).status, len(endpoint.requests)) == ("paused", 1)
    lifecycle.change_cap(run_id, **{"cost": 5} if prices else {"tokens": 10**7})
    execute(run_id)
    assert (runs.get(run_id).status, runs.get(run_id).tokens) == ("done", 10**6 + 130)


def test_a_duel_and_a_training_service_have_a_cap_too(tmp_path, endpoint, tiny_llama):
    duel = duels.create(Duel(authors=[hosted(endpoint, **PRICES)]))
    assert "for solvers. The run pauses at its cap of $" in lifecycle.outlook(duel.id)[-1]
    service = {"tinker": {"base_url": endpoint.url}, "decoding": {"constrained": False}, "recipe": {}}
    run = studies.create_run(tiny_contest(tmp_path, tiny_llama, **service))
    assert "training service" in lifecycle.outlook(run.id)[-1] and cap_of(runs.get(run.id)).tokens


def test_the_lowest_cap_of_a_studys_files_holds_for_all_its_contests(tmp_path, endpoint, tiny_llama):
    contests = [
        tiny_contest(tmp_path, tiny_llama, authors=[hosted(endpoint, **PRICES)], cap=c) for c in ({}, {"cost": 0.1})
    ]
    study = studies.create([(contest, None, None) for contest in contests])
    assert lifecycle.outlook(study.id)[-1].endswith("cap of $0.10.")
    first, second = (SharedLedger(child.id) for child in runs.children(study.id))
    with first.reserve(Spend(1, 0.08)) as bill:
        bill.set(Spend(1, 0.06))
    with pytest.raises(CapReached), second.reserve(Spend(1, 0.05)):
        pass
    assert [run.cost for run in (runs.get(study.id), *runs.children(study.id))] == pytest.approx([0.06, 0.06, 0])


def test_a_study_refuses_caps_that_it_could_not_both_keep(tmp_path, tiny_llama):
    contests = [tiny_contest(tmp_path, tiny_llama, cap=cap) for cap in ({"tokens": 1000}, {"cost": 5})]
    with pytest.raises(TeachbackError, match="one cap"):
        studies.create([(contest, None, None) for contest in contests])
    assert runs.every() == []


def test_a_grown_run_gets_what_is_left_of_the_cap(tmp_path, endpoint):
    endpoint.script(says(fenced(LOCKERS), usage=(300_000, 0)))
    execute(first := drafting(tmp_path, hosted(endpoint, **PRICES), cap={"cost": 1}))
    assert cap_of(grow(first, Growth(environments=1))) == Cap(cost=0.7)


def test_a_run_with_only_a_cost_cap_that_grows_by_an_author_with_no_price_caps_its_tokens(tmp_path, endpoint):
    endpoint.script(says(fenced(LOCKERS)))
    execute(first := drafting(tmp_path, hosted(endpoint, **PRICES), cap={"cost": 1}))
    grown = grow(first, Growth(authors=[hosted(endpoint, name="free", model="other")]))
    ledger = SharedLedger(grown.id)
    assert ledger.cap.cost < 1
    with pytest.raises(CapReached), ledger.reserve(Spend(10**7, 0, 10**7)):
        pass


def test_inspection_outside_a_run_keeps_to_the_contest_files_cap(tmp_path, endpoint):
    tiny_contest(tmp_path, "any")
    (tmp_path / "env.py").write_text(LOCKERS)
    (tmp_path / "c.toml").write_text(
        'project = "lockers.json"\ncap.cost = 0.05\nauthors = [{kind = "pasted", name = "a"}]\n'
        f'[inspection.cheat]\nbase_url = "{endpoint.url}"\nmodel = "m"\ninput_price = 5\noutput_price = 5\n'
        "concurrency = 1"
    )
    endpoint.script(says("No idea.", usage=(4000, 4000)))
    with pytest.raises(CapReached):
        inspect_named(str(tmp_path / "env.py"), str(tmp_path / "c.toml"), None, (told := []).append)
    assert len(endpoint.requests) == 1 and told[0].endswith("cap of $0.05.")


@pytest.mark.parametrize("role", ["judge", "user"])
def test_a_judge_or_a_user_at_the_cap_pauses_play_and_fails_no_episode(tmp_path, endpoint, role):
    source = graded_by('judge("tone", self.task(), answer)') if role == "judge" else TALKING
    calls = [Call(name="ask_user", arguments={"message": "Which?"})] * (role == "user")
    contest = tiny_contest(tmp_path, "any", cap={"tokens": 10}, **{role: endpoint.settings()})
    run = studies.create_run(contest, judged_project() if role == "judge" else talking_project())
    [work] = assignments(load(source, services_of(run.id)), [0])
    with pytest.raises(CapReached):
        play_one(work, Scripted(lambda _: recite(calls, "A drum.")), Limits())
    assert endpoint.requests == []


def test_the_doctors_probes_keep_to_the_contest_files_cap(tmp_path, endpoint):
    contest = tiny_contest(tmp_path, "any", authors=[hosted(endpoint, **PRICES)], cap={"cost": 0})
    with pytest.raises(CapReached):
        examine(contest)
    assert not endpoint.requests


def test_a_hanging_endpoint_holds_up_neither_a_pasted_reply_nor_a_cancel(tmp_path, endpoint, monkeypatch):
    monkeypatch.setattr("builder.engine.session.GRACE_SECONDS", 0)
    endpoint.script(says(fenced(LOCKERS), delay=600))
    run_id = drafting(tmp_path, hosted(endpoint), {"kind": "pasted", "name": "me"})
    (worker := threading.Thread(target=execute, args=(run_id,), daemon=True)).start()
    wait_for(lambda: awaited_replies(run_id) and endpoint.requests)
    lifecycle.paste_reply(run_id, "me", fenced(LOCKERS))
    wait_for(lambda: is_done(runs.stage(run_id, "me", "authoring")))
    lifecycle.cancel(run_id)
    wait_for(lambda: not worker.is_alive())
    assert runs.get(run_id).status == "cancelled"


def test_a_models_name_can_be_corrected_until_it_has_replied(tmp_path, endpoint):
    endpoint.respond = lambda request: says(fenced(LOCKERS)) if request["model"] == "right" else refuses(500)
    with pytest.raises(TeachbackError, match="No author delivered"):
        execute(run_id := drafting(tmp_path, hosted(endpoint)))
    lifecycle.correct_endpoints(run_id, {"hosted": {"model": "right"}})
    execute(run_id)
    assert runs.get(run_id).status == "done"
    with pytest.raises(TeachbackError, match="already replied as right"):
        lifecycle.correct_endpoints(run_id, {"hosted": {"model": "other"}})


def test_a_duel_refuses_what_it_cannot_supply(endpoint, tmp_path):
    duel, judged = Duel(authors=[hosted(endpoint)]), judged_project()
    with pytest.raises(TeachbackError, match="a duel supplies no data"):
        duels.create(duel, template("text-to-sql"))
    with pytest.raises(TeachbackError, match="a duel supplies no judge"):
        duels.create(duel, judged)
    with pytest.raises(TeachbackError, match="does not exist"):
        duels.create(Duel(authors=duel.authors, solvers=[{"kind": "local", "name": "a", "model": f"{tmp_path}/typo"}]))
