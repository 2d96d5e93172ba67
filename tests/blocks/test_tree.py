import json

import pytest

from blocks import operations as ops
from blocks.checks import problems
from blocks.project import MAX_BLOCKS, MAX_TASK_DEPTH, MAX_TEXT, Project, dumps, loads
from blocks.settings import train_settings, with_train
from blocks.support.errors import TeachbackError
from blocks.templates import TEMPLATES, open_project, template


def first(project, kind):
    return next(block for block in project.root.walk() if block.kind == kind)


@pytest.mark.parametrize("name", TEMPLATES)
def test_templates_are_complete(name):
    assert problems(template(name)) == []


def test_a_new_block_brings_its_required_children():
    assert [block.kind for block in ops.new_block("task").walk()] == ["task", "question", "scoring", "good"]


def test_a_block_in_the_wrong_place_is_refused_with_where_it_goes():
    project = template("calculator")
    with pytest.raises(TeachbackError, match="Goal does not fit in Train. It goes in Tool"):
        ops.move(project, first(project, "goal").id, first(project, "train").id)
    with pytest.raises(TeachbackError, match="only 1 Environment"):
        ops.insert(project, ops.new_block("environment"))


def test_a_task_cannot_go_inside_itself():
    project = template("calculator")
    task = first(project, "task")
    with pytest.raises(TeachbackError, match="inside itself"):
        ops.move(project, task.id, task.all("task")[0].id)


def test_tasks_nest_up_to_the_limit():
    project, parent = Project(), "project"
    for _ in range(MAX_TASK_DEPTH):
        project, parent = ops.insert(project, task := ops.new_block("task"), parent), task.id
    with pytest.raises(TeachbackError, match=f"at most {MAX_TASK_DEPTH} levels"):
        ops.insert(project, ops.new_block("task"), parent)


def test_size_limits():
    with pytest.raises(TeachbackError, match="at most 5,000 blocks"):
        loads(json.dumps({"blocks": [{"kind": "tool"}] * (MAX_BLOCKS + 1)}))
    project = template("calculator")
    with pytest.raises(TeachbackError, match="limit of 50,000"):
        ops.edit(project, first(project, "goal").id, "text", "x" * (MAX_TEXT + 1))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": 2}', "newer Teachback"),
        ('{"blokcs": []}', "Did you mean 'blocks'"),
        ('{"blocks": [{"kind": "tol"}]}', "Did you mean 'tool'"),
        ('{"blocks": [{"kind": "tool", "values": {"nmae": ""}}]}', "Did you mean 'name'"),
        ('{"blocks": [{"kind": "tool", "id": "a"}, {"kind": "tool", "id": "a"}]}', "Two blocks have the id"),
        ('{\n"name": }', "line 2"),
        ('{"blocks": [' + '{"kind": "task", "children": [' * 300 + "]}" * 301, "at most 12 levels"),
        ('{"blocks": [' + "{}," * MAX_BLOCKS + "{}]}", "at most 5,000 blocks"),  # before any block is looked at
        ('{"blocks": [{"kind": "tool", "values": {"name": "\\ud83d"}}]}', "not valid Unicode"),
        ('{"format": ' + "9" * 5000 + "}", "too many digits"),
        ("```json\n{}\n```", "line 1: .* at '`'"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:24],
)
def test_bad_files_name_the_cause(text, message):
    with pytest.raises(TeachbackError, match=message):
        loads(text)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    path = tmp_path / "project.json"
    path.write_bytes(b"\xef\xbb\xbf" + dumps(template("ticket-triage")).replace("\n", "\r\n").encode())
    assert open_project(str(path)) == template("ticket-triage")


@pytest.mark.parametrize(
    ("kind", "field", "value", "message"),
    [
        ("tool", "name", "look up", "letters, digits and underscores"),
        ("tool", "name", "grade", "reserved"),
        ("input", "name", "class", "reserved"),
        ("goal", "text", "  ", "Goal in Tool “calculate”"),
        ("budget", "tokens", "lots", "whole number"),
        ("budget", "tokens", "0", "whole number"),
        ("method", "method", "ppo", "choose one of"),
    ],
)
def test_a_problem_names_the_block_at_fault(kind, field, value, message):
    block = first(project := with_train(template("calculator"), budget=100), kind)
    [problem] = problems(ops.edit(project, block.id, field, value))
    assert problem.block_id == block.id
    assert message in problem.message


def test_missing_children_and_repeated_names_are_problems():
    tool = first(project := template("calculator"), "tool")
    assert [p.block_id for p in problems(ops.remove(project, tool.all("output")[0].id))] == [tool.id]
    twin = ops.new_block("tool")
    doubled = ops.edit(ops.insert(project, twin), twin.id, "name", tool.value("name"))
    assert [p.block_id for p in problems(doubled) if p.block_id in (tool.id, twin.id)] == [twin.id]


def test_the_train_block_gives_the_settings():
    project = with_train(template("calculator"), student="org/model", budget="12,000", method=None)
    assert train_settings(project).model_dump() == {"student": "org/model", "method": "auto", "budget": 12_000}
