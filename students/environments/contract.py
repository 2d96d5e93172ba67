"""Reading an authored module against version 1 of the contract. The host only parses it; the sandbox runs it."""

import ast
import hashlib
from dataclasses import dataclass, replace

from students.environments import stepwise
from students.environments._signatures import tool_of
from students.environments.sandbox import Sandbox
from students.syntax import parse
from students.types import EnvironmentFault, Tool

CONTRACT_VERSION = 1
MAX_SOURCE = 200_000  # characters


@dataclass(frozen=True)
class Module:
    source: str
    solver_source: str  # the source with the Environment class blanked out
    tools: tuple[Tool, ...]
    hint: str
    has_done: bool
    has_solve: bool = True  # only a module with `reset` and `step` may go without


def seeds(purpose: str, count: int, start: int = 0) -> list[int]:
    """A stream of seeds per purpose. At 62 bits streams do not meet, and `solve` cannot search for its own."""
    digests = (hashlib.sha256(f"{purpose}:{n}".encode()).digest() for n in range(start, start + count))
    return [int.from_bytes(digest[:8]) >> 2 for digest in digests]


def load(source: str) -> Module:
    """Raises `EnvironmentFault` with a message that its author can act on."""
    tree = _parse(source)
    has_solve = any(isinstance(node, ast.FunctionDef) and node.name == "solve" for node in tree.body)
    if game := stepwise.game_class(tree):
        stand_in = "" if has_solve else stepwise.NO_SOLVE
        adapted = load(stepwise.adapt(source, tree, game) + stand_in)
        return replace(adapted, solver_source=_without_world(source, tree, game) + stand_in, has_solve=has_solve)
    world = next((n for n in tree.body if isinstance(n, ast.ClassDef) and n.name == "Environment"), None)
    if world is None:
        raise EnvironmentFault("The module defines no class Environment.")
    if not has_solve:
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
    tools = tuple(tool_of(methods[name]) for name in names)
    return Module(source, _without_world(source, tree), tools, hint, "done" in methods)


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
