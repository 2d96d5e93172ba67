import pytest

from blocks import operations as ops
from blocks.kinds import KINDS, ROOT
from blocks.project import Block, Project
from blocks.settings import train_settings, with_train
from blocks.spec import paragraphs, render
from blocks.templates import TEMPLATES, template


@pytest.mark.parametrize("name", TEMPLATES)
def test_every_block_speaks_once_and_in_prose(name):
    project = template(name)
    said = [sentence for paragraph in paragraphs(project) for sentence in paragraph]
    assert sorted(sentence.block_id for sentence in said) == sorted(b.id for b in project.root.walk() if b.kind != ROOT)
    for block in project.root.walk():
        assert block.value("text")[1:] in render(project)
    assert not set("{}[]`") & set(render(project))


def test_the_templates_between_them_use_every_kind_but_the_budget():
    assert {block.kind for name in TEMPLATES for block in template(name).root.walk()} == set(KINDS) - {"budget"}


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_template_leaves_its_method_and_budget_to_be_measured_until_a_budget_is_set(name):
    train, fixed = train_settings(template(name)), with_train(template(name), budget=5000)
    assert (train.method, train.budget) == ("auto", None)
    assert "measured as the run starts, and is about 80 episodes' worth" in render(template(name))
    assert "It trains on 5,000 tokens" in render(fixed) and "measured as the run" not in render(fixed)
    assert train_settings(with_train(fixed, budget=7)).budget == 7


def test_layout_does_not_change_the_text():
    project = template("calculator")
    train = project.blocks[-1].id
    moved = ops.collapse(ops.place(ops.move(project, train, ROOT, 0), train, (5, 5)), train, True)
    assert render(moved) == render(project)


def test_sub_tasks_are_numbered_under_their_parent():
    assert "\n\nSub-task 1.1: Chain two steps. Some problems" in render(template("calculator"))


@pytest.mark.parametrize(
    ("typed", "reads"),
    [
        ("English only", "English only."),
        ("I said so", "I said so."),
        ("True", "True."),
        ("JSON only!", "JSON only!"),
        ("「調べる。」", "「調べる。」"),
        ("says:", "says:"),
        ("{{ 7 * 7 }} <b>", "{{ 7 * 7 }} <b>."),
    ],
)
def test_users_text_joins_the_sentence_and_stays_text(typed, reads):
    task = ops.new_block("task")
    good = task.all("scoring")[0].children[0]
    assert render(ops.edit(Project(blocks=(task,)), good.id, "text", typed)).endswith(f"A good answer {reads}\n")


def test_answers_keep_the_canvas_order_and_attached_text_its_indentation():
    answers = [Block(kind=kind, values={"text": str(n)}) for n, kind in enumerate(("bad", "good", "bad", "good"))]
    attached = Block(kind="attachment", values={"name": "Table", "text": "\n    a\n    b\n"})
    spec = render(Project(blocks=[Block(kind="task", children=[attached, Block(kind="scoring", children=answers)])]))
    assert "A bad answer 0. A good answer 1. Another bad answer 2. A good answer also 3." in spec
    assert spec.endswith("“Table”:\n    a\n    b\n")
