"""A run goes whole to another home, with no path, no key and, unless asked, no golden item."""

import json
import shutil
from zipfile import ZipFile

import pytest

from blocks.support.errors import TeachbackError
from builder.bundles.reading import import_bundle
from builder.bundles.writing import write_bundle
from builder.contest.growth import Growth, grow
from builder.contest.sizing import as_asked
from builder.contest.stored import StoredContest
from builder.engine.benchmarks import catalog
from builder.engine.environments import outside_authors
from builder.engine.execution import execute
from builder.engine.formats import to_text
from builder.reports.artifacts import student_bundle
from builder.reports.report import report
from builder.store import runs
from builder.study.creation import create_run
from golden.catalog.adding import Options
from tests.support.contests import tiny_contest
from tests.support.modules import lockers

QUESTION = "Name the thing in locker"


@pytest.fixture
def sent(tmp_path, tiny_llama, played, monkeypatch):
    """A finished run, its bundle without and with golden items, and its report. The home is then an empty one."""
    (folder := tmp_path / "first").mkdir()
    (folder / "own.py").write_text(lockers("What is in locker", QUESTION))
    catalog().add("own", folder / "own.py", Options(size=4))
    golden = [{"name": "supply-chain", "sample": 4}, "own"]
    execute(run_id := create_run(tiny_contest(folder, tiny_llama, method="warm_start", budget=40, golden=golden)).id)
    for name, with_golden in (("plain.zip", False), ("golden.zip", True)):
        write_bundle(run_id, tmp_path / name, with_golden)
    before = report(run_id)
    shutil.rmtree(folder)
    monkeypatch.setenv("TEACHBACK_HOME", str(tmp_path / "second"))
    return run_id, before


def contents(path):
    with ZipFile(path) as bundle:
        return {name: bundle.read(name) for name in bundle.namelist()}


def rewritten(path, change):
    files = contents(path)
    change(files)
    with ZipFile(changed := path.with_name("changed.zip"), "w") as bundle:
        for name, content in files.items():
            bundle.writestr(name, content)
    return changed


def with_settings(**changes):
    def change(files):
        run = json.loads(files["run.jsonl"])
        files["run.jsonl"] = json.dumps(run | {"settings": run["settings"] | changes})

    return change


def test_a_run_opens_in_another_home_with_the_same_report_and_grows_there(sent, tmp_path, tiny_llama, monkeypatch):
    run_id, before = sent
    assert import_bundle(tmp_path / "golden.zip") == run_id
    assert report(run_id).model_dump(exclude={"student"}) == before.model_dump(exclude={"student"})
    assert (
        QUESTION in to_text(run_id, "golden-chat")
        and "adapter_model.safetensors" in student_bundle(run_id, "filed").files
    )
    [author] = as_asked(StoredContest.of(runs.get(run_id))).authors
    assert "class Environment" in author.paths[0].read_text()  # so it can be repeated
    monkeypatch.chdir(tmp_path)
    shutil.copytree(tiny_llama, report(run_id).student)
    execute(grown := grow(run_id, Growth(seeds=1)).id)
    assert len(report(grown).leaderboard) == 6
    with pytest.raises(TeachbackError, match="already here"):
        import_bundle(tmp_path / "plain.zip")


def test_by_default_it_has_the_scores_and_no_golden_item_or_path(sent, tmp_path, tiny_llama):
    run_id, before = sent
    plain, full = (
        b"".join(contents(tmp_path / name).values()).decode(errors="replace") for name in ("plain.zip", "golden.zip")
    )
    assert [QUESTION in text or "fulfillment" in text for text in (plain, full)] == [False, True]
    assert not any(path in full for path in (str(tmp_path), tiny_llama))
    import_bundle(tmp_path / "plain.zip")
    assert (report(run_id).leaderboard, report(run_id).answer) == (before.leaderboard, before.answer)
    assert run_id in to_text(run_id, "html") and catalog().origin("own") is None


def test_a_damaged_bundle_changes_nothing_and_a_sound_one_reaches_no_file_key_or_code(sent, tmp_path):
    run_id, whole = sent[0], (tmp_path / "golden.zip").read_bytes()
    damages = {
        "damaged": lambda files: files.update({"episode.jsonl": files["episode.jsonl"][:-40]}),
        "reply.jsonl": lambda files: files.pop("reply.jsonl"),
        "unknown file": lambda files: files.update({"../escaped": ""}),
        "newer Teachback": lambda files: files.update({"manifest.json": '{"format": 2}'}),
        "no sandbox": lambda files: files.update({"golden/own/origin.json": '{"kind": "class"}'}),
        "validation error": with_settings(seeds="many"),
    }
    for words, damage in damages.items():
        with pytest.raises(TeachbackError, match=words):
            import_bundle(rewritten(tmp_path / "golden.zip", damage))
    (tmp_path / "cut.zip").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(TeachbackError, match="damaged"):
        import_bundle(tmp_path / "cut.zip")
    assert runs.every() == [] and not list((tmp_path / "second").glob("[rg]*/*"))

    (tmp_path / "private").write_text("mine")
    authors = [
        {"kind": "file", "name": "filed", "path": str(tmp_path / "private")},
        {"kind": "endpoint", "name": "far", "base_url": "https://lab.example", "model": "m", "key_variable": "MY_KEY"},
        {"kind": "outside", "name": "code", "environment": "python:run.py", "python": None, "skip": []},
    ]
    import_bundle(rewritten(tmp_path / "plain.zip", with_settings(authors=authors)))
    filed, far, _ = StoredContest.of(runs.get(run_id)).authors
    assert (filed.paths[0].exists(), far.key_variable) == (False, None)
    with pytest.raises(TeachbackError, match="came in a bundle"):
        outside_authors(runs.get(run_id))
