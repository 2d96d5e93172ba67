"""Which benchmark a project gets when nobody names one."""

import pytest

from blocks.operations import edit
from blocks.templates import TEMPLATES, template
from builder.authoring.recordings import recorded_module
from builder.engine.benchmarks import catalog, own_benchmark
from builder.engine.settings import Golden
from golden.catalog.decisions import Decision
from golden.catalog.origins import MODULE, RECORD, Origin
from tests.support.modules import LOCKERS, lockers_project

OWN = {
    "order-desk": "supply-chain",
    "word-game": "secret-word",
    "calculator": "word-problems",
    "ticket-triage": "help-desk",
    "parcel-dispatch": "deliveries",
    "text-to-sql": "sql-questions",
    "returns": "returns-desk",
    "polite-returns": "returns-desk",
}


def install(name, source=LOCKERS, kind="module"):
    return catalog().put(name, Origin(kind=kind, size=8), {MODULE: source})


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_template_finds_its_own_under_any_name_and_verifies_no_other(name, home):
    assert own_benchmark(template(name).model_copy(update={"name": "Mine"})) == Golden(name=OWN[name])
    assert {path.stem for path in home.glob("golden/.verdicts/*")} == {OWN[name]}


@pytest.mark.parametrize("kind", ["tool", "input"])
def test_a_project_with_another_tool_or_input_has_none(kind):
    project = template("calculator")
    block = next(block for block in project.root.walk() if block.kind == kind)
    assert own_benchmark(edit(project, block.id, "name", "other")) is None


def test_a_built_in_benchmark_comes_before_the_users():
    install("a-sum", recorded_module("calculator-a"))
    assert own_benchmark(template("calculator")).name == "word-problems"


def test_a_file_of_questions_is_not_the_own_of_a_project_without_tools(tmp_path):
    (tmp_path / "quiz.csv").write_text("question,answer\nWhat is 2 + 2?,4\nWhat is 3 + 4?,7\n")
    catalog().add("quiz", tmp_path / "quiz.csv")
    project = lockers_project()
    bare = project.model_copy(update={"blocks": tuple(block for block in project.blocks if block.kind != "tool")})
    assert [own_benchmark(project), own_benchmark(bare)] == [None, None]


def test_broken_and_unapproved_benchmarks_are_passed_over():
    for name, file in (("a-module", MODULE), ("a-record", RECORD)):
        install(name)
        (catalog().folder(name) / file).write_text("def (")
    draft = install("draft", kind="paper")
    install("mine")
    assert own_benchmark(lockers_project()).name == "mine"
    catalog().record("draft", Decision(action="approve", basis=draft.version, reviewer="Ada"))
    assert own_benchmark(lockers_project()).name == "draft"
