import json
import sys
import threading
from decimal import Decimal
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from blocks.support.errors import TeachbackError
from golden.benchmark import verified
from golden.catalog import adding
from golden.catalog.adding import Options
from golden.catalog.registry import Catalog
from golden.catalog.verification import play, reference_scores
from golden.leaks import LeakScreen
from golden.quiz import knowledge
from golden.quiz.benchmark import TRUE_OR_FALSE, Question, Quiz
from students.policies.scripted import Scripted, recite

COLOURS = {"A": "A deep red", "B": "Green", "C": "Blue", "D": "Grey"}
CSV = 'question,answer,scoring\nCapital of Peru?,Lima,\n"Half of 5, please?",2.5,numeric\n'


@pytest.mark.parametrize(
    ("question", "right", "wrong"),
    [
        (Question("", "?", "New York"), ["new  york.", 'The answer is "New York".'], ["York", "New York or Lima", ""]),
        (Question("", "?", "C++"), ["c++"], ["C", "C#"]),
        (
            Question("", "Twice 617?", "1234", "numeric"),
            ["1,234", "Twice 617 is 1234.0.", "$1234"],
            ["1234 or 1235", "-1234", "1.234", "617", "A1234"],
        ),
        (Question("", "?", "0.5", "numeric", tolerance=Decimal("0.01")), [".51", "0.49"], ["0.52", "5"]),
        (
            Question("", "?", "A", "choice", COLOURS),
            ["A", "(a)", "**A**", "The answer is A.", "A. A deep red", "a deep red", "Hmm.\nAnswer: A"],
            ["A or B", "A guess: none", "A. red\nB. green", "B", ""],
        ),
        (
            Question("", "?", "A, C", "choice", COLOURS, True),
            ["C, A", "A and C", "AC", '["A", "C"]', "A. A deep red\nC. Blue"],
            ["A", "A, B, C", "ABCD"],
        ),
        (Question("", "?", "false", "choice", TRUE_OR_FALSE), ["False.", "false, since"], ["true", "True or false"]),
    ],
)
def test_scoring(question, right, wrong):
    assert [answer for answer in right + wrong if question.accepts(answer)] == right


def read(tmp_path, text, name="own.csv", **options):
    (tmp_path / name).write_bytes(text.encode())
    return adding.read(tmp_path / name, Options(**options)).questions


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("own.csv", "\ufeff" + CSV.replace("\n", "\r\n")),
        (
            "own.csv",
            "My quiz\n\nAnswer; Question ;Scoring\n2.5;Half of 5, please?;Numeric\n;;\nLima;Capital of Peru?;\n",
        ),
        ("own.csv", "sep=;\n" + CSV.replace(",", ";").replace("5; please", "5, please").replace("\n", "\r")),
        ("own.csv", CSV.replace("question,answer,scoring", '"Question", "Answer", "Scoring", notes; sources')),
        ("own.csv", 'One "question and answer a row\n' + CSV),
        ("own.tsv", "question\tanswer\tscoring\nCapital of Peru?\tLima\nHalf of 5, please?\t2.5\tnumeric\n"),
        (
            "own.jsonl",
            '{"question": "Capital of Peru?", "answer": "Lima", "source": 3}\n\n'
            '{"question": "Half of 5, please?", "answer": 2.5, "scoring": "numeric"}',
        ),
    ],
)
def test_the_same_questions_have_the_same_ids_and_version(tmp_path, name, text):
    plain, other = Quiz("own", read(tmp_path, CSV)), Quiz("own", read(tmp_path, text, name))
    assert (other.items, other.version) == (plain.items, plain.version)


def test_a_changed_answer_keeps_its_id_and_changes_the_version(tmp_path):
    old, new = (Quiz("own", read(tmp_path, text)) for text in (CSV, CSV.replace("Lima", "Cusco")))
    assert old.items == new.items and old.version != new.version


def test_the_leak_screen_finds_a_question_without_its_instruction(tmp_path):
    assert LeakScreen([Quiz("own", read(tmp_path, CSV))]).screen_text("For example: capital of Peru?")


