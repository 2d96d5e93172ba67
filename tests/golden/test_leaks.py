import json
import re
from types import SimpleNamespace

import pytest

from blocks.spec import render
from blocks.templates import TEMPLATES, template
from builder.authoring.recordings import recording, recording_names
from builder.authoring.replies import extract_module
from golden.adapters import module
from golden.benchmark import Item
from golden.builtin.orders import supchain
from golden.builtin.orders.generated import supply_chain
from golden.catalog.origins import GENERATED
from golden.catalog.registry import Catalog
from golden.catalog.verification import play
from golden.leaks import LeakScreen
from golden.overlap import seen_in_training
from golden.quiz.benchmark import Question, Quiz
from students.environments.controls import control_source
from students.types import Call, Episode, Turn
from tests.support.modules import LOCKERS, lockers

LONG = (
    "Why did the night ferry FX204 leave the northern pier without its cargo of glass, and who signed the order "
    "that sent it back?"
)
SHORT = "Where is ferry FX377 now?"
SCREEN = LeakScreen(
    [SimpleNamespace(name="ferries", items=[Item(id="1", question=LONG), Item(id="2", question=SHORT)])]
)
SPEC = render(template("order-desk"))


@pytest.mark.parametrize(
    "copy",
    [
        LONG,
        LONG.upper(),
        LONG.replace("FX204", "QB91"),
        LONG.replace("night", "evening").replace("glass", "steel").replace("signed", "approved"),
        LONG.replace("Why did", "Please explain why exactly did").replace(" northern", ""),
        LONG.replace(" ", "\n  "),
        SHORT.lower(),
    ],
)
def test_a_copy_is_found_inside_other_text(copy):
    [finding] = SCREEN.screen(f"{SPEC} For example: {copy} {SPEC}")
    assert "of ferries" in finding.message


@pytest.mark.parametrize(
    "text",
    [
        SHORT.replace("377", "378"),
        "Who signed the order that sent the night ferry FX204 to the northern pier?",
        " ".join(sorted(LONG.split())),
    ],
)
def test_shared_words_and_other_instances_are_no_leak(text):
    assert SCREEN.screen(SPEC + text) == []


def test_a_templated_question_counts_only_as_the_same_instance():
    screen, question = LeakScreen([supply_chain()]), supply_chain().items[0].question
    assert len(screen.screen(question.lower().replace("carrier", "haulier"))) == 1
    assert screen.screen(re.sub(r"T\d+", "T0001", question)) == []


def test_a_question_that_only_appears_when_the_module_runs_is_found():
    assert len(SCREEN.screen(lockers('"What is in locker "', f'{LONG[::-1]!r}[::-1] + " "'))) == 1


def test_every_real_question_is_found_and_long_ones_with_other_ids_too(supchain_data):
    benchmark = supchain.load(supchain_data)
    screen = LeakScreen([benchmark])
    for item in benchmark.items:
        copy = item.question if item.excluded else re.sub(r"\d{4}", "7777", item.question)
        assert any(
            f"question {item.id} of" in finding.message for finding in screen.screen_text(f"Notes. {copy} More.")
        )


@pytest.fixture(params=["the demos'", pytest.param("every recording", marks=pytest.mark.slow)])
def our_texts(request):
    demos = [name for name in recording_names() if name.endswith("-a")]
    names = recording_names() if request.param == "every recording" else demos
    recorded = [extract_module(reply.reply) for name in names for reply in recording(name).replies]
    return (
        [render(template(name)) for name in TEMPLATES]
        + [source for source in recorded if source]  # a workbench's reply may hold no module
        + [control_source("order_desk"), control_source("placebo")]
    )


def test_no_false_alarm_from_the_built_in_benchmarks(tmp_path, our_texts):
    screen = LeakScreen(Catalog(tmp_path).open_installed())
    assert [finding for text in our_texts for finding in screen.screen(text)] == []


def test_no_false_alarm_from_the_real_benchmark(our_texts, supchain_data):
    screen = LeakScreen([supchain.load(supchain_data)])
    assert [finding for text in our_texts for finding in screen.screen(text)] == []
    ids = set(re.findall(r"\b(?:T|FO|WO)\d+", (supchain_data / "tool_use_question.jsonl").read_text()))
    assert not [id for id in ids for name in TEMPLATES if id in render(template(name))]


def test_a_copy_in_a_projects_data_is_found_as_it_would_be_in_text():
    rows = [f"Ferry FX{number} left the northern pier on 2024-05-{number % 28}" for number in range(400, 900)]
    assert SCREEN.screen_data(rows) == []
    changed = LONG.replace("night", "evening").replace("glass", "steel").replace("signed", "approved")
    found = SCREEN.screen_data(iter([*rows, f"faq {changed} nobody", SHORT]))
    assert [finding.message[:37] for finding in found] == [f"The data copies question {n} of ferries" for n in "12"]


