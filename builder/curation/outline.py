"""The JSON half of a drafting reply: a project in outline, and the rules with their passages."""

import re
from typing import Any

from pydantic import BaseModel, Field

from blocks.checks import require_complete
from blocks.operations import new_block
from blocks.project import Project
from blocks.support.errors import TeachbackError
from blocks.support.files import parse_json, validate
from builder.authoring.replies import as_written
from students.rendering.formats import split_thinking

_FENCED = re.compile(r"^[ \t]*```(?:json)?[ \t]*\n\s*(\{(?:(?!^[ \t]*```).)*?\})\s*^[ \t]*```", re.M | re.S | re.I)


class _Tool(BaseModel):
    name: str
    goal: str
    inputs: dict[str, str] = {}
    output: str


class _Task(BaseModel):
    name: str
    question: str
    good: list[str] = Field(min_length=1)
    bad: list[str] = []


class Claim(BaseModel):
    rule: str = Field(min_length=1)
    passage: str
    tools: tuple[str, ...] = ()


class Outline(BaseModel):
    name: str = Field(min_length=1, max_length=200)
    overview: str
    setup: list[str] = []
    tools: list[_Tool] = []
    tasks: list[_Task] = Field(min_length=1)
    rules: list[Claim] = Field(min_length=1)
    departures: tuple[str, ...] = ()

    def project(self) -> Project:
        notes = [_prose("overview", self.overview), *(_prose("setup", note) for note in self.setup)]
        blocks = [_block("environment", notes, name=self.name)]
        for tool in self.tools:
            inputs = [_block("input", [], name=name, text=text) for name, text in tool.inputs.items()]
            parts = [_prose("goal", tool.goal), *inputs, _prose("output", tool.output)]
            blocks.append(_block("tool", parts, name=tool.name))
        for task in self.tasks:
            scoring = [*(_prose("good", text) for text in task.good), *(_prose("bad", text) for text in task.bad)]
            blocks.append(
                _block("task", [_prose("question", task.question), _block("scoring", scoring)], name=task.name)
            )
        project = validate(Project, {"name": self.name, "blocks": [*blocks, new_block("train")]}, "The project")
        require_complete(project)
        return project


def read_outline(reply: str) -> Outline:
    if not (found := _FENCED.findall(split_thinking(as_written(reply))[1])):
        raise TeachbackError("The reply holds no JSON code block with the project and its rules.")
    return validate(Outline, parse_json(found[-1], "The JSON block"), "The JSON block")


def _block(kind: str, children: list[dict[str, Any]], **values: str) -> dict[str, Any]:
    return {"kind": kind, "values": values, "children": children}


def _prose(kind: str, text: str) -> dict[str, Any]:
    return _block(kind, [], text=text)