def test_options_come_as_columns_or_a_list(tmp_path):
    [columns] = read(tmp_path, "question,A,B,C,answer\nSky?,Red,Blue,,B\n")
    [piped] = read(tmp_path, "question,options,answer\nSky?,Red | Blue,B\n")
    [listed] = read(tmp_path, '{"question": "Sky?", "options": ["Red", "Blue"], "answer": ["B"]}', "own.jsonl")
    assert columns == piped == listed and columns.prompt() == "Sky?\nA. Red\nB. Blue\nAnswer with one letter."


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ask,answer\nx,y\n", "line 1: no column holds the question. The columns are “ask” and “answer”"),
        ("Quiz\nquestion,anwser\nx,y\n", "line 2: .*Did you mean 'answer' where it says 'anwser'"),
        ("question,answer,Answer\nx,y,z\n", "line 1: there are two columns 'answer'"),
        ("question,answer\n", "holds no questions"),
        ('question,answer\n"Two\nlines",a\nNone?,\n', "line 4: it has no answer"),
        ("question,answer\nRed, or blue?,red\n", "line 2: there are too many cells"),
        ('question,answer\n"Open,a\nNext,b\n', "line 2: not valid CSV"),
        ("question,answer\nSame?,a\nSame?,b\n", "line 3: line 2 has the same question"),
        ("question;answer;scoring\nHalf?;1,234;numeric\n", "line 2: its answer '1,234' is not a plain number"),
        ("question,answer,scoring\nHalf?,1,numerc\n", "Did you mean 'numeric'"),
        ('question,options,answer\nSky?,Red|Blue,"A, E"\n', "line 2: its answer 'A, E' is not among its options"),
    ],
)
def test_a_bad_file_names_its_line_and_replaces_nothing(tmp_path, text, message):
    catalog, path = Catalog(tmp_path / "golden"), tmp_path / "own.csv"
    path.write_text(CSV)
    version = catalog.add("own", path).version
    path.write_text(text)
    with pytest.raises(TeachbackError, match=f"own.csv.*{message}"):
        catalog.add("own", path)
    assert catalog.open("own").version == version


def test_a_mistyped_key_is_named_and_other_keys_are_ignored(tmp_path):
    with pytest.raises(TeachbackError, match="line 1: .*Did you mean 'question' where it says 'qestion'"):
        read(tmp_path, '{"qestion": "A third?", "answer": 0.33}', "own.jsonl")
    slipped = "question,answer,tolerence\nA third?,0.33,0.01\n"
    with pytest.raises(TeachbackError, match="Did you mean 'tolerance' where it says 'tolerence'"):
        read(tmp_path, slipped)
    assert len(read(tmp_path, "question,answer,score,source,topic\nA third?,0.33,1,me,sums\n")) == 1


def test_the_knowledge_track_downloads_and_a_failed_download_loses_nothing(tmp_path):
    options = [{"key": key, "text": text} for key, text in COLOURS.items()]
    lines = {
        "single": [(options, ["B"]), (options, ["E"])],
        "multiple": [(options, ["A", "B", "C", "D"])],
        "true-false": [(["true", "false"], ["true"]), ("", ["False"]), ([], True)],
    }
    for kind, name in knowledge.FILES.items():
        records = [{"question": f"{kind} {n}?", "options": o, "answer": a} for n, (o, a) in enumerate(lines[kind])]
        (tmp_path / name).write_text("".join(json.dumps({"output": record}) + "\n" for record in records))
    catalog = Catalog(tmp_path / "golden")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        upstream = f"http://127.0.0.1:{server.server_port}"
        knowledge.install(catalog.folder(knowledge.NAME), upstream=upstream)
        with pytest.raises(TeachbackError, match="Cannot download.*404"):
            knowledge.install(catalog.folder(knowledge.NAME), upstream=f"{upstream}/gone")
        server.shutdown()
    items = catalog.open(knowledge.NAME).items
    assert len(items) == 6 and [item.id for item in items if item.excluded] == ["single-2"]


def test_the_knowledge_sample_verifies(tmp_path, supchain_data):
    benchmark = Catalog(tmp_path).add(knowledge.NAME, supchain_data / "qa-sample")
    assert len(verified(benchmark)) == 36
    assert reference_scores(benchmark) == {"do nothing": 0, "commonest answer": pytest.approx(19 / 36), "oracle": 1}


def test_a_missing_extra_is_named_with_its_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "reasoning_gym", None)
    with pytest.raises(TeachbackError, match="(?s)needs the reasoning-gym extra.*pip install"):
        Catalog(tmp_path).add("reasoning-gym")
    assert not Catalog(tmp_path).installed("reasoning-gym")


def test_reasoning_gym_draws_and_scores(tmp_path):
    pytest.importorskip("reasoning_gym", reason="the reasoning-gym extra is not installed")
    catalog = Catalog(tmp_path)
    benchmark = catalog.add("sums", options=Options(tasks=("chain_sum", "gcd"), size=8))
    assert [item.id for item in verified(benchmark)][:3] == ["chain_sum-1", "gcd-1", "chain_sum-2"]
    assert play(benchmark, benchmark.items[0], Scripted(lambda _: recite([], "0.123")))[1] == 0
    assert not {item.question for item in catalog.redraw("sums", 1).items} & {item.question for item in benchmark.items}
    spirals, code = catalog.add("spirals", options=Options(tasks=("spiral_matrix",), size=2)), "open({!r}, 'w')"
    play(spirals, spirals.items[0], Scripted(lambda _: recite([], code.format(str(tmp_path / "written")))))
    assert not (tmp_path / "written").exists()
    with pytest.raises(TeachbackError, match="Did you mean 'chain_sum'"):
        catalog.add("sums", options=Options(tasks=("chainsum",)))
