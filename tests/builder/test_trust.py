"""Results that would mislead: by a waived check, a stale input, a repeated environment or a lossy export."""

import csv
import json
import os
import shutil
from statistics import fmean

import pytest

from blocks.support.errors import TeachbackError
from builder.cli.output import out, table
from builder.contest import plan
from builder.engine import lifecycle
from builder.engine.adapters import adapter_folder
from builder.engine.benchmarks import catalog
from builder.engine.execution import execute
from builder.reports.answer import answer
from builder.reports.export import FORMATS
from builder.reports.report import report
from builder.store import runs
from builder.store.keys import StageKind
from builder.study.creation import create_run
from students.inspection import inspect
from tests.browser.staged import finished_run
from tests.builder.test_runs import interrupt
from tests.support.contests import Inline, execute_inline, tiny_contest
from tests.support.modules import LOCKERS, fenced, graded_by, lockers, lockers_project
from tests.support.stages import stage_in


def test_an_override_waives_only_its_own_finding():
    errors = {f.check for f in inspect(graded_by("0.95"), override=["solvable"]) if f.severity == "error"}
    assert {"solvable", "silence"} <= errors


def test_checks_that_an_overridden_crash_cut_off_say_so():
    found = inspect(lockers('["holds"]\n', '["lost"]\n'), override=["solvable"])
    assert [(finding.check, finding.severity) for finding in found] == [("solvable", "error"), ("not_run", "warning")]
    assert "could not run, since the environment crashed" in found[1].message and "silence" in found[1].message


def test_one_environment_sent_three_times_is_no_verdict_on_its_author(tmp_path, tiny_llama):
    authors = [{"kind": "file", "name": "filed", "path": [str(tmp_path / "reply.md")] * 3}]
    contest = tiny_contest(tmp_path, tiny_llama, authors=authors, environments=3, method="warm_start", budget=100)
    results = report(execute_inline(create_run(contest).id))
    assert (len(results.leaderboard), [arm.about for arm in results.arms]) == (4, ["students"])


def test_three_environments_judge_their_author_against_the_placebos_one(tmp_path, tiny_llama):
    paths = [tmp_path / f"{number}.md" for number in range(3)]
    for path in paths:
        path.write_text(fenced(f"{LOCKERS}\nVERSION = {path.stem}\n"))
    settings = {"authors": [{"kind": "file", "name": "filed", "path": paths}], "controls": {"placebo": True}}
    contest = tiny_contest(tmp_path, tiny_llama, environments=3, method="warm_start", budget=100, **settings)
    results = report(execute_inline(create_run(contest).id))
    assert [(c.first, c.second, c.about) for c in results.over_placebo] == [("filed", "placebo", "authors")]


def test_a_run_trains_again_when_an_earlier_ones_adapter_has_lost_a_file(tmp_path, tiny_llama):
    contest = tiny_contest(tmp_path, tiny_llama, method="warm_start", budget=100)
    first = execute_inline(create_run(contest).id)
    (adapter_folder(first, "filed", plan.WARM_START) / "adapter_model.safetensors").unlink()
    second = execute_inline(create_run(contest).id)
    assert "reused_from" not in runs.stage(second, "filed", plan.WARM_START).result
    assert (adapter_folder(second, "filed", plan.WARM_START) / "adapter_model.safetensors").is_file()


def other_weights(folder):
    """The same names, sizes and times."""
    before = (path := folder / "model.safetensors").stat()
    path.write_bytes(path.read_bytes()[:-4] + bytes(4))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_other_weights_in_the_same_folder_are_neither_reused_nor_resumed(tmp_path, tiny_llama, monkeypatch):
    Inline.install(monkeypatch)
    student = shutil.copytree(tiny_llama, tmp_path / "student")
    contest = tiny_contest(tmp_path, str(student), method="warm_start", budget=100)
    interrupt(monkeypatch, stopped := create_run(contest).id, "builder.engine.jobs.scoring.golden")
    execute(create_run(contest).id)
    other_weights(student)
    execute(later := create_run(contest).id)
    assert [stage.name for stage in runs.stages(later) if "reused_from" in stage.result] == []
    runs.change(stopped, settings=runs.get(stopped).settings | {"reuse": False})
    with pytest.raises(TeachbackError, match="have changed since this run began"):
        execute(stopped)


@pytest.mark.parametrize("in_a_new_worker", [False, True])
def test_a_benchmark_that_is_replaced_during_a_run_is_not_played(tmp_path, tiny_llama, monkeypatch, in_a_new_worker):
    from builder.engine import benchmarks
    from builder.engine.jobs import learning

    def add(word):
        (path := tmp_path / "quiz.csv").write_text(
            "question,answer\n" + "".join(f"{word} {n}?,x{n}\n" for n in range(4))
        )
        catalog().add("quiz", path)

    def train_and_replace(*stages, train=learning.train):
        train(*stages)
        add("Second")
        if in_a_new_worker:
            benchmarks._opened_once.cache_clear()

    add("First")
    monkeypatch.setattr(learning, "train", train_and_replace)
    run_id = create_run(tiny_contest(tmp_path, tiny_llama, golden=["quiz"], method="warm_start", budget=100)).id
    if in_a_new_worker:
        with pytest.raises(TeachbackError, match="quiz has changed since this run began"):
            execute_inline(run_id)
    else:
        assert "First 3?" in FORMATS["episodes"](execute_inline(run_id))
    assert "Second" not in FORMATS["episodes"](run_id)


