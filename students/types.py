"""The nouns of learning. A policy plays an environment, turn by turn, and leaves an episode."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol, get_args

from pydantic import BaseModel, Field

from blocks.support.files import Strict

INSTRUCTION = "Use the tools to find what the task needs, then answer."

ValueType = Literal["string", "integer", "number", "boolean", "array", "object", "any"]
_PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}

# "answered" and "done" (the environment ended it) are natural ends. The next three are cut short by a limit, and are
# graded as they stand: "stuck" is the limit on failed or repeated calls in a row. "failed" is our failure, such as a
# dead endpoint: it has no reward, not a reward of 0.
Ending = Literal["answered", "done", "out_of_turns", "out_of_tokens", "stuck", "failed"]


class Limits(Strict):
    max_calls: int = Field(default=40, ge=1, le=500)
    max_tokens: int = Field(default=4096, ge=64)  # of a whole episode, prompt and tool outputs included


class Parameter(BaseModel, frozen=True):
    name: str
    type: ValueType = "string"
    required: bool = True


@dataclass(frozen=True)
class ValueSchema:
    """The values that a tool's input takes. The episode loop refuses all others, and the grammar cannot write them."""

    type: ValueType = "any"
    choices: tuple[str, ...] = ()  # the only values, each as JSON, which tells `true` from `1`
    items: "ValueSchema | None" = None  # of an array, unless they may be anything
    nullable: bool = False

    @classmethod
    def read(cls, schema: Any) -> "ValueSchema":
        """Read `type`, `enum`, `items` and `nullable` from a JSON Schema. Its other keywords rule nothing out."""
        if not isinstance(schema, dict):
            return cls()
        kind: ValueType = schema["type"] if schema.get("type") in get_args(ValueType) else "any"
        values, items = schema.get("enum"), cls.read(schema.get("items"))
        choices = tuple(json.dumps(value, ensure_ascii=False) for value in values) if isinstance(values, list) else ()
        return cls(kind, choices, items if kind == "array" and items != cls() else None, bool(schema.get("nullable")))

    def admits(self, value: Any) -> bool:
        if value is None and self.nullable:
            return True
        if self.choices:
            return json.dumps(value, ensure_ascii=False, default=repr) in self.choices
        if self.type != "any" and type(value) not in _PYTHON_TYPES[self.type]:
            return False
        return self.items is None or all(map(self.items.admits, value))

    def without_choices(self) -> "ValueSchema":
        return replace(self, choices=(), items=self.items and self.items.without_choices())

    def describe(self, null: bool = True) -> str:
        """Name the values, as in `integer`, `"am" | "pm"` or `array of string`. Without `null`, leave that one out."""
        name = " | ".join(self.choices) or self.type
        if self.items and not self.choices:
            items = self.items.describe()
            name += f" of ({items})" if " | " in items else f" of {items}"
        return name + " | null" * (null and self.nullable)


class Tool(BaseModel, frozen=True):
    name: str
    description: str = ""
    parameters: tuple[Parameter, ...] = ()
    # These two stay out of the repr, from which earlier releases hashed benchmarks' versions.
    details: dict[str, dict[str, Any]] = Field(default={}, repr=False)  # more JSON Schema, such as `enum`, by parameter
    summary: str = Field(default="", repr=False)  # the description without its list of arguments, if it has one

    def __hash__(self) -> int:
        return hash((self.name, self.parameters))

    @classmethod
    def from_schema(cls, name: str, description: str | None, schema: dict[str, Any]) -> "Tool":
        """Make a tool from the JSON Schema of its inputs, as MCP, OpenAI's API and pydantic write one."""
        inputs = {key: _simplified(value, schema) for key, value in (schema.get("properties") or {}).items()}
        required = schema.get("required") or ()
        parameters = tuple(
            Parameter(name=key, type=value.pop("type", "any"), required=key in required)
            for key, value in inputs.items()
        )
        for key in inputs.keys() - set(required):
            inputs[key].pop("nullable", None)  # any optional input may be null
        details = {key: value for key, value in inputs.items() if value}
        return cls(name=name, description=" ".join((description or "").split()), parameters=parameters, details=details)

    def function_schema(self) -> dict[str, Any]:
        """The tool in the form that OpenAI's API and chat templates take."""
        parameters = {
            "type": "object",
            "properties": {p.name: self._schema_of(p) for p in self.parameters},
            "required": [p.name for p in self.parameters if p.required],
        }
        function = {"name": self.name, "description": self.summary or self.description, "parameters": parameters}
        return {"type": "function", "function": function}

    def value_schema(self, parameter: Parameter) -> ValueSchema:
        """Return what one of the tool's inputs takes. An input that may be left out may also be null."""
        return ValueSchema.read(self._schema_of(parameter) | ({} if parameter.required else {"nullable": True}))

    def _schema_of(self, parameter: Parameter) -> dict[str, Any]:
        """The parameter's JSON Schema. Strict servers refuse an array that has no `items`."""
        schema: dict[str, Any] = {} if parameter.type == "any" else {"type": parameter.type}
        return schema | ({"items": {}} if parameter.type == "array" else {}) | self.details.get(parameter.name, {})


