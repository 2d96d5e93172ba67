"""A project as a reader builds it up, with a record of all that could not be carried over."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from blocks.checks import name_fault
from blocks.operations import new_block
from blocks.project import MAX_BLOCKS, MAX_NAME, MAX_TEXT, Block, Project
from blocks.support.errors import TeachbackError
from blocks.support.files import validate

MANY_TOOLS = 20


class Imported(NamedTuple):
    project: Project
    notices: tuple[str, ...]  # what was left out, changed or filled in, in sentences


class Outline:
    """Collects blocks. Whatever a finished project needs and the source lacks gets a general text, and a notice."""

    def __init__(self, name: str, overview: str = "") -> None:
        self.name, self.overview = name, overview
        self.setup: list[str] = []
        self.tools: dict[str, Block] = {}  # by the name that the source gives each
        self.schemas_read = 0
        self._tasks: list[Block] = []
        self._notes: dict[str, dict[str, None]] = {}
        self._blocks = 0

    def note(self, what: str, where: str = "") -> None:
        """Record a notice. Those with the same `what` become one sentence, which lists each `where`."""
        self._notes.setdefault(what, {})[where] = None

    def add_tool(self, name: str, goal: str, inputs: Sequence[Mapping[str, str]], output: str) -> None:
        """Add a Tool block. Each of `inputs` has the values of one Input block."""
        own = self._identifier(name, "tool", [tool.value("name") for tool in self.tools.values()], name)
        if not goal:
            self.note("These tools have no description, so their Goal only repeats the name", own)
        if not output:
            self.note("Nothing says what these tools return, so authors will choose unless you edit the Output", own)
        blocks: list[Block] = []
        for values in inputs:
            taken = [block.value("name") for block in blocks]
            renamed = self._identifier(values["name"], "input", taken, f"{name}.{values['name']}")
            blocks.append(self._block("input", (), **{**values, "name": renamed}))
        goal_block = self._block("goal", text=goal or f"Does what its name says: {_spaced(own)}")
        output_block = self._block("output", text=output or "its result as JSON, or an error that says what was wrong")
        self.tools[own if name in self.tools else name] = self._block(
            "tool", [goal_block, *blocks, output_block], name=own
        )

    def add_task(self, name: str, question: str, good: str, requests: Sequence[str] = ()) -> None:
        children = [self._block("question", text=question)]
        if requests:
            children.append(self._block("attachment", name="Requests from the logs", text="\n\n".join(requests)))
        answers = [self._block("good", text=good)]
        if self.tools:
            answers.append(self._block("bad", text="passes a wrong argument, or does something that was not asked"))
        self._tasks.append(self._block("task", [*children, self._block("scoring", answers)], name=name))

    def finish(self) -> Imported:
        if not self.tools and not self._tasks:
            raise TeachbackError(" ".join(["It has no tool that can be read.", *self._notices()]))
        if not self._tasks:
            self.note("The project has one general Task. Replace it with the jobs that your users ask for")
            self.add_task(
                "Carry out a request",
                "A user asks for something that takes one or more of the tools.",
                "makes the calls that the request needs, with the right arguments, and reports the result",
            )
        if len(self.tools) > MANY_TOOLS:
            self.note(f"A student reads all {len(self.tools)} tools in every episode. Delete those that no task needs")
        name = _encodable(self.name).strip()[:MAX_NAME] or "Untitled"
        overview = self._block("overview", text=self.overview or "An assistant carries out its users' requests.")
        notes = [self._block("setup", text=text) for text in self.setup]
        world = self._block("environment", [overview, *notes], name=name)
        blocks = [world, *self.tools.values(), *self._tasks, new_block("train")]
        return Imported(validate(Project, {"name": name, "blocks": blocks}, "The project"), self._notices())

    def _notices(self) -> tuple[str, ...]:
        sentences = (
            f"{what}: {', '.join(places)}." if any(places) else f"{what}." for what, places in self._notes.items()
        )
        return tuple(map(_encodable, sentences))

    def _block(self, kind: str, children: Sequence[Block] = (), /, **values: str) -> Block:
        self._blocks += 1
        if self._blocks > MAX_BLOCKS:
            raise TeachbackError(f"It makes more than the {MAX_BLOCKS:,} blocks that a project holds. Import a part.")
        for text in values.values():
            if len(text) > MAX_TEXT:
                self.note(f"These texts were cut at {MAX_TEXT:,} characters", f"“{text[:40]}…”")
        kept = {field: _encodable(text[:MAX_TEXT]) for field, text in values.items() if text}
        return Block(kind=kind, values=kept, children=tuple(children))

    def _identifier(self, name: str, kind: str, taken: Collection[str], place: str) -> str:
        """Return the nearest name that is free, and that Python takes for a method or a parameter."""
        letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
        base = re.sub(r"\W+", "_", letters).strip("_")[:54] if name_fault(name, kind) else name
        base = base if base[:1].isalpha() else f"{kind}_{base}".rstrip("_")
        base += "_" * bool(name_fault(base, kind))
        own, number = base, 1
        while own in taken:
            own = f"{base[:58]}_{(number := number + 1)}"
        if own != name:
            self.note("These were renamed, since a name must be unique and valid in Python", f"{place} to {own}")
        return own


def _spaced(name: str) -> str:
    return re.sub(r"_+|(?<=[a-z])(?=[A-Z])", " ", name).strip().lower()


def _encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which no project can hold."""
    return text.encode(errors="replace").decode()