@pytest.mark.parametrize("name", GENERATED)
def test_every_built_in_question_is_found_in_data(name):
    benchmark = GENERATED[name](0)
    sample = benchmark.items[::30]
    found = " ".join(f.message for f in LeakScreen([benchmark]).screen_data(f"faq {item.question}" for item in sample))
    assert all(f"question {item.id} of" in found for item in sample)


def screen_of(*questions):
    return LeakScreen(
        [SimpleNamespace(name="own", items=[Item(id=str(n), question=q) for n, q in enumerate(questions)])]
    )


@pytest.mark.parametrize(
    ("question", "copy", "other"),
    [
        ("中国最长的河流是哪一条？", "例如中国最长的河流是哪一条等问题", "中国最高的山是哪一座？"),
        (
            "東京から大阪まで新幹線で何時間かかりますか",
            "例えば東京から大阪まで電車で何時間かかりますか",
            "東京は晴れです",
        ),
        ("Define entropy.", "Such as: define entropy. Or more.", "We define entropy as disorder."),
        ("17 + 25", "Try 17 + 25 first", "17, 25 and 117 + 25"),
        (f"Ferries sail at night.\n\n{SHORT}", SHORT, "Ferries sail at night."),
        (SHORT, json.dumps({"log": json.dumps({"text": f"Hello.\n{SHORT}"})}), "Where is the ferry?"),
        ("Où dort le café doré?", json.dumps("Où dort le café doré?"), "Où dort le chat?"),
    ],
)
def test_a_verbatim_question_is_found_in_any_script_length_or_encoding(question, copy, other):
    screen = screen_of(question, "harbour")
    assert len(screen.screen_text(copy)) == len(screen.screen_data([copy])) == 1
    assert screen.screen_text(f"{other} harbour") == screen.screen_data([other]) == []


def test_a_lone_word_is_a_leak_only_where_it_stands_alone_with_its_answer():
    screen = LeakScreen([Quiz("words", [Question("1", "harbour", "el puerto"), Question("2", "low", "high")])])
    for copy in ("Words:\nHarbour → el puerto\nand more", 'WORDS = {\n    "harbour": "el puerto",\n}'):
        assert len(screen.screen_text(copy)) == 1
    assert len(screen.screen_data(["harbour el puerto", "harbour", "low high tide"])) == 1
    assert len(screen.screen_episodes([Episode(key="1", task="harbour", answer="El puerto.")])) == 1
    assert screen.screen_text("The harbour is low.\nlow, high = 1, 9") == []


def test_an_instruction_that_questions_share_is_no_leak():
    screen = screen_of(*(f"Who built pier {name}?\n\nGive your answer in one line." for name in "ABC"))
    assert screen.screen_text("Give your answer in one line.") == []
    assert len(screen.screen_text("Who built pier B?")) == 1


@pytest.mark.parametrize("call", [Call(name="ask", arguments={"text": SHORT}), Call(name="faq", output=[{"q": SHORT}])])
def test_a_demonstrations_calls_and_outputs_are_screened(call):
    assert len(SCREEN.screen_episodes([Episode(key="1", task="Hello", turns=[Turn(calls=[call])])])) == 1
    assert SCREEN.screen_episodes([Episode(key="1", task="Hello")]) == []


@pytest.mark.parametrize("wording", ["What is in", "Between 10:00 and 11:30 on 2024-05-06, what is in"])
def test_a_short_task_that_two_modules_draw_by_chance_is_no_leak_and_gives_nothing_away(monkeypatch, wording):
    monkeypatch.setattr("golden.leaks.TASKS_SCREENED", 24)
    source = LOCKERS.replace("What is in", wording)
    other = source.replace("random.Random(seed)", "random.Random(seed + 1)")
    benchmark = module.ModuleBenchmark("diary", source, 0, module.draw(source, 16, 0))
    assert screen_of(*(item.question for item in benchmark.items)).screen(other)  # they do share tasks
    screen = LeakScreen([benchmark])
    assert screen.screen(other) == [] != screen.screen(source)
    assert len(screen.screen(f"{other}\nEXAMPLE = {benchmark.items[0].question!r}")) == 1

    own, _ = play(benchmark, benchmark.items[0], benchmark.references()["oracle"])
    assert seen_in_training(benchmark, [own]) == {"1"}
    own.calls[0].output = {"holds": "another thing"}
    assert seen_in_training(benchmark, [own]) == set()
