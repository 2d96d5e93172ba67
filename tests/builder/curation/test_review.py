import time

import pytest

from blocks.support.errors import TeachbackError
from builder.curation import review
from builder.curation.summary import summarise
from builder.engine.benchmarks import catalog, open_golden
from builder.engine.settings import Golden
from golden.benchmark import verified
from golden.catalog.verification import play
from students.policies.scripted import Scripted, recite

SUMS = "id,question,answer\na,What is 2 + 2?,5\nb,What is 3 + 4?,7\nc,What is 4 + 5?,9\nd,What is 8 alone?,8\n"
KEPT = [1, 2, 3, 4, 5, 9, 14, 16, 18, 20, 22, 25, 31, 36, 39, 50, 52, 56, 61, 65, 66, 67, 70, 71, 77, 87, 88, 93]


@pytest.fixture
def sums(golden, tmp_path):
    (tmp_path / "sums.csv").write_text(SUMS)
    assert golden("add", "sums", "--from", tmp_path / "sums.csv", "--scoring", "numeric")[1]["verified"] == 3
    return catalog().standing("sums")


def in_use(name):
    return [item.id for item in open_golden(Golden(name=name))[1]]


def test_a_decision_stores_who_when_and_why(golden, sums):
    status, shown = golden("review", "sums", "--item", "a", "--reject", "--note", "Wrong key.", "--reviewer", "tester")
    [made] = shown["decisions"]
    assert (status, made["reviewer"], made["note"]) == (0, "tester", "Wrong key.")
    assert made["at"] == pytest.approx(time.time(), abs=60)
    assert in_use("sums") == shown["waiting"] == ["b", "c"] and shown["version"] != sums.benchmark.version


def test_a_corrected_answer_is_what_gets_graded(sums):
    corrected = review.correct(sums, "a", "tester", question="Two and two make what?", answer="4")
    benchmark, item = corrected.benchmark, corrected.benchmark.items[0]
    played = [play(benchmark, item, Scripted(lambda _, said=said: recite([], said))) for said in ("4", "5")]
    assert [score for _, score in played] == [1, 0]
    assert played[0][0].task == "Two and two make what?\nEnd your reply with the final answer, as one number."
    with pytest.raises(TeachbackError, match="changed since you opened it"):
        review.decide(sums, "a", "approve", "another tester")
    assert item in review.waiting(corrected) and benchmark.version != sums.benchmark.version


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda s: review.decide(s, "d", "approve", "tester"), "Repeating the question earns 1"),
        (lambda s: review.decide(s, "z", "reject", "tester"), "no item 'z'"),
        (lambda s: review.decide(s, "a", "reject", " "), "your name"),
        (lambda s: review.correct(s, "a", "tester", answer="four"), "not a plain number"),
        (lambda s: review.correct(s, "a", "tester", answer="5"), "changes nothing"),
        (lambda s: review.use_list("sums", [1, 2], "tester"), "is for supchain-bench"),
    ],
)
def test_a_bad_decision_is_refused_and_not_stored(sums, act, message):
    with pytest.raises(TeachbackError, match=message):
        act(sums)
    assert catalog().decisions("sums") == []


def test_a_changed_row_voids_only_its_own_decision(golden, sums, tmp_path):
    review.decide(review.decide(sums, "a", "reject", "tester"), "b", "approve", "tester")
    (tmp_path / "sums.csv").write_text(SUMS.replace(",5\n", ",4\n"))
    golden("add", "sums", "--from", tmp_path / "sums.csv", "--scoring", "numeric")
    assert list(catalog().standing("sums").decisions) == ["b"] and in_use("sums") == ["a", "b", "c"]
    with pytest.raises(TeachbackError, match="changed since you opened it"):
        review.decide(sums, "a", "approve", "tester")


def test_a_benchmark_rejected_to_nothing_cannot_score(sums):
    review.decide(review.decide(sums, "a", "reject", "tester"), "b", "reject", "tester")
    with pytest.raises(TeachbackError, match="Only 1 of the 4 items"):
        in_use("sums")


def test_supchains_funnel_stands_beside_the_published_one(golden, supchain_data):
    golden("add", "supchain-bench", "--from", supchain_data)
    [found] = golden("verify", "supchain-bench")[1]["benchmarks"]
    assert list(map(int, in_use("supchain-bench"))) == KEPT
    assert [(row["published"], row["here"]) for row in found["published"]] == [(21, 21), (36, 41), (10, 10), (33, 28)]
    assert [step["left"] for step in found["funnel"]] == [79, 32, 30, 30, 30, 28]
    assert [each["id"] for each in found["excluded"] if each["model_labelled"]] == ["89", "91"]
    assert "Benchception" in golden("verify", "supchain-bench", "--reasons", as_json=False)[1]


def test_a_person_confirms_or_overrules_a_models_verdict(supchain_data):
    first = catalog().add("supchain-bench", supchain_data).version
    standing = catalog().standing("supchain-bench")
    standing = review.decide(review.decide(standing, "89", "reject", "tester"), "1", "approve", "tester")
    items = standing.benchmark.items
    assert sum(map(standing.model_labelled, items)) == 28 and "model-labelled" not in items[88].excluded
    assert standing.benchmark.version == first
    overruled = review.decide(standing, "91", "approve", "tester").benchmark
    assert len(verified(overruled)) == 29 and overruled.version != first


def test_a_list_of_lines_is_used_exactly(golden, supchain_data, tmp_path):
    first = catalog().add("supchain-bench", supchain_data).version
    (tmp_path / "lines.txt").write_text("# theirs\n1, 2\n54\n89\n")
    [found] = golden("verify", "supchain-bench", "--lines", tmp_path / "lines.txt")[1]["benchmarks"]
    assert in_use("supchain-bench") == ["1", "2", "54", "89"] and found["version"] != first
    assert sum("only because it is listed" in note for note in found["notes"]) == 2
    assert golden("grade", "supchain-bench", supchain_data / "reference/graded_traces.jsonl")[0] == 0
    assert "no question line 101" in golden("verify", "supchain-bench", "--lines", "1,101")[1]["error"]
    assert "'x' is not a line number" in golden("verify", "supchain-bench", "--lines", "1,x")[1]["error"]
    assert golden("verify", "supchain-bench", "--forget-lines")[1]["benchmarks"][0]["version"] == first


def test_a_broken_benchmark_is_reported_and_can_be_removed(golden, sums):
    (catalog().folder("sums") / "origin.json").write_text("{")
    assert "not valid JSON" in summarise("sums").problem
    assert golden("remove", "sums")[0] == 0 and "sums" not in catalog().names()
