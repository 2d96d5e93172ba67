"""What holds for any project and any edit."""

import json
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from blocks import operations as ops
from blocks.checks import problems
from blocks.kinds import KINDS, ROOT
from blocks.project import Block, Project, dumps, loads, new_id
from blocks.spec import paragraphs, render
from blocks.support.errors import TeachbackError
from blocks.templates import template

FEWER = settings(max_examples=25)  # whole projects are slow to draw
POSITIONS = st.none() | st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 2)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.sampled_from([*KINDS, "\ud83d"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from([*Block.model_fields, "text"]), inner),
    max_leaves=4,
)


@st.composite
def children(draw, parent, depth=0):
    made = []
    for kind, slot in KINDS[parent].accepts.items():
        for _ in range(draw(st.integers(depth == 0, slot.most or 2)) if depth < 3 else 0):
            values = {field.name: draw(st.text(max_size=8)) for field in KINDS[kind].fields}
            position = None if depth else draw(POSITIONS)
            inner = draw(children(kind, depth + 1))
            made.append(Block(kind=kind, id=new_id(), values=values, children=inner, position=position))
    return made


PROJECTS = st.builds(Project, name=st.text(min_size=1, max_size=8), blocks=children(ROOT))


def any_block(data, project):
    blocks = list(project.root.walk())[1:]
    return blocks[data.draw(st.integers(0, len(blocks) - 1))]


def place_of(project, block):
    parent = ops.parent_of(project, block.id)
    return parent.id, parent.children.index(block)


@FEWER
@given(PROJECTS)
def test_any_project_saves_loads_and_speaks(project):
    assert loads(dumps(project)) == project
    ids = {block.id for block in project.root.walk()}
    assert sorted(s.block_id for paragraph in paragraphs(project) for s in paragraph) == sorted(ids - {ROOT})
    assert {problem.block_id for problem in problems(project)} <= ids


@FEWER
@given(PROJECTS, st.data())
def test_a_removed_block_takes_only_its_own_and_can_be_put_back(project, data):
    block = any_block(data, project)
    without = ops.remove(project, block.id)
    assert {b.id for b in project.root.walk()} - {b.id for b in without.root.walk()} == {b.id for b in block.walk()}
    assert ops.insert(without, block, *place_of(project, block)) == project


@FEWER
@given(PROJECTS, st.data())
def test_a_move_lands_where_it_was_sent_and_can_be_undone(project, data):
    block = any_block(data, project)
    inside = {inner.id for inner in block.walk()}
    for parent in ops.remove(project, block.id).root.walk():
        slot = KINDS[parent.kind].accepts.get(block.kind)
        if slot and len(parent.all(block.kind)) != slot.most:
            index = data.draw(st.integers(0, len(parent.children)))
            moved = ops.move(project, block.id, parent.id, index)
            assert place_of(moved, block) == (parent.id, index)
            assert ops.move(moved, block.id, *place_of(project, block)) == project
    for parent_id in inside:
        with suppress(TeachbackError):
            ops.move(project, block.id, parent_id)
            raise AssertionError("It went inside itself.")


@FEWER
@given(st.data())
def test_any_edits_leave_a_project_that_saves_and_loads(data):
    project = template("calculator")
    for _ in range(8):
        blocks = st.sampled_from(list(project.root.walk()))
        one, other = data.draw(blocks), data.draw(blocks)
        operation, *arguments = data.draw(
            st.tuples(st.just(ops.insert), st.sampled_from(list(KINDS)).map(ops.new_block), st.just(one.id))
            | st.tuples(st.just(ops.move), st.just(one.id), st.just(other.id), st.integers(0, 3))
            | st.tuples(st.just(ops.remove), st.just(one.id))
            | st.tuples(st.just(ops.edit), st.just(one.id), st.just("text"), st.text() | st.just("\ud83d"))
            | st.tuples(st.just(ops.place), st.just(one.id), st.tuples(st.floats(), st.floats()))
        )
        before, changed = dumps(project), project
        with suppress(TeachbackError):
            changed = operation(project, *arguments)
        assert dumps(project) == before
        assert loads(dumps(changed)) == (project := changed)


@given(st.data(), JSON)
def test_a_file_with_any_one_value_changed_is_usable_or_is_refused(data, value):
    saved = holder = json.loads(dumps(template("calculator")))
    while True:
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
        if not (holder[key] and isinstance(holder[key], dict | list)) or not data.draw(st.integers(0, 5)):
            break
        holder = holder[key]
    holder[key] = value
    try:
        project = loads(json.dumps(saved), "mine.json")
    except TeachbackError as error:
        assert str(error).startswith("mine.json") and str(error).removeprefix("mine.json:").strip()
    else:
        assert render(loads(dumps(project))) == render(project)
