"""Modules and trusted classes as benchmarks, and verification on ones that are broken on purpose."""

import pytest

from blocks.support.errors import TeachbackError
from golden.adapters.module import ModuleBenchmark, draw
from golden.benchmark import verified
from golden.catalog import verification
from golden.catalog.adding import Options
from golden.catalog.registry import Catalog
from golden.catalog.verification import verify_item
from tests.support.modules import LOCKERS, graded_by, lockers

TRUSTED = """
from pathlib import Path

from golden.benchmark import Item, Marking
from golden.quiz.benchmark import Asked
from students.policies.scripted import Scripted, recite

GRADERS = {
    "sound": lambda answer: answer == "OK",
    "also sound": lambda answer: answer == "OK",
    "impossible": lambda answer: 0,
    "free": lambda answer: 1,
    "any words": lambda answer: bool(answer),
    "echo": lambda answer: "OK" in answer,
    "fragile": lambda answer: answer[0] == "O",
    "twin": lambda answer: answer == "OK",
}


class Mine:
    version, tracks = "1", {"bare": "Answer."}

    def __init__(self):
        ask = Path(__file__).with_name("ask.txt").read_text()
        self.items = [Item(id=id, question=f"{ask}, {id.replace('twin', 'sound')}") for id in GRADERS]

    def open(self, item):
        return Asked(item.question, GRADERS[item.id])

    def mark(self, item, episode):
        return Marking(score=episode.reward)

    def references(self):
        return {"oracle": Scripted(lambda episode: recite([], "OK"))}
"""


@pytest.fixture
def catalog(tmp_path):
    return Catalog(tmp_path / "golden")


@pytest.fixture
def add(catalog, tmp_path):
    def added(source, name="mine", **options):
        (tmp_path / "ask.txt").write_text("Say OK")
        (tmp_path / "mine.py").write_text(source)
        return catalog.add(name, tmp_path / "mine.py", Options(**options))

    return added


def test_each_unsound_item_is_excluded_with_its_reason(add):
    assert {item.id: item.excluded for item in add(TRUSTED, class_name="Mine").items} == {
        "sound": None,
        "also sound": None,
        "impossible": "The oracle earns 0.",
        "free": "Doing nothing earns 1.",
        "any words": "A stock answer earns 1.",
        "echo": "Repeating the question earns 1.",
        "fragile": "Doing nothing breaks it. IndexError: string index out of range",
        "twin": "It repeats item sound.",
    }


def test_verdicts_are_remembered_until_the_data_or_the_grader_changes(add, catalog, tmp_path, monkeypatch):
    def replays(**options):
        replayed.clear()
        catalog.standing("mine", **options)
        return len(replayed)

    first, replayed, real = add(TRUSTED, class_name="Mine"), [], verification.verify_item
    monkeypatch.setattr(verification, "verify_item", lambda *given: replayed.append(1) or real(*given))
    assert (replays(), replays(again=True)) == (0, 8)
    (tmp_path / "ask.txt").write_text("Please say OK")
    assert (replays(), replays()) == (8, 0)
    monkeypatch.setattr(verification, "_grader", lambda: "another")
    assert (replays(), replays()) == (8, 0)
    (tmp_path / "mine.py").write_text(TRUSTED.replace("lambda answer: 0", 'lambda answer: answer == "OK"'))
    assert len(verified(mended := catalog.open("mine"))) == 3 and mended.version != first.version


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ask.txt", "gone.txt", r"mine.py, line 24: FileNotFoundError"),
        ("class Mine:", "class Mine", r"mine.py, line 20: SyntaxError"),
        ("class Mine:", "class Mind:", "defines no class Mine"),
        ("def mark", "def judge", "lacks mark"),
        ('"oracle"', '"sage"', "a reference named 'oracle'"),
        ("Item(id=id", "Item(id='1'", "two items with the id '1'"),
        ("score=episode.reward", "score=0", "Only 0 of the 8 items.*The oracle earns 0"),
    ],
)
def test_a_broken_class_says_where(add, catalog, old, new, message):
    with pytest.raises(TeachbackError, match=message):
        add(TRUSTED.replace(old, new), class_name="Mine")
    assert "mine" not in catalog.names()


def test_a_file_is_not_run_unless_it_is_trusted(add, tmp_path):
    with pytest.raises(TeachbackError, match="a Benchmark class, which must be trusted"):
        add(f"{TRUSTED}\nPath({str(tmp_path / 'ran')!r}).touch()")
    assert not (tmp_path / "ran").exists()


def test_a_module_gives_stable_items_that_can_be_redrawn(add, catalog):
    small, large = add(LOCKERS, size=5), add(LOCKERS, "large", size=8)
    assert verified(small) == list(large.items[:5])
    assert verification.reference_scores(small) == {"do nothing": 0, "oracle": 1}
    assert catalog.redraw("mine").items != small.items


def test_a_module_that_can_be_fooled_is_refused(add):
    with pytest.raises(TeachbackError, match="mine.py fails inspection"):
        add(graded_by("1.0 if self.lockers[self.wanted] in answer else 0.0"))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("../up", {}, "cannot name a benchmark"),
        ("help-desk", {}, "is built in"),
        ("mine", {"scoring": "numeric"}, "scoring does not apply to a module"),
        ("mine", {"size": 1}, "size: it must be at least"),
    ],
)
def test_bad_names_and_options(add, name, options, message):
    with pytest.raises(TeachbackError, match=message):
        add(LOCKERS, name, **options)


def test_items_with_one_question_and_answer_are_distinct_if_their_calls_differ(tmp_path):
    alike = lockers(
        'return "What is in locker " + self.wanted + "?"',
        'return "Open the locker that the porter names."',
        'return {"holds": self.lockers[locker]}',
        'return {"next": self.wanted, "holds": "rope" if locker == self.wanted else ""}',
        "[self.lockers[self.wanted]]",
        '["rope"]',
        're.findall(r"L\\d+", task)[0]',
        'call("open_locker", {"locker": "porter"})["next"]',
    )
    benchmark = ModuleBenchmark("alike", alike, 0, draw(alike, 4, 0))
    assert len({verify_item(benchmark, item).signature for item in benchmark.items}) == 4