def test_a_benchmark_is_opened_as_often_for_many_shards_as_for_one(tmp_path, tiny_llama, monkeypatch):
    from golden.catalog.registry import Catalog

    opened, real = [], Catalog.open
    monkeypatch.setattr(Catalog, "open", lambda *given: opened.append(1) or real(*given))
    counts = []
    for shard in (4, 1):
        settings = {"method": "warm_start", "budget": 100, "shard": shard, "limits": {"max_calls": 2}}
        execute_inline(create_run(tiny_contest(tmp_path, tiny_llama, **settings)).id)
        counts.append(len(opened) - sum(counts))
    assert counts[0] == counts[1]


def test_only_a_change_to_what_is_taught_counts_as_editing_the_spec(tmp_path):
    from builder.engine.progress import Progress
    from builder.reports.wording import times_scored

    def scored(project, **changes):
        run = create_run(tiny_contest(tmp_path, "any", **changes), project, project_key="one")
        Progress(stage_in(run.id, "baseline", StageKind.GOLDEN, golden="supply-chain")).finish()
        return times_scored("one", "supply-chain")

    scored(lockers_project(), budget=100)
    assert scored(lockers_project(), budget=200, method="grpo").endswith("2 times.")
    assert "with 2 different specs" in scored(lockers_project("Another question."))


def test_missing_operators_are_reported(tmp_path, tiny_llama, monkeypatch):
    monkeypatch.setattr("students.backends.cpu.matrices._is_x86", lambda: True)
    monkeypatch.setattr("students.backends.cpu.matrices._FBGEMM", ("no_such_operator",))
    monkeypatch.setattr("builder.engine.jobs.machine.best_device", lambda: "cpu")
    results = report(execute_inline(create_run(tiny_contest(tmp_path, tiny_llama, budget=100)).id))
    assert (results.status, sum("lacks some quantized operators" in note for note in results.notes)) == ("done", 1)


def test_a_cost_cap_with_no_prices_is_refused_and_the_run_still_opens(tmp_path, endpoint):
    author = {"kind": "endpoint", "name": "hosted", "base_url": endpoint.url, "model": "m"}
    run_id = create_run(tiny_contest(tmp_path, "any", authors=[author])).id
    with pytest.raises(TeachbackError, match="needs prices"):
        lifecycle.change_cap(run_id, cost=5)
    assert report(run_id).status == "queued"


def test_the_leaderboard_can_be_worked_out_from_the_exports(tmp_path):
    run_id = finished_run(tmp_path)
    lines = [line for line in map(json.loads, FORMATS["episodes"](run_id).splitlines()) if line["golden"]]
    rows = list(csv.DictReader(FORMATS["csv"](run_id).splitlines()))
    assert {row["score"] for row in rows} == {"0.0", "1.0"}
    for row in rows:
        own = [line for line in lines if line["player"] == row["student"]]
        retrieved = [line["measures"]["rows retrieved"] for line in own]
        assert float(row["score"]) == fmean(line["score"] for line in own)
        assert float(row["rows retrieved"]) == fmean(*([m[part] for m in retrieved] for part in ("value", "weight")))


def test_control_characters_are_spelled_out_in_the_terminal(capsys):
    out.print("a\x1b]0;title\x07b")
    table("\x1b[2J", ["Said"], [["\x9b31m"]])
    shown = capsys.readouterr().out
    assert "a\\x1b]0;title\\x07b" in shown and not {"\x1b", "\x07", "\x9b"} & set(shown)


def test_one_module_sent_three_times_counts_once_in_a_duel(endpoint):
    from builder.duel.report import report as duel_report
    from tests.builder.duels.test_duels import finished
    from tests.support.duels import duel, ladder, models

    endpoint.respond = models(ladder)
    once, thrice = (finished(duel(endpoint.url, environments=count, counter_move=False)) for count in (1, 3))
    assert thrice.models == once.models and any("fewer than three" in note for note in duel_report(thrice.run).notes)


def test_a_resume_trains_again_when_its_own_adapter_is_damaged(tmp_path, tiny_llama, monkeypatch):
    Inline.install(monkeypatch)
    run_id = create_run(tiny_contest(tmp_path, tiny_llama, method="warm_start", budget=100)).id
    interrupt(monkeypatch, run_id, "builder.engine.jobs.scoring.golden")
    whole = (path := adapter_folder(run_id, "filed", plan.WARM_START) / "adapter_model.safetensors").read_bytes()
    path.write_bytes(whole[:-100])
    execute(run_id)
    assert (path.read_bytes() == whole, report(run_id).status) == (True, "done")


def test_a_difference_in_tokens_stands_beside_the_verdict(tmp_path):
    stage = runs.stage(run_id := finished_run(tmp_path), "able", plan.WARM_START)
    assert report(run_id).token_spread is None
    stage.result = stage.result | {"tokens": 210}
    runs.put(stage)
    page = FORMATS["html"](run_id)
    assert page.index('class="conclusion"') < page.index("200 to 210 tokens, a difference of 5%") < page.index(">Why<")


def test_the_answer_says_when_training_did_harm(tmp_path):
    found = report(finished_run(tmp_path))
    harmed = {"gain": -0.5, "interval": (-0.7, -0.3), "verdict": "worse"}
    found.arms = [arm.model_copy(update=harmed) for arm in found.arms]
    assert answer(found, "supply-chain", ["able"]) == (
        "Training made the student clearly worse on supply-chain with able "
        "(−50 points over the baseline, 95% interval −70 to −30)."
    )
