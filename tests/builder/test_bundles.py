"""A run goes whole to another home, with no path, no key and, unless asked, no golden item."""

import json
import random
import shutil
from zipfile import ZipFile
from zlib import crc32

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
from builder.engine.progress import Progress
from builder.engine.stages import AuthoringResult
from builder.home import home
from builder.reports.artifacts import student_bundle
from builder.reports.report import report
from builder.store import episodes, runs
from builder.store.keys import StageKind
from builder.store.tables import Attempt
from builder.study.creation import create_run
from golden.catalog.adding import Options
from students.types import Episode
from tests.builder.test_released_home_f9d2bdf import exported, stored  # noqa: F401
from tests.support.contests import tiny_contest
from tests.support.modules import lockers
from tests.support.stages import stage_in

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


def rewritten(path, change, checksums=True):
    """The bundle after a change, with `checksums` that match it unless the change is to its manifest."""
    files = contents(path)
    manifest = files["manifest.json"]
    change(files)
    if checksums and files["manifest.json"] == manifest:
        del files["manifest.json"]
        sums = {name: crc32(one.encode() if isinstance(one, str) else one) for name, one in files.items()}
        files["manifest.json"] = json.dumps(json.loads(manifest) | {"files": sums})
    with ZipFile(changed := path.with_name("changed.zip"), "w") as bundle:
        for name, content in files.items():
            bundle.writestr(name, content)
    return changed


def with_run(column, **changes):
    def change(files):
        run = json.loads(files["run.jsonl"])
        files["run.jsonl"] = json.dumps(run | {column: run[column] | changes})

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


def test_a_bundle_of_format_1_times_each_stage_from_its_start(sent, tmp_path):
    def as_format_1(files):
        rows = [json.loads(line) | {"started_at": 100, "updated_at": 107} for line in files["stage.jsonl"].splitlines()]
        files["stage.jsonl"] = "\n".join(json.dumps({k: v for k, v in row.items() if k != "seconds"}) for row in rows)
        manifest = json.loads(files["manifest.json"])
        manifest["files"]["stage.jsonl"] = crc32(files["stage.jsonl"].encode())
        files["manifest.json"] = json.dumps(manifest | {"format": 1})

    run_id = import_bundle(rewritten(tmp_path / "plain.zip", as_format_1))
    assert {stage.seconds for stage in runs.stages(run_id)} == {7}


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
    trusted = json.dumps({"kind": "module", "inspect": {"task": "mine.py"}})
    damages = [
        ("damaged", lambda files: files.update({"episode.jsonl": files["episode.jsonl"][:-40]})),
        ("damaged", lambda files: files.update({"reply.jsonl": "[" * 100_000})),
        ("reply.jsonl", lambda files: files.pop("reply.jsonl")),
        ("unknown file", lambda files: files.update({"../escaped": ""})),
        ("newer Teachback", lambda files: files.update({"manifest.json": '{"format": 99}'})),
        ("no sandbox", lambda files: files.update({"golden/own/origin.json": '{"kind": "class"}'})),
        ("no sandbox", lambda files: files.update({"golden/own/origin.json": trusted})),
        (r"\(seeds: it must", with_run("settings", seeds="many")),
        ("history holds settings", with_run("history", data=["/a/file"])),
    ]
    for words, damage in damages:
        with pytest.raises(TeachbackError, match=words):
            import_bundle(rewritten(tmp_path / "golden.zip", damage))
    weights = next(name for name in contents(tmp_path / "plain.zip") if name.endswith(".safetensors"))
    for loss in (lambda files: files.pop(weights), lambda files: files.update({"episode.jsonl": ""})):
        with pytest.raises(TeachbackError, match="damaged"):
            import_bundle(rewritten(tmp_path / "plain.zip", loss, checksums=False))
    directory, draw = whole.index(b"PK\1\2"), random.Random(0)
    for place, byte in [(8, 1), (10, 12), (10, 14), (10, 99), (6, 99), (33, 2), (45, 255)]:  # fields of a file's entry
        (tmp_path / "bad.zip").write_bytes(whole[: directory + place] + bytes([byte]) + whole[directory + place + 1 :])
        with pytest.raises(TeachbackError, match="damaged"):
            import_bundle(tmp_path / "bad.zip")
    for size in (0, *draw.sample(range(len(whole)), 5)):
        (tmp_path / "cut.zip").write_bytes(whole[:size])
        with pytest.raises(TeachbackError, match="damaged"):
            import_bundle(tmp_path / "cut.zip")
    assert runs.every() == [] and not list((tmp_path / "second").glob("[rg]*/*"))

    (tmp_path / "private").write_text("mine")
    authors = [
        {"kind": "file", "name": "filed", "path": str(tmp_path / "private")},
        {"kind": "endpoint", "name": "far", "base_url": "https://lab.example", "model": "m", "key_variable": "MY_KEY"},
        {"kind": "outside", "name": "code", "environment": "python:run.py", "python": None, "skip": []},
    ]
    judge = {"preset": "vllm", "model": "m", "key_variable": "MY_KEY"}
    (home("runs", run_id, "adapters") / "left by a killed import").touch()
    import_bundle(rewritten(tmp_path / "plain.zip", with_run("settings", authors=authors, judge=judge)))
    filed, far, _ = (contest := StoredContest.of(runs.get(run_id))).authors
    assert (filed.paths[0].exists(), far.key_variable, contest.judge.key_variable) == (False, None, None)
    with pytest.raises(TeachbackError, match="came in a bundle"):
        outside_authors(runs.get(run_id))


