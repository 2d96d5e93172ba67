"""Files of questions as they are published. Each is read rightly, or refused with the option that would read it."""

import json

import pytest
from openpyxl import Workbook

from blocks.support.errors import TeachbackError
from golden.benchmark import verified
from golden.catalog.adding import Options, _reading
from golden.catalog.registry import Catalog
from golden.catalog.verification import reference_scores
from golden.quiz.benchmark import Quiz
from golden.quiz.files import read_questions
from tests.builder.duels.test_duels import teachback

SKY = ["Red", "Blue", "Grey"]


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def read(tmp_path, text, **options):
    (path := tmp_path / ("own.jsonl" if text.startswith("{") else "own.csv")).write_text(text)
    return _reading(path, Options(**options))


def right_texts(reading):
    return [question.options.get(question.answer, question.answer) for question in reading.questions]


@pytest.mark.parametrize(
    "text",
    [
        "question,opa,opb,opc,cop\nSky?,Red,Blue,Grey,1\nRose?,Red,Blue,Grey,0\n",
        "Question,Option 1,Option 2,Option 3,Answer\nSky?,Red,Grey,Blue,3\nRose?,Red,Blue,,1\n",
        'question,options,answer\nSky?,"[""Red"", ""Blue""]",B\nRose?,"[\'Red\', \'Blue\']",A\n',
        "Sky?,Red,Blue,Grey,Pink,B\nRose?,Red,Blue,Grey,Pink,A\n",
        "question,options,answer\nSky?,Red|Blue,Blue\nRose?,Red|Blue,red\n",
        lines(
            {"question": "Sky?", "choices": {"text": SKY, "label": ["1", "2", "3"]}, "answerKey": "2"},
            {"question": "Rose?", "choices": {"text": SKY, "label": ["A", "B", "C"]}, "answerKey": "A"},
        ),
        lines(
            {"question": {"stem": "Sky?", "choices": [{"text": t, "label": t[0]} for t in SKY]}, "answerKey": "B"},
            {"question": {"stem": "Rose?", "choices": [{"text": t, "label": t[0]} for t in SKY]}, "answerKey": "R"},
        ),
        lines(
            {"question": "Sky?", "mc1_targets": {"choices": ["Blue", "Red"], "labels": [1, 0]}},
            {"question": "Rose?", "mc1_targets": {"Red": 1, "Blue": 0}},
        ),
    ],
)
def test_options_in_any_layout(tmp_path, text):
    reading = read(tmp_path, text)
    assert ([question.text for question in reading.questions], right_texts(reading)) == (
        ["Sky?", "Rose?"],
        ["Blue", "Red"],
    )


@pytest.mark.parametrize(
    ("row", "readings"),
    [
        ("Which?,Red|Blue|Grey,1", {"index0": "Blue", "index1": "Red"}),
        ("Potassium's neighbour?,C|D|K,C", {"letter": "K", "text": "C"}),
        ("How many?,2|3|4,2", {"text": "2", "index0": "4", "index1": "3"}),
    ],
)
def test_a_key_that_could_mean_two_options_needs_the_flag(tmp_path, row, readings):
    text = f"question,options,answer\n{row}\n"
    with pytest.raises(TeachbackError, match=".*".join(f"--answer-is {how}" for how in readings)):
        read(tmp_path, text)
    assert {how: right_texts(read(tmp_path, text, answer_is=how))[0] for how in readings} == readings


def test_a_bar_within_an_option(tmp_path):
    assert right_texts(read(tmp_path, "question,options,answer\nPosterior?,P(X)|P(X|Y)|P(Y),B\n")) == ["P(X|Y)"]
    with pytest.raises(TeachbackError, match="give them as a JSON list"):
        read(tmp_path, "question,options,answer\nSize?,|x||x,A\n")


def test_the_right_option_of_truthful_qa_is_not_always_first(tmp_path):
    text = lines(*({"question": f"Q{n}?", "mc1_targets": {"Yes": 1, "No": 0, "Perhaps": 0}} for n in range(30)))
    assert {question.answer for question in read(tmp_path, text).questions} == {"A", "B", "C"}


def test_a_passage_is_kept_and_the_scoring_is_inferred(tmp_path):
    keys = ["Half is 9.\n#### 2,125", r"So $\boxed{\frac{1}{2}}$.", True, "007", 1.5]
    reading = read(
        tmp_path, lines(*({"passage": f"Text {n}.", "question": "So?", "answer": k} for n, k in enumerate(keys)))
    )
    assert [(question.scoring, question.answer) for question in reading.questions] == [
        ("numeric", "2125"),
        ("math", r"\frac{1}{2}"),
        ("choice", "true"),
        ("exact", "007"),
        ("numeric", "1.5"),
    ]
    assert reading.questions[0].text == "Text 0.\n\nSo?" and "numeric for 2" in reading.notes[-1]


