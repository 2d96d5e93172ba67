"""What a project asks of its authors' modules, in the form that prompts and inspection need."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from blocks.checks import require_complete
from blocks.data import pack
from blocks.inputs import InputType, input_type
from blocks.operations import insert, remove
from blocks.project import Block, Project
from blocks.settings import tool_inputs, train_settings

# Words by which a Good answer asks for calls, and by which a Bad one forbids doing without them.
_LOOKING = (
    r"look(s|ed|ing)? (\w+ ){0,4}up|look-?ups?|retriev\w+|fetch\w*|consult\w*|confirm\w*|check\w*|read(s|ing)?|"
    r"ask(s|ing)?|call(s|ing)?|search\w*|open(s|ing)?|tools?"
)
_SKIPPING = (
    r"guess\w*|unaided|unchecked|blind\w*|from memory|(no|any) (calls?|look-?ups?|tools?)|"
    rf"(without|never|not|skips?) (\w+ ){{0,2}}(look\w*|us(e|es|ing)|{_LOOKING})"
)
_EXCUSED = r"\b(without|whether or not|with or without|even if|need not|no need|may|optional\w*)\b"


class Example(NamedTuple):
    """One Good or Bad answer of the spec."""

    name: str  # of its probe: "good 1", "bad 2"
    text: str
    good: bool


@dataclass(frozen=True)
class SpecRequirements:
    lookups: str | None = None  # the spec's sentence that requires calls before an answer, if one does
    examples: tuple[Example, ...] = ()
    data: tuple[str, ...] = field(default=(), repr=False)  # each Data block's packed file
    user: str = ""  # the User block's description
    rubrics: Mapping[str, str] = field(default_factory=dict)  # each one's text, by name
    tasks: tuple[str, ...] = ()  # the names of the Task blocks
    free_wording: bool = False
    imitated: bool = True  # the training may need demonstrations
    # The inputs of each tool, by name. A tool is listed only if one of its Input blocks states something.
    inputs: Mapping[str, Mapping[str, InputType]] = field(default_factory=dict)

    @property
    def signatures(self) -> list[str]:
        """The Python signature of each tool in `inputs`, with `...` for a type that the author chooses."""

        def parameters(inputs: Mapping[str, InputType]) -> str:
            ordered = sorted(inputs, key=lambda name: inputs[name].optional)
            return ", ".join(inputs[name].parameter(name) for name in ordered)

        return [f"{tool}(self, {parameters(inputs)})" for tool, inputs in self.inputs.items()]


def demands(project: Project) -> SpecRequirements:
    require_complete(project)

    def every(kind: str) -> list[Block]:
        return [block for block in project.root.walk() if block.kind == kind]

    examples = tuple(
        Example(f"{kind} {number}", block.value("text"), kind == "good")
        for kind in ("good", "bad")
        for number, block in enumerate(every(kind), 1)
    )
    typed = {tool.value("name"): {i.value("name"): input_type(i) for i in tool.all("input")} for tool in every("tool")}
    return SpecRequirements(
        inputs={tool: inputs for tool, inputs in typed.items() if any(one.stated for one in inputs.values())},
        lookups=_lookups(examples, list(tool_inputs(project))),
        examples=examples,
        data=tuple(block.value("file") for block in every("data")),
        user=" ".join(block.value("text") for block in every("user")),
        rubrics={block.value("name"): block.value("text") for block in every("rubric")},
        tasks=tuple(block.value("name") for block in every("task")),
        free_wording=bool(every("wording")),
        imitated=train_settings(project).method != "grpo",
    )


def with_data(project: Project, files: Sequence[Path]) -> Project:
    """The project with a Data block for each file, in place of its own. With no files, it is as it was."""
    for block in [block for block in project.root.walk() if block.kind == "data" and files]:
        project = remove(project, block.id)
    for number, path in enumerate(files, 1):
        require_complete(project)
        attached = Block(kind="data", id=f"attached-data-{number}", values={"name": path.stem, "file": pack(path)})
        project = insert(project, attached, project.root.all("environment")[0].id)
    return project


def _lookups(examples: Sequence[Example], tools: Sequence[str]) -> str | None:
    asking = "|".join([_LOOKING, *map(re.escape, tools)])
    for _, text, good in examples:
        wanted = re.split(_EXCUSED, text, flags=re.I)[0] if good else text
        if re.search(rf"\b({asking if good else _SKIPPING})\b", wanted, re.I):
            return f"A {'good' if good else 'bad'} answer {text}"
    return None
