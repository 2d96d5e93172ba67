"""What releases c11443e and f9d2bdf stored about a benchmark still holds. The hashes here are those that they took."""

import json
import shutil
from pathlib import Path

import pytest

from golden.adapters import inspect as inspect_tasks
from golden.adapters import module
from golden.benchmark import scoring_revision
from golden.builtin.orders import supchain
from golden.catalog import origins, upgrade
from golden.catalog.origins import GENERATED, Origin
from golden.catalog.registry import Catalog
from golden.catalog.standing import bases_of
from golden.quiz import gsm8k, knowledge
from golden.quiz.benchmark import Question, Quiz

FIXTURES = Path(__file__).parents[1] / "fixtures"
WORDS = """\
from golden.benchmark import Item, Marking, full_success
from golden.quiz.benchmark import Asked
from students.policies.scripted import Scripted, recite

class Words:
    version, tracks = "1", {"bare": ""}
    items = [Item(id=word, question=f"Spell {word} backwards.") for word in ("pear", "plum", "fig")]
    def open(self, item): return Asked(item.question, lambda answer: answer == item.id[::-1])
    def mark(self, item, episode): return Marking(score=full_success(episode))
    def references(self): return {"oracle": Scripted(lambda episode: recite([], episode.key[::-1]))}
"""
CSV = """\
Question,Answer,Scoring,Options,Tolerance,Context
What is the capital of  Peru?,Lima,,,,a note
What is a third of 1?,0.3330,numeric,,0.001,
Which is blue?,B,,Grass|Sky|Coal,,
What is the code of the door?,047,,,,
"""


def write_log(folder, name, *decisions):
    (log := folder / ".reviews" / f"{name}.jsonl").parent.mkdir(parents=True, exist_ok=True)
    log.write_text("".join(json.dumps({"reviewer": "Ada", "at": 1.0} | one) + "\n" for one in decisions))


def released(release, tmp_path):
    return Catalog(shutil.copytree(FIXTURES / release / "home" / "golden", tmp_path / "golden"))


@pytest.mark.parametrize("name", ["sums", "contents"])
def test_reviews_corrections_and_approvals_are_converted_once(tmp_path, monkeypatch, name):
    catalog = released("f9d2bdf", tmp_path)
    before = catalog.decisions(name)
    catalog.open(name)
    monkeypatch.delattr(upgrade, "_released")
    standing = catalog.standing(name)
    assert {
        "in use": {item.id: item.question for item in standing.benchmark.items if not item.excluded},
        "decisions": {id: [made.action, made.reviewer, made.note] for id, made in standing.decisions.items()},
        "approved by": standing.approval.reviewer,
    } == json.loads((FIXTURES / "f9d2bdf" / "expected.json").read_text())["benchmarks"][name]
    assert [one.at for one in catalog.decisions(name)] == [one.at for one in before]


@pytest.mark.parametrize(("release", "size"), [("c11443e", 4), ("f9d2bdf", 5)])
def test_drawn_items_are_kept_and_runs_can_tell_that_they_are_the_same(tmp_path, monkeypatch, release, size):
    monkeypatch.delattr(module, "draw")
    catalog = released(release, tmp_path)
    assert len(catalog.open("contents").items) == size
    [version] = catalog.released_versions("contents")
    assert version in (FIXTURES / release / "database.sql").read_text()


def test_a_file_that_was_stored_as_the_user_wrote_it_keeps_its_ids_and_reviews(tmp_path):
    origins.write(tmp_path / "own", Origin(kind="questions", file="q.csv"))
    (tmp_path / "own" / "questions.csv").write_text(CSV)
    write_log(
        tmp_path,
        "own",
        {"action": "approve", "item": "13583d8b", "basis": "220e8decd443a9e7"},
        {"action": "reject", "item": "55dd4b1f", "basis": "a question since changed"},
        {"action": "approve", "basis": "10f5f7a8b099"},
    )
    standing = Catalog(tmp_path).standing("own")
    assert [item.id for item in standing.benchmark.items] == ["55dd4b1f", "95a1a087", "235d23d2", "13583d8b"]
    assert (list(standing.decisions), standing.approval.reviewer) == (["13583d8b"], "Ada")


def test_a_trusted_class_keeps_its_reviews_and_needs_no_scoring_revision(tmp_path):
    (tmp_path / "words.py").write_text(WORDS)
    origins.write(tmp_path / "words", Origin(kind="class", file=str(tmp_path / "words.py"), class_name="Words"))
    approvals = {"action": "approve", "item": "fig", "basis": "af1f4172ecf8fe38"}, {"action": "approve"}
    write_log(tmp_path, "words", approvals[0], approvals[1] | {"basis": "b238d51b491d"})
    standing = Catalog(tmp_path).standing("words")
    assert (list(standing.decisions), standing.approval.reviewer) == (["fig"], "Ada")
    assert scoring_revision(standing.benchmark) == "1"


def test_an_inspect_tasks_samples_are_not_drawn_again(tmp_path, monkeypatch):
    monkeypatch.setattr(inspect_tasks, "require_extra", lambda *_: None)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "words.py").write_text(WORDS)
    origin = Origin(kind="inspect", inspect=inspect_tasks.TaskChoice(task="words.py@t", arguments=("n=1",)))
    origins.write(tmp_path / "own", origin)
    (tmp_path / "own" / "drawn-e3e3d42466ef.json").write_text('{"7": {"question": "Why?", "sample": null}}')
    upgrade.convert_items(tmp_path / "own", origin)
    assert [item.question for item in origins.load("own", origin, tmp_path / "own").items] == ["Why?"]


@pytest.mark.parametrize(
    ("name", "versions", "last"),
    [
        ("supply-chain", {"0e2e9d96bc75", "e82722f23538"}, "a1d7bd487c091aab"),
        ("word-problems", {"4bec19880afd"}, "9048b767f7144c91"),
        ("secret-word", {"ae7be8c26e37"}, "933cf8ce948eb00f"),
        ("help-desk", {"03148fe48df3"}, "b5fa041b9893f0f9"),
        ("deliveries", {"06b70190a434"}, "9c4f280fac0b8750"),
        ("sql-questions", {"77e287f020e4"}, "2415fc7f901e87b4"),
        ("returns-desk", {"6606dd53ec9c"}, "a355b3ed96a7a935"),
    ],
)
def test_a_generated_benchmark_draws_what_it_drew(tmp_path, name, versions, last):
    source = GENERATED[name](0)
    then = upgrade._released(source, Origin(kind="generated"), tmp_path)
    assert versions <= then.versions and then.bases[source.items[-1].id] == last


def test_a_downloaded_benchmark_is_read_as_it_was(tmp_path, shared_data, supchain_data):
    sources = (
        supchain.load(supchain_data),
        knowledge.load(supchain_data / "qa-sample"),
        gsm8k.load(shared_data("gsm8k")),
    )
    found = [upgrade._released(source, Origin(kind="downloaded"), tmp_path).versions for source in sources]
    assert found[:2] == [{"766a3508e2f6", "54321d6b6388"}, {"c05666d26ea6", "1abf88be1398"}]
    assert "a3eb0972b528" in found[2]


def test_a_change_of_scoring_leaves_the_version_and_the_reviews(monkeypatch):
    questions = [Question("a", "What is 1 + 1?", "2", "numeric")]
    old = Quiz("own", questions)
    revision = scoring_revision(old)
    monkeypatch.setattr(Quiz, "scoring_revision", "next")
    new = Quiz("own", questions)
    assert (new.version, bases_of(new)) == (old.version, bases_of(old)) and scoring_revision(new) != revision