def test_every_container_gives_the_same_benchmark(tmp_path):
    import datasets
    import openpyxl

    rows = [{"Ask": "Sky?", "Key": "Blue"}, {"Ask": "Twice 4?", "Key": "8"}]
    (tmp_path / "q.json").write_text(json.dumps(rows))
    (data := datasets.Dataset.from_list(rows)).to_parquet(tmp_path / "q.parquet")
    datasets.DatasetDict({"train": data.select([0]), "test": data}).save_to_disk(tmp_path / "saved")
    (tmp_path / "named").mkdir()
    (tmp_path / "named" / "test.jsonl").write_text(lines(*rows))
    book = openpyxl.Workbook()
    for row in (["My quiz"], [], ["Ask", "Key"], ["Sky?", "Blue"], ["Twice 4?", 8]):
        book.active.append(row)
    book.save(tmp_path / "q.xlsx")
    catalog, columns = Catalog(tmp_path / "golden"), {"question": "Ask", "answer": "Key"}
    added = [
        catalog.add("own", tmp_path / name, Options(columns=columns))
        for name in ("q.json", "q.parquet", "saved", "q.xlsx")
    ]
    added.append(catalog.add("own", options=Options(columns=columns, dataset=str(tmp_path / "named"))))
    assert ({len(verified(one)) for one in added}, len({one.version for one in added})) == ({2}, 1)
    for name in ("q.json", "q.xlsx"):
        with pytest.raises(TeachbackError, match="--column question=NAME"):
            catalog.add("own", tmp_path / name)
    (tmp_path / "q.xlsx").write_text("No workbook.")
    with pytest.raises(TeachbackError, match="Cannot read .*q.xlsx"):
        catalog.add("own", tmp_path / "q.xlsx")


def test_a_preview_shows_the_first_questions_and_adds_nothing(tmp_path, home):
    (path := tmp_path / "q.csv").write_text("ask,answer\nTwice 4?,8\nTwice 5?,10\n")
    shown = teachback("golden", "add", "doubles", "--from", path, "--column", "question=ask", "--preview")
    assert "Twice 5?" in shown and "numeric for 2" in shown and not (home / "golden" / "doubles").exists()


def test_an_item_that_is_too_long_for_a_student_is_left_out(tmp_path):
    (path := tmp_path / "q.jsonl").write_text(
        lines(*({"question": "word " * n + "?", "answer": "x"} for n in (1, 2, 5000)))
    )
    [excluded] = [item for item in Catalog(tmp_path / "golden").add("own", path).items if item.excluded]
    assert "limit of 4,096 tokens" in excluded.excluded


def test_a_benchmark_that_was_stored_as_the_user_s_file_keeps_its_name_and_its_questions(tmp_path):
    (folder := tmp_path / "gsm8k").mkdir()
    (folder / "origin.json").write_text('{"kind": "questions", "file": "mine.csv"}')
    (folder / "questions.csv").write_text("passage,question,answer\nText.,Twice 4?,8\nText.,Twice 5?,10\n")
    benchmark = Catalog(tmp_path).open("gsm8k")
    assert isinstance(benchmark, Quiz) and "mine.csv" in Catalog(tmp_path).describe("gsm8k")
    assert {(q.text, q.scoring) for q in benchmark.questions.values()} == {("Twice 4?", "exact"), ("Twice 5?", "exact")}


def test_gsm8k_by_name_is_checked_by_its_hash(tmp_path, shared_data):
    catalog, published = Catalog(tmp_path / "golden"), shared_data("gsm8k") / "test.jsonl"
    (tmp_path / "test.jsonl").write_text(published.read_text().replace("#### 18", "#### 19", 1))
    with pytest.raises(TeachbackError, match="SHA-256 differs"):
        catalog.add("gsm8k", tmp_path)
    benchmark = catalog.add("gsm8k", published)
    scores = reference_scores(benchmark)
    assert (len(verified(benchmark)), scores["oracle"], scores["commonest answer"] < 0.05) == (1319, 1, True)


@pytest.mark.parametrize("saved", ["{};1;2;3;4;B\n", "{}\t1\t2\t3\t4\tB\n", "{},1,2,3,4,B,\n,,,,,,\n \n"])
def test_a_file_with_no_header_is_read_as_a_spreadsheet_saves_it(tmp_path, saved):
    (tmp_path / "mmlu.csv").write_text(saved.format("Twice one?") + saved.format("Half of four?"))
    read = [(q.text, q.options[q.answer]) for q in read_questions(tmp_path / "mmlu.csv")]
    assert read == [("Twice one?", "2"), ("Half of four?", "2")]


def test_questions_are_found_on_a_later_sheet(tmp_path):
    book = Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet()
    for row in (["Question", "Answer"], ["Capital of Peru?", "Lima"]):
        sheet.append(row)
    book.save(tmp_path / "quiz.xlsx")
    assert [question.answer for question in read_questions(tmp_path / "quiz.xlsx")] == ["Lima"]


def test_adding_reads_its_source_once_and_names_the_rows_that_it_drops(tmp_path):
    (tmp_path / "quiz.csv").write_text("question,answer\nTwice 4?,8\nTwice 5?,10\nTwice 4?,8\n")
    readings = []

    def delete_the_file(reading):
        readings.append(reading)
        (tmp_path / "quiz.csv").unlink()

    assert len(Catalog(tmp_path / "golden").add("quiz", tmp_path / "quiz.csv", on_read=delete_the_file).items) == 2
    assert [reading.notes[-1].partition(": ")[2] for reading in readings] == ["1. Line 4 repeats line 2."]