def test_messages_lose_their_paths_keys_and_golden_text_and_a_module_keeps_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/")  # as in some containers
    question, key, own = "Which order was cancelled?", "sk-Zq83hTT0a91LLxw7", f"7 // 2  # {tmp_path}/world"
    sources = {tmp_path / "sound.py~": own, tmp_path / "leaky.py": question}
    authors = [{"kind": "file", "name": path.stem, "path": path} for path in sources if path.write_text(sources[path])]
    run_id = create_run(tiny_contest(tmp_path, "any", authors=authors, draft_only=True)).id
    for path, source in sources.items():
        written = {"prompt": "", "prompt_hash": "", "reply": source, "source": source}
        runs.put(Attempt(run_id=run_id, lane=path.stem, environment=path.stem, number=0, **written))
        Progress(stage_in(run_id, path.stem, StageKind.AUTHORING)).finish(source=source)
    Progress(stage_in(run_id, "leaky", StageKind.SCREEN)).finish(f"It copies {question}")
    old = {"name": "old", "base_url": f"https://lab.example/{key}", "model": "m", "extra_body": {"token": "Hunter22"}}
    run = runs.get(run_id)
    runs.change(run_id, settings=run.settings | {"hosted": [old]}, project_key=f"{tmp_path}/unnamed/p.json", cap={})
    stage = runs.put(stage_in(run_id, "old", StageKind.GOLDEN, golden="supply-chain"))
    episodes.add(stage, Episode(key="5", ending="failed", failure=f"The prompt was flagged: {question}"))
    Progress(stage_in(run_id, "old", StageKind.TRAINABILITY)).finish(f"{key} is not in {tmp_path}/unnamed/x.py.")
    write_bundle(run_id, tmp_path / "run.zip")
    text = b"".join(contents(tmp_path / "run.zip").values()).decode()
    assert [word for word in (question, key, "Hunter22", "unnamed") if word in text] == []
    assert [word for word in (key, "Hunter22") if word in to_text(run_id, "json") + to_text(run_id, "html")] == []
    monkeypatch.setenv("TEACHBACK_HOME", str(tmp_path / "second"))
    import_bundle(tmp_path / "run.zip")
    assert runs.stage(run_id, "old", "trainability").error == "{key} is not in x.py."
    assert own in AuthoringResult.of(runs.stage(run_id, "sound", "authoring")).source
    assert [failure.author for failure in report(run_id).failures if "golden question" in failure.reason] == ["leaky"]
    assert runs.get(run_id).cap is None  # so it gets one when it is resumed


@pytest.mark.slow
def test_every_kind_of_run_that_a_release_stored_has_the_same_figures_in_another_home(stored, tmp_path, monkeypatch):  # noqa: F811
    before = {run.id: exported(run) for run in runs.every() if not run.parent}
    for run_id in before:
        write_bundle(run_id, tmp_path / run_id, golden=True)
    monkeypatch.setenv("TEACHBACK_HOME", str(tmp_path / "second"))
    assert {run_id: exported(runs.get(import_bundle(tmp_path / run_id))) for run_id in before} == before
