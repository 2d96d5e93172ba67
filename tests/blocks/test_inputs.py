import pytest
from hypothesis import given
from hypothesis import strategies as st

from blocks.checks import problems
from blocks.inputs import input_type, write_choices
from blocks.operations import insert
from blocks.project import Block
from blocks.requirements import demands
from blocks.spec import render
from blocks.templates import template
from builder.authoring.prompts import author_prompt
from students.types import Limits


def with_input(**values):
    project = template("calculator")
    return insert(project, Block(kind="input", values={"name": "x", **values}), project.root.all("tool")[0].id, 1)


@pytest.mark.parametrize(
    ("values", "said", "parameters", "schema"),
    [
        ({"type": "integer"}, "x (whole number).", "x: int, expression: ...", {"type": "integer"}),
        (
            {"choices": 'am, "a, b"\npm,', "text": "when"},
            'x (text, one of "am", "a, b", "pm"), when.',
            "x: Literal['am', 'a, b', 'pm'], expression: ...",
            {"type": "string", "enum": ["am", "a, b", "pm"]},
        ),
        (
            {"type": "integer[]", "choices": "1, 2", "optional": "yes"},
            "x (list of whole numbers, each one of 1, 2; optional).",
            "expression: ..., x: list[Literal[1, 2]] | None = None",
            {"type": "array", "items": {"type": "integer", "enum": [1, 2]}},
        ),
    ],
)
def test_a_type_reaches_the_spec_the_prompt_and_inspection(values, said, parameters, schema):
    project = with_input(**values)
    assert f"It takes {said} It also takes expression, " in render(project)
    assert f"`calculate(self, {parameters})`" in author_prompt("", Limits(), demands(project))
    assert demands(project).inputs["calculate"]["x"].schema() == schema


def test_a_project_with_no_types_promises_none():
    project = with_input(text="a value", type="", choices="", optional="")
    assert "It takes x, a value." in render(project)
    assert "Typed inputs" not in author_prompt("", Limits(), demands(project))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"type": "integer", "choices": "1, 2.5"}, "“2.5” does not fit the type, whole number"),
        ({"type": "number", "choices": "1e999"}, "does not fit"),
        ({"type": "object", "choices": "a"}, "can have choices"),
        ({"choices": r'"C:\dir"'}, "as in JSON"),
        ({"type": "int"}, "choose one of string, integer"),
        ({"type": "string", "optional": "no"}, "optional is “yes”, or is left out"),
        ({"optional": "yes"}, "write something here"),
    ],
)
def test_a_type_that_cannot_be_met_is_a_problem(values, message):
    [problem] = problems(project := with_input(**values))
    assert message in problem.message and "It takes x" in render(project)


@given(st.lists(st.text(st.sampled_from('a ,"\\\n\té1')), min_size=1, unique=True))
def test_any_choices_are_read_as_they_were_written(choices):
    assert input_type(Block(kind="input", values={"choices": write_choices(choices)})).choices == tuple(choices)
