"""Files of questions as they are published. Each is read rightly, or refused with the option that would read it."""

import json

import pytest
from openpyxl import Workbook

from blocks.support.errors import SetOption, TeachbackError
from golden.benchmark import verified
from golden.catalog import adding
from golden.catalog.adding import Options
from golden.catalog.registry import Catalog
from golden.catalog.verification import reference_scores
from golden.quiz.benchmark import Quiz
from tests.builder.duels.test_duels import teachback

SKY = ["Red", "Blue", "Grey"]


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def read(tmp_path, text, **options):
    (path := tmp_path / ("own.jsonl" if text.startswith("{") else "own.csv")).write_text(text)
    return adding.read(path, Options(**options))


def right_texts(reading):
    return [question.options.get(question.answer, question.answer) for question in reading.questions]


@pytest.mark.parametrize(
    "text",
    [
        "question,opa,opb,opc,cop\nSky?,Red,Blue,Grey,1\nRose?,Red,Blue,Grey,0\n",
        "Question,Option 1,Option 2,Option 3,Answer\nSky?,Red,Grey,Blue,3\nRose?,Red,Blue,,1\n",
        'question,options,answer\nSky?,"[""Red"", ""Blue""]",B\nRose?,"[\'Red\', \'Blue\']",A\n',
        "Question,Option 1,Option 2,Answer\nSky?,Red,Blue,Option 2\nRose?,Red,Blue,option 1\n",
        'question,correct_answer,incorrect_answers\nSky?,Blue,"[""Red""]"\nRose?,Red,Blue; Grey\n',
        "question,distractor1,distractor2,correct_answer\nSky?,Red,Grey,Blue\nRose?,Blue,,Red\n",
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
    with pytest.raises(TeachbackError, match="line 2: the answers, such as .* could be") as refusal:
        read(tmp_path, text)
    assert refusal.value.remedy == SetOption("answer_is", " or ".join(readings))
    assert {how: right_texts(read(tmp_path, text, answer_is=how))[0] for how in readings} == readings


def test_a_bar_within_an_option(tmp_path):
    assert right_texts(read(tmp_path, "question,options,answer\nPosterior?,P(X)|P(X|Y)|P(Y),B\n")) == ["P(X|Y)"]
    with pytest.raises(TeachbackError, match="give them as a JSON list"):
        read(tmp_path, "question,options,answer\nSize?,|x||x,A\n")


def test_the_right_option_of_truthful_qa_is_not_always_first(tmp_path):
    text = lines(*({"question": f"Q{n}?", "mc1_targets": {"Yes": 1, "No": 0, "Perhaps": 0}} for n in range(30)))
    assert {question.answer for question in read(tmp_path, text).questions} == {"A", "B", "C"}


def test_a_passage_is_kept_and_a_worked_solution_is_cut_to_its_result(tmp_path):
    keys = ["Half is 9.\n#### 2,125", r"So $\boxed{12}$.", 1.5]
    reading = read(
        tmp_path, lines(*({"passage": f"Text {n}.", "question": "So?", "answer": k} for n, k in enumerate(keys)))
    )
    assert [(q.scoring, q.answer) for q in reading.questions] == [("numeric", k) for k in ("2125", "12", "1.5")]
    assert reading.questions[0].text == "Text 0.\n\nSo?"
    assert reading.notes[-1] == "Keys that are cut to their result: 2. “Half is 9. #### 2,125” is “2125”."


@pytest.mark.parametrize(
    "text",
    [
        lines({"question": "Metal?", "answers": {"text": ["mercury", "Hg", "mercury"], "answer_start": [0, 4, 0]}}),
        lines({"question": "Metal?", "answers": [{"text": "mercury", "answer_start": 0}, {"text": "Hg"}]}),
        lines({"Question": "Metal?", "Answer": {"Value": "mercury", "Aliases": ["Hg"], "Type": "Entity"}}),
        lines({"input": [{"role": "user", "content": "Metal?"}], "ideal": ["mercury", "Hg"]}),
        "question,answer\nMetal?,\"['mercury', 'Hg']\"\n",
    ],
)
def test_accepted_answers_in_any_layout(tmp_path, text):
    [question] = read(tmp_path, text).questions
    assert (question.text, question.answer, question.also) == ("Metal?", "mercury", ("Hg",))


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ({"question": "Which is a gas?", "answer": "B"}, "its key is a letter, and it has no options"),
        ({"question": "Which of the following is a gas?", "answer": "Argon"}, "it asks for a choice"),
        (
            {"question": "A gas?", "options": ["Argon", "Argon", "Tin"], "answer": "A"},
            "its right option is there twice",
        ),
        ({"question": "What is this?", "image": "1.png", "answer": "A cat"}, "it needs a picture"),
    ],
)
def test_a_question_that_nobody_could_answer_is_left_out_by_its_line(tmp_path, row, reason):
    fair = [
        {"question": "Sky?", "options": SKY, "answer": "B"},
        {"question": "Which is a gas? (A) tin (B) argon", "answer": "B"},
        {"question": "Which of these is a gas, tin or argon?", "answer": "Argon"},
        {"question": "The vitamin in oranges?", "answer": "C", "scoring": "exact"},
    ]
    reading = read(tmp_path, lines(*fair, row))
    assert [question.text for question in reading.questions] == [one["question"] for one in fair]
    assert any(note.startswith(f"Left out, since {reason}") and note.endswith("line 5.") for note in reading.notes)
    with pytest.raises(TeachbackError, match=f"line 1: nobody could answer .* since {reason}"):
        read(tmp_path, lines(row))


