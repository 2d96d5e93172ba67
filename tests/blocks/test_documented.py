"""docs/projects.md says what the registry does."""

import re
from pathlib import Path

from blocks.checks import problems
from blocks.kinds import ANY, INPUT_TYPES, KINDS, ONE, OPTIONAL, ROOT, SOME
from blocks.methods import WORDINGS
from blocks.project import loads
from blocks.templates import TEMPLATES

PAGE = (Path(__file__).parents[2] / "docs" / "projects.md").read_text(encoding="utf-8")
HOW_MANY = {ONE: "one", OPTIONAL: "at most one", SOME: "one or more", ANY: "any"}


def rows(heading):
    section = PAGE.split(f"# {heading}\n")[1].split("\n#")[0]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in section.splitlines() if line[:1] == "|"][2:]


def names(text):
    return re.findall(r"`(.+?)`", text)


def test_the_table_of_blocks_matches_the_registry():
    assert [row[:4] for row in rows("Blocks")] == [
        [
            kind.label,
            f"`{kind.name}`",
            ", ".join(f"`{field.name}`" for field in kind.fields),
            ", ".join(f"{HOW_MANY[slot]} `{child}`" for child, slot in kind.accepts.items()),
        ]
        for kind in KINDS.values()
        if kind.name != ROOT
    ]


def test_every_method_type_and_template_is_listed():
    assert [names(row[4]) for row in rows("Blocks") if row[0] == "Method"] == [list(WORDINGS)]
    assert [names(row[1]) for row in rows("Inputs") if row[0] == "`type`"] == [list(filter(None, INPUT_TYPES))]
    assert names(PAGE.split("The templates are")[1].split(".")[0]) == list(TEMPLATES)


def test_the_example_opens_and_its_input_is_sound():
    project = loads(PAGE.split("```json\n")[1].split("```")[0])
    assert project.blocks[0].all("input")[0].id not in {problem.block_id for problem in problems(project)}
