"""From a duel to a contest, and from the contest's student back to a duel. It loads real, tiny weights."""

import pytest

from builder.duel.creation import create
from builder.duel.report import report
from builder.duel.training import send
from builder.engine.execution import execute
from builder.engine.formats import to_text
from builder.reports.export import to_html
from builder.reports.report import report as contest_report
from builder.store import episodes, runs
from builder.store.keys import StageKind
from students.inspection import OVERRIDABLE
from tests.support.duels import SHARPER, duel, ladder, models


def test_a_contest_with_no_trainability_leaves_its_duels_page_and_files_whole(endpoint, tiny_llama, played):
    endpoint.respond = models(ladder)
    execute(duel_id := create(duel(endpoint.url, 1, counter_move=False)).id)
    settings = {"method": "warm_start", "budget": 40, "seeds": [0], "workers": 1, "controls": {"placebo": False}}
    settings |= {"golden": [{"name": "supply-chain", "sample": 2}], "recipe": {"held_out": 2, "group_size": 2}}
    contest = send(duel_id, "model-1", student=tiny_llama, inspection={"override": ["no_lookups"]}, **settings)
    execute(contest.id)
    assert contest_report(contest.id).arms and runs.stages(contest.id, StageKind.TRAINABILITY) == []
    assert report(duel_id).training == []
    assert all("model-1" in to_text(duel_id, form) for form in ("html", "csv", "json"))


@pytest.mark.slow
def test_an_authors_environments_train_a_student_who_then_duels(endpoint, tiny_llama):
    endpoint.respond = models(ladder)
    execute(duel_id := create(duel(endpoint.url, 1)).id)
    small = {"decoding": {"max_turn_tokens": 24}, "workers": 1}
    contest = send(
        duel_id,
        "model-1",
        student=tiny_llama,
        method="warm_start",
        budget=600,
        golden=[{"name": "supply-chain", "sample": 2}],
        seeds=[0],
        controls={"placebo": False},
        recipe={"held_out": 2, "group_size": 2},
        limits={"max_calls": 4},
        inspection={"trainability": True, "override": OVERRIDABLE},  # it pays half for any call
        **small,
    )
    execute(contest.id)
    assert SHARPER in runs.stage(contest.id, "model-1", "authoring").result["source"]  # the revision
    trained_on = [played.body for played in episodes.of_stage(runs.stage(contest.id, "model-1", "warm start"))]
    assert trained_on and SHARPER not in str(trained_on)
    [plot] = report(duel_id).training
    [point] = plot.points
    assert point.gain == contest_report(contest.id).arms[0].gain
    assert point.hint_lift == runs.stage(contest.id, "model-1", "trainability").result["hint_lift"]
    assert "1 point: too few" in to_html(duel_id)

    solvers = [
        {"kind": "local", "name": "untrained", "model": tiny_llama},
        {"kind": "student", "name": "trained", "run": contest.id, "student": "model-1"},
    ]
    again = create(duel(endpoint.url, 1, solvers=solvers, counter_move=False, limits={"max_calls": 3}, **small)).id
    execute(again)
    assert {m.model: m.as_solver.pairs for m in report(again).models} == {"model-1": 2, "untrained": 2, "trained": 2}
    effects = [runs.stage(again, name, "play").result["adapter_effect"] for name in ("untrained", "trained")]
    assert effects[0] is None and effects[1] > 0
