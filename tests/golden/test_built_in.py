"""One contract over the built-in benchmarks, and then what each must refuse to pay for."""

import pytest

from blocks import spec
from blocks.settings import tool_inputs
from blocks.templates import TEMPLATES, template
from builder.engine.benchmarks import own_benchmark
from golden.benchmark import verified
from golden.builtin.drawn.calculator import word_problems
from golden.builtin.drawn.tickets import help_desk
from golden.builtin.drawn.word_game import WORDS, marks, secret_word
from golden.catalog.origins import GENERATED
from golden.catalog.registry import Catalog
from golden.catalog.verification import play
from golden.leaks import LeakScreen
from students.policies.scripted import Scripted, recite
from students.types import Call


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    return Catalog(tmp_path_factory.mktemp("golden"))


def call(name, **arguments):
    return Call(name=name, arguments=arguments)


def score(benchmark, item, calls, answer=""):
    episode, earned = play(benchmark, item, Scripted(lambda _: recite(calls, answer)))
    assert not episode.failure and earned == all(fact.found for fact in benchmark.mark(item, episode).facts)
    return earned


def reference(benchmark, item):
    return play(benchmark, item, benchmark.references()["oracle"])[0]


@pytest.mark.parametrize("project", TEMPLATES)
def test_each_template_has_a_verified_benchmark_with_its_tools(catalog, project):
    benchmark = catalog.open(own_benchmark(template(project)).name)
    assert len(verified(benchmark)) == len(benchmark.items) >= 300
    tools = benchmark.open(benchmark.items[0]).tools
    assert {tool.name: [p.name for p in tool.parameters] for tool in tools} == tool_inputs(template(project))


def test_no_templates_spec_trips_the_leak_screen():
    screen = LeakScreen(make(0) for make in GENERATED.values())
    assert [finding for name in TEMPLATES for finding in screen.screen_text(spec.render(template(name)))] == []
    assert all(screen.screen_text(make(0).items[7].question) for make in GENERATED.values())


def test_the_public_draws_never_change_unnoticed():
    versions = [
        "74e2be62a93b",
        "226dbcd0fb7a",
        "a69f32eb4676",
        "d5389717a0cb",
        "f1831b3e4bd1",
        "c812b6410aab",
        "262d72cb0e1a",
    ]
    assert [make(0).version for make in GENERATED.values()] == versions


@pytest.mark.parametrize("name", GENERATED)
def test_a_private_draw_shares_almost_nothing(name):
    public, private = GENERATED[name](0), GENERATED[name](1)
    assert private.version != public.version
    assert len({item.question for item in public.items} & {item.question for item in private.items}) < 3


def test_a_redraw_lasts_until_the_public_seed_is_restored(tmp_path):
    private = Catalog(tmp_path).redraw("help-desk")
    assert Catalog(tmp_path).open("help-desk").version == private.version != help_desk().version
    assert Catalog(tmp_path).redraw("help-desk", 0).version == help_desk().version


def test_a_sum_must_come_from_the_calculator_and_stand_alone():
    benchmark = word_problems()
    item = benchmark.items[0]
    good = reference(benchmark, item)
    assert score(benchmark, item, good.calls, f"It is {int(good.answer):,}.") == 1
    assert score(benchmark, item, [], good.answer) == 0
    assert score(benchmark, item, [call("calculate", expression=good.answer)], good.answer) == 0
    assert score(benchmark, item, good.calls, f"{good.answer} or {int(good.answer) + 1}") == 0
    assert all(reference(benchmark, each).answer.isdigit() for each in benchmark.items)


@pytest.mark.parametrize("expression", ["9**9**9", "1/0", "open('x')", "(" * 199, "1+" * 500 + "1", "", "7//2", "007"])
def test_the_calculator_refuses_what_is_not_a_sum(expression):
    assert list(word_problems().open(word_problems().items[0]).call("calculate", {"expression": expression})) == [
        "error"
    ]


def test_marks():
    assert marks("crane", "acorn") == "YYYYX" and marks("plate", "slate") == "XGGGG"
    assert all(len(word) == len(set(word)) == 5 for word in WORDS) and len(set(WORDS)) == len(WORDS)


def test_a_secret_must_be_confirmed_by_sound_guesses():
    benchmark = secret_word()
    item = next(item for item in benchmark.items if len(reference(benchmark, item).calls) == 3)
    good = reference(benchmark, item)
    listing, wrong, right = good.calls
    assert score(benchmark, item, good.calls, f"The word is {good.answer.upper()}.") == 1
    assert score(benchmark, item, [listing, wrong], good.answer) == 0
    assert score(benchmark, item, [wrong, wrong, right], good.answer) == 0
    assert score(benchmark, item, good.calls, " ".join(listing.output["words"])) == 0
    game = benchmark.open(item)
    assert [list(game.call("guess", wrong.arguments))[0] for _ in range(5)] == ["marks"] * 4 + ["error"]


def test_a_ticket_is_judged_by_the_state_that_is_left():
    benchmark = help_desk()
    item = benchmark.items[0]
    read, look_up, file = reference(benchmark, item).calls
    other = next(id for id in benchmark.open(item).tickets if id != file.arguments["ticket_id"])
    queue = "bug" if file.arguments["queue"] != "bug" else "access"
    misfile, stray = (
        call("file_ticket", **file.arguments | change) for change in ({"queue": queue}, {"ticket_id": other})
    )
    assert score(benchmark, item, [read, look_up, file]) == 1
    for calls in ([file, read, look_up], [read, look_up, misfile, file], [read, look_up, file, stray], [read, file]):
        assert score(benchmark, item, calls) == 0
    assert benchmark.open(item).filings == []
