"""Reading an authored module against the contract. The host only parses it; the sandbox runs it."""

import ast
import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Protocol

from students.environments import stepwise
from students.environments.sandbox import Sandbox
from students.environments.services import Services
from students.environments.signatures import aliases_in, tool_of
from students.policies.scripted import Script
from students.syntax import parse
from students.types import Environment, EnvironmentFault, Tool

CONTRACT_VERSION = 1
MAX_SOURCE = 200_000  # characters


class Runner(Protocol):
    """Plays an environment that does not run in the sandbox. With no `level`, each seed has its own."""

    def open(self, seed: int, level: int | None = None) -> Environment: ...

    def solve(self, seed: int, level: int | None = None) -> Script: ...


@dataclass(frozen=True)
class Module:
    source: str
    solver_source: str  # the source with the Environment class blanked out
    tools: tuple[Tool, ...]
    hint: str
    has_done: bool
    has_solve: bool = True  # only a module with `reset` and `step` may go without
    services: Services = Services()
    sees_world: bool = False  # it has `reference(world, call)` in place of `solve`
    has_probe: bool = False
    has_user_instructions: bool = False
    has_task_block: bool = False
    levels: int = 0  # of difficulty, if its Environment takes a `level`
    level: int | None = None  # the one to play. With none, each seed has its own
    choose: Callable[[int], "Module"] | None = field(default=None, repr=False)  # in a curriculum, a seed's module
    writes_data: bool = False  # a call of `sql` may change its episode's copy of the project's data
    runner: Runner | None = field(default=None, repr=False)  # of an outside environment, whose `source` only names it

    def for_seed(self, seed: int) -> "Module":
        return self.choose(seed) if self.choose else self

    def without_models(self) -> "Module":
        """Return this module with its scripted user and full marks from the judge, as references are played."""
        return replace(self, services=replace(self.services, judge=None, user=None))


def seeds(purpose: str, count: int, start: int = 0) -> list[int]:
    """A stream of seeds per purpose. At 62 bits streams do not meet, and `solve` cannot search for its own."""
    digests = (hashlib.sha256(f"{purpose}:{n}".encode()).digest() for n in range(start, start + count))
    return [int.from_bytes(digest[:8]) >> 2 for digest in digests]


def load(source: str, services: Services | None = None) -> Module:
    """Raises `EnvironmentFault` with a message that its author can act on."""
    tree = _parse(source)
    has_solve = any(isinstance(node, ast.FunctionDef) and node.name == "solve" for node in tree.body)
    if game := stepwise.game_class(tree):
        stand_in = "" if has_solve else stepwise.NO_SOLVE
        adapted = load(stepwise.adapt(source, tree, game) + stand_in, services)
        return replace(adapted, solver_source=_without_world(source, tree, game) + stand_in, has_solve=has_solve)
    world = next((n for n in tree.body if isinstance(n, ast.ClassDef) and n.name == "Environment"), None)
    if world is None:
        raise EnvironmentFault("The module defines no class Environment.")
    sees_world = not has_solve and _defines(tree.body, "reference", 2)
    if not has_solve and not sees_world:
        raise EnvironmentFault("The module defines no function solve(task, call).")
    methods = {node.name: node for node in world.body if isinstance(node, ast.FunctionDef)}
    for name in ("__init__", "task", "grade"):
        if name not in methods:
            raise EnvironmentFault(f"Environment has no method {name}.")
    with Sandbox(source) as sandbox:
        names, hint = sandbox.value("[TOOLS, HINT]")
    if not isinstance(hint, str):
        raise EnvironmentFault("HINT must be a string.")
    if not isinstance(names, list) or not all(isinstance(n, str) for n in names) or len(set(names)) < len(names):
        raise EnvironmentFault("TOOLS must be a list of distinct method names.")
    for name in names:
        if name not in methods or name in ("task", "grade", "done") or name.startswith("_"):
            raise EnvironmentFault(f"TOOLS names {name!r}, which is not a tool method of Environment.")
    aliases = aliases_in([*tree.body, *world.body])
    tools = tuple(tool_of(methods[name], aliases) for name in names)
    return Module(
        source,
        _without_world(source, tree),
        tools,
        hint,
        "done" in methods,
        services=services or Services(),
        sees_world=sees_world,
        has_probe=_defines(tree.body, "probe", 3),
        has_user_instructions="user_instructions" in methods,
        has_task_block="task_block" in methods and "task_block" not in names,
        levels=_levels(tree, methods["__init__"]),
        writes_data=bool(services and services.data) and _writes(tree),
    )


def _writes(tree: ast.Module) -> bool:
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call) and ast.unparse(node.func) == "sql")
    return any(len(call.args) > 2 or any(word.arg == "write" for word in call.keywords) for call in calls)


def _defines(body: list[ast.stmt], name: str, count: int) -> bool:
    """Whether there is an optional function of the contract, and not a helper that happens to have its name."""
    signatures = (node.args.args for node in body if isinstance(node, ast.FunctionDef) and node.name == name)
    return any(len(arguments) == count and arguments[-1].arg == "call" for arguments in signatures)


def _levels(tree: ast.Module, constructor: ast.FunctionDef) -> int:
    found = (
        re.fullmatch(r"LEVELS(?:: int)? = (\d{1,2})", ast.unparse(node))
        for node in tree.body
        if isinstance(node, ast.Assign | ast.AnnAssign)
    )
    takes_level = any(argument.arg == "level" for argument in constructor.args.args[2:])
    return next((int(match[1]) for match in found if match), 0) if takes_level else 0


def _parse(source: str) -> ast.Module:
    if len(source) > MAX_SOURCE:
        raise EnvironmentFault(f"The module is longer than the limit of {MAX_SOURCE:,} characters.")
    try:
        return parse(source)
    except SyntaxError as error:
        raise EnvironmentFault(f"SyntaxError on line {error.lineno}: {error.msg}.") from error
    except (ValueError, RecursionError, MemoryError) as error:
        raise EnvironmentFault(f"The module cannot be parsed: {error}.") from error


def _without_world(source: str, tree: ast.Module, name: str = "Environment") -> str:
    lines = source.split("\n")
    for node in tree.body:
        if isinstance(node, ast.ClassDef) and node.name == name:
            first, last = min([node.lineno, *(n.lineno for n in node.decorator_list)]), node.end_lineno or node.lineno
            lines[first - 1 : last] = [""] * (last - first + 1)  # blank, so that errors keep their line numbers
    return "\n".join(lines)