def test_options_under_any_headings_are_mapped_several_at_a_time(tmp_path):
    text = 'Question,First,"Second, maybe",Third,Answer\nSky?,Red,Blue,Grey,B\n'
    with pytest.raises(TeachbackError, match="its key is a letter") as refusal:
        read(tmp_path, text)
    assert refusal.value.remedy == SetOption("column", "options=NAME,NAME")
    assert read(tmp_path, text, columns={"options": ["First,Third"]}).questions[0].options == {"A": "Red", "B": "Grey"}
    assert right_texts(read(tmp_path, text, columns={"options": ["First", "Second, maybe", "Third"]})) == ["Blue"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("question,answer\nHalf?,#DIV/0!\n", "line 2: its answer is #DIV/0!"),
        ('{"question": "Half?", "answer": NaN}', "line 1: it has no answer"),
        ('{"question": "Half?", "answer": 1, "Answer": 2}', "line 1: there are two columns 'answer'"),
        ('{"question": "Half?", "answer": 1, "answer": 2}', "line 1: an object has the key 'answer' twice"),
        ('{"question": "Book it.", "answer": "Booked.", "tools": ["book"]}', "no column holds the expected calls"),
        ("question,answer,\nRed, or blue?,red,\n", "line 2: there are too many cells"),
    ],
)
def test_what_would_give_a_wrong_key_is_refused(tmp_path, text, said):
    with pytest.raises(TeachbackError, match=said):
        read(tmp_path, text)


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
    catalog, columns = Catalog(tmp_path / "golden"), {"question": ["Ask"], "answer": ["Key"]}
    added = [
        catalog.add("own", tmp_path / name, Options(columns=columns))
        for name in ("q.json", "q.parquet", "saved", "q.xlsx")
    ]
    added.append(catalog.add("own", options=Options(columns=columns, dataset=str(tmp_path / "named"))))
    assert ({len(verified(one)) for one in added}, len({one.version for one in added})) == ({2}, 1)
    for name in ("q.json", "q.xlsx"):
        with pytest.raises(TeachbackError, match="no column holds the question. The columns are “Ask” and “Key”"):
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
    read = [(q.text, q.options[q.answer]) for q in adding.read(tmp_path / "mmlu.csv", Options()).questions]
    assert read == [("Twice one?", "2"), ("Half of four?", "2")]


def test_questions_are_found_on_a_later_sheet(tmp_path):
    book = Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet()
    for row in (["Question", "Answer"], ["Capital of Peru?", "Lima"]):
        sheet.append(row)
    book.save(tmp_path / "quiz.xlsx")
    reading = adding.read(tmp_path / "quiz.xlsx", Options())
    assert ([question.answer for question in reading.questions], reading.notes[0]) == (["Lima"], "Not read: “Sheet”.")


def test_adding_reads_its_source_once_and_names_the_rows_that_it_drops(tmp_path):
    (tmp_path / "quiz.csv").write_text("question,answer\nTwice 4?,8\nTwice 5?,10\nTwice 4?,8\n")
    readings = []

    def delete_the_file(reading):
        readings.append(reading)
        (tmp_path / "quiz.csv").unlink()

    assert len(Catalog(tmp_path / "golden").add("quiz", tmp_path / "quiz.csv", on_read=delete_the_file).items) == 2
    assert [reading.notes[-1].partition(": ")[2] for reading in readings] == ["1. Line 4 repeats line 2."]
