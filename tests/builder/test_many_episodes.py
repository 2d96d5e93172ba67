"""The queries that keep large stores fast give what reading every episode gives."""

from contextlib import nullcontext

import numpy as np
import pytest

from builder.engine.progress import Progress
from builder.reports import tally
from builder.reports.report import report
from builder.store import episodes, overview, runs
from builder.store.tables import Run
from builder.web.runs.grid import read_scores, with_details
from builder.web.runs.state import read_state
from golden.statistics import MOST_KEPT, RESAMPLES, question_variance
from students.types import Episode
from tests.support.postgres import postgres
from tests.support.stages import key_of, stage_in, unstored
from tests.support.stock import contest_of, stock


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def each_database(request, monkeypatch):
    with postgres() if request.param == "postgresql" else nullcontext("") as url:
        monkeypatch.setenv("TEACHBACK_DATABASE_URL", url)
        yield


def stage_of(lane, **rewards):
    runs.put(Run(id="run", name="", settings={}))
    stage = runs.put(stage_in("run", lane, phase="suite"))
    for key, reward in rewards.items():
        marking = {"score": reward, "measures": {lane: {"value": reward}}, "facts": [{"label": key, "found": True}]}
        episodes.add(stage, Episode(key=key, task=f"{lane} é", reward=reward, ending="answered"), marking)
    return stage


def test_only_a_stage_with_nothing_but_failures_is_ungraded(each_database):
    stages = [stage_of("lost", a=None, b=None), stage_of("partly", a=None, b=0), stage_of("empty")]
    assert episodes.facts_of(stages[1:2], {"b"}) == [{"b": [{"label": "b", "found": True}]}]
    assert episodes.ungraded("run") == [("lost", "suite")]
    assert episodes.scores_of(stages) == [{"a": None, "b": None}, {"a": None, "b": 0}, {}]
    assert [[o.measures for o in own] for own in episodes.outcomes_of(stages[1:])] == [
        [{}, {"partly": {"value": 0}}],
        [],
    ]


def test_a_copy_is_whole_and_replaces_only_its_own_keys(each_database):
    source, target = stage_of("source", a=1, b=None), stage_of("target", a=0, c=0.5)
    before = [played.model_dump() for played in episodes.of_stage(source)]
    episodes.copy(source, target)
    episodes.copy(source, source)
    assert [played.model_dump() for played in episodes.of_stage(source)] == before
    *copied, kept = episodes.of_stage(target)
    assert [played.model_dump() for played in copied] == [row | {"player": "target"} for row in before]
    assert (kept.key, kept.score) == ("c", 0.5)


def test_the_grid_agrees_with_the_stored_episodes():
    [run_id] = stock(contest_of(2, golden=[{"name": "supply-chain", "sample": 6}]), trained_on=8)
    grid = read_scores(state := read_state(run_id), "supply-chain")
    assert (len(grid.questions), len(grid.players), grid.players[0]) == (6, 6, "baseline")
    for question in with_details(state, "supply-chain", grid.questions):
        for player in grid.players:
            played = episodes.get(run_id, player, "golden supply-chain", question.key)
            found = sum(fact["found"] for fact in played.facts), len(played.facts)
            shown = question.text, question.scores[player], question.found[player]
            assert shown == (played.body["task"], played.score, found)


@pytest.mark.parametrize("n", [3, 29, 401, MOST_KEPT + 1])
def test_resampling_in_blocks_gives_the_plain_bootstrap(n):
    difference, weight = np.random.default_rng(n).random((2, n))
    values, weights = np.append(difference, [1, -1]), np.append(weight, [weight.mean()] * 2)
    drawn = np.random.default_rng(0).integers(n + 2, size=(RESAMPLES, n + 2))
    plain = np.average(values[drawn], axis=1, weights=weights[drawn]).var() * (n + 2) / n
    assert question_variance(difference, weight) == pytest.approx(plain, rel=1e-9)


def test_a_large_contests_scores_are_kept_until_a_stage_changes(home, monkeypatch):
    [run_id] = stock(contest_of(1, golden=[{"name": "supply-chain", "sample": 6}]), trained_on=8)
    fresh, kept = report(run_id), home / "runs" / run_id / "tally.json"
    assert not kept.exists()
    monkeypatch.setattr(tally, "LARGE", 0)
    assert not tally.is_at_hand(run_id, runs.stages(run_id))
    tally.keep_tally(run_id)
    with monkeypatch.context() as patch:
        patch.delattr(episodes, "outcomes_of")
        assert report(run_id) == fresh
    kept.write_text(kept.read_text()[:100])
    assert report(run_id) == fresh

    stage = runs.stage(run_id, "author 1", "golden supply-chain")
    for outcome in episodes.outcomes(stage):
        episodes.add(stage, Episode(key=outcome.key, ending="failed", failure="It broke."))
    Progress(stage).finish()
    assert [(f.author, f.reason[-9:]) for f in report(run_id).failures] == [("author 1", "It broke.")]


def test_a_lane_is_through_when_its_last_stage_has_ended_well(each_database):
    runs.put(Run(id="run", name="", settings={}))
    ends = {"well": {"finished": True}, "broken": {"finished": True, "error": "No."}, "busy": {}}
    for lane, end in ends.items():
        runs.put(unstored(key_of(lane, phase="b"), "run", position=1, finished=True))
        runs.put(unstored(key_of(lane, phase="a"), "run", position=2, **end))
    assert overview.versions() == [{}]
    assert overview.lanes_through(["a", "b"]) == {"run": ["well"]}
