"""Two versions of an environment, and outside environments as arms. Scripts play in the students' place."""

import json

import pytest
from typer.testing import CliRunner

from builder.cli.app import app
from builder.contest import Contest
from builder.engine.execution import execute
from builder.engine.formats import to_text
from builder.reports.report import report
from builder.store import runs
from builder.store.keys import StageKind
from builder.study.creation import create_run
from tests.support.modules import LOCKERS, graded_by

EDITED, HACKABLE = LOCKERS + "# edited\n", graded_by("1.0")


@pytest.fixture
def compare(tmp_path, tiny_llama, played):
    (tmp_path / "c.toml").write_text(
        f'project = ""\nstudent = "{tiny_llama}"\nmethod = "warm_start"\nbudget = 40\nworkers = 1\n'
        'recipe.held_out = 2\ngolden = [{name = "supply-chain", sample = 12}]'
    )

    def compare(old, new):
        for name, source in (("old.py", old), ("new.py", new)):
            (tmp_path / name).write_text(source)
        files = [str(tmp_path / name) for name in ("old.py", "new.py")]
        ran = CliRunner().invoke(app, ["compare", *files, "--project", str(tmp_path / "c.toml"), "--json"])
        return ran.exit_code, json.loads(ran.stdout)

    return compare


@pytest.mark.release
def test_a_worse_edit_fails_the_build_and_the_next_comparison_reuses_the_old_students(compare, played):
    played.solves = lambda student, key: student.startswith("old")
    status, first = compare(LOCKERS, EDITED)
    assert (status, first["verdict"]) == (1, "worse")
    played.solves = lambda student, key: True
    status, second = compare(LOCKERS, EDITED + "# again\n")
    assert (status, second["verdict"]) == (0, "inconclusive")
    trained = runs.stages(second["run"], StageKind.TRAINING)
    assert {(s.key.lane.author, s.result.get("reused_from")) for s in trained} == {("old", first["run"]), ("new", None)}


@pytest.mark.release
def test_a_hackable_edit_is_refused_untrained_and_a_hackable_original_still_trains(compare, played):
    status, refused = compare(LOCKERS, HACKABLE)
    assert (status, refused["verdict"], played) == (1, "refused", [])
    played.solves = lambda student, key: student.startswith("new")
    status, mended = compare(HACKABLE, LOCKERS)
    assert (status, mended["verdict"]) == (0, "better")


def test_a_strict_run_fails_if_an_author_is_refused(tmp_path):
    for name, source in (("a.py", LOCKERS), ("b.py", HACKABLE)):
        (tmp_path / name).write_text(source)
    authors = ", ".join(f'{{kind = "file", name = "{name}", path = "{name}.py"}}' for name in "ab")
    (tmp_path / "c.toml").write_text(f'project = ""\ndraft_only = true\nrepairs = 0\nauthors = [{authors}]')
    ran = [CliRunner().invoke(app, ["run", str(tmp_path / "c.toml"), *flags]) for flags in ([], ["--strict"])]
    assert [one.exit_code for one in ran] == [0, 1] and "baseline: b." in ran[1].stderr


@pytest.mark.release
def test_outside_environments_train_alone_and_in_a_curriculum_from_the_reward_if_one_has_no_solution(
    tmp_path, tiny_llama, played
):
    sources = {"whole": "import numpy\n" + LOCKERS, "unsolved": LOCKERS.partition("def solve")[0]}
    for name, source in sources.items():
        (tmp_path / f"{name}.py").write_text(source)
    contest = Contest(
        authors=[{"kind": "outside", "name": name, "environment": f"python:{tmp_path / name}.py"} for name in sources],
        curricula=[{"name": "both", "environments": dict.fromkeys(sources, 1)}],
        golden=[{"name": "supply-chain", "sample": 2}],
        controls={"placebo": False},
        decoding={"max_turn_tokens": 16},
        recipe={"held_out": 2, "group_size": 2},
        **{"student": tiny_llama, "budget": 40, "seeds": [0], "workers": 1},
    )
    execute(run_id := create_run(contest).id)
    results = report(run_id)
    assert (results.method, results.failures) == ("grpo", [])
    assert {row.student for row in results.leaderboard} == {"baseline", "whole", "unsolved", "both"}
    assert "What is in locker" in to_text(run_id, "chat") and run_id in to_text(run_id, "html")