def _simplified(schema: Any, root: dict[str, Any], depth: int = 0) -> dict[str, Any]:
    """Return the keywords of a JSON Schema that a `Tool` keeps, with references followed and null set apart."""
    if not isinstance(schema, dict) or depth > 8:
        return {}
    options = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf") or []
    if "$ref" in schema:
        options = [(root.get("$defs") or root.get("definitions") or {}).get(str(schema["$ref"]).rpartition("/")[2])]
    elif isinstance(schema.get("type"), list):
        options = [{"type": kind} for kind in schema["type"]]
    others = [option for option in options if option != {"type": "null"}]
    kept = _simplified(others[0], root, depth + 1) if len(others) == 1 else {}
    kept |= {key: schema[key] for key in ("description", "enum", "nullable") if key in schema}
    kept |= {"type": schema["type"]} if schema.get("type") in get_args(ValueType) else {}
    kept |= {"enum": [schema["const"]]} if "const" in schema else {}
    kept |= {"items": _simplified(schema["items"], root, depth + 1)} if "items" in schema else {}
    return kept | ({"nullable": True} if len(others) < len(options) else {})


class Call(BaseModel):
    """A policy fills in the name and the arguments; the episode loop fills in the output."""

    name: str
    arguments: dict[str, Any] = {}
    output: Any = None
    fault: str | None = None  # why the policy's text could not be read as this call

    @property
    def failed(self) -> bool:
        return isinstance(self.output, dict) and self.output.keys() == {"error"}


class Turn(BaseModel):
    """One message from the policy. Without calls, `text` is its answer."""

    text: str = ""
    calls: list[Call] = []
    raw: str = ""  # as the model wrote it, thinking included
    cut_off: bool = False  # it ran into a token limit
    stuck: bool = False  # no turn at all: the policy is going round in circles
    failure: str | None = None  # the policy could not produce a turn, through no fault of the model
    follow_up: str | None = None  # what the user said next, in a conversation that went on after this turn
    imitated: bool = Field(default=True, exclude=True)  # false for a demonstration's turn that is context only


class Episode(BaseModel):
    key: str  # the seed, or the golden item's id
    instruction: str = INSTRUCTION
    task: str = ""
    task_block: str = ""  # the name of the spec's Task that it is an instance of, if its environment says
    tools: tuple[Tool, ...] = Field(default=(), exclude=True)
    turns: list[Turn] = []
    answer: str = ""
    ending: Ending | None = None  # None while it is being played
    reward: float | None = None
    failure: str | None = None

    @property
    def calls(self) -> list[Call]:
        return [call for turn in self.turns for call in turn.calls]

    @property
    def finished(self) -> bool:
        """Whether it came to its own end, before any limit or failure."""
        return self.ending in ("answered", "done")


class EnvironmentFault(Exception):
    """The environment itself broke: it crashed, ran out of time or memory, or broke the contract."""


class Environment(Protocol):
    """One task in one world. It serves one episode, so there is no reset."""

    @property
    def tools(self) -> tuple[Tool, ...]: ...

    def task(self) -> str: ...

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        """The tool's output. The loop has checked the name and the arguments against `tools`."""

    def done(self) -> bool: ...

    def grade(self, calls: Sequence[Call], answer: str) -> float: ...

    def close(self) -> None: ...


@dataclass(frozen=True)
class Assignment:
    """An episode yet to be played."""

    key: str
    open: Callable[[], Environment]
    instruction: str = INSTRUCTION


class Policy(Protocol):
    """Plays up to `width` episodes at once, so that it can batch tokens or overlap requests."""

    width: int

    def advance(self, episodes: Sequence[Episode]) -> list[tuple[Episode, Turn]]:
        """Work on all of `episodes` until at least one has its next turn."""

    def release(self, episode: Episode) -> None:
        """Forget an episode that has ended."""
