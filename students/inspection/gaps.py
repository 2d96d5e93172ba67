"""What the sandbox's Python lacks beyond the contract's own list, so that a repair can name the cause of a crash."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from students.inspection.bench import Bench
from students.inspection.findings import Finding
from students.syntax import parse

_MUTATORS = (
    "add",
    "append",
    "clear",
    "discard",
    "extend",
    "insert",
    "pop",
    "popleft",
    "remove",
    "setdefault",
    "update",
)


class Gap(NamedTuple):
    sign: str  # a pattern that finds its use in a module
    symptom: str  # a pattern that finds the errors which it can cause
    advice: str
    example: str  # an expression that is true in Python, and not in the sandbox


GAPS = (
    Gap(
        r"\.sub\([^\n]*(?:lambda\b|,\s*[a-z_]\w*\s*,\s*[a-z_]\w*\s*\))",
        "TypeError",
        "re.sub takes no function",
        "re.sub('a', lambda found: 'b', 'a') == 'b'",
    ),
    Gap(
        r"\bre\.(?:VERBOSE|X)\b", "AttributeError", "there is no re.VERBOSE", "bool(re.match('a b', 'ab', re.VERBOSE))"
    ),
    Gap(
        r"\.maketrans\(", "AttributeError", "there is no str.maketrans", "'a'.translate(str.maketrans('a', 'b')) == 'b'"
    ),
    Gap(r"\bcallable\(", "NameError", "there is no callable()", "callable(len)"),
    Gap(
        r"\b(?:any|all|next)\((?!\[)[^\n]*\bfor\b",
        r"(?:Index|Key|ZeroDivision|Type|Value|Attribute)Error",
        "a generator expression is worked out in full, so any() and all() do not stop early",
        "any(1 // n for n in (1, 0))",
    ),
)


def advice(source: str, failure: str) -> str:
    """Return a sentence to append to a failure, if the line that it names uses something that the sandbox lacks."""
    place = re.search(r"\(line (\d+)\)", failure)
    line = "".join(source.split("\n")[int(place[1]) - 1 : int(place[1])]) if place else ""
    used = [gap.advice for gap in GAPS if re.search(gap.sign, line) and re.search(gap.symptom, failure)]
    return f" In this Python, {'; '.join(used)}." if used else ""


def stops_early(bench: Bench) -> Iterator[Finding]:
    """Refuse `any` or `all` over a generator that acts, since here it would go on acting where CPython stops."""
    acts = {"call", *_MUTATORS, *(tool.name for tool in bench.module.tools)}
    for node in ast.walk(parse(bench.module.source)):
        match node:
            case ast.Call(ast.Name("any" | "all" as name), [ast.GeneratorExp(element, loops)]):
                parts = (
                    part for each in (element, *(c for loop in loops for c in loop.ifs)) for part in ast.walk(each)
                )
                called = (ast.unparse(part.func).rpartition(".")[2] for part in parts if isinstance(part, ast.Call))
                if act := next((one for one in called if one in acts), None):
                    message = (
                        f"On line {node.lineno}, {name}() would not stop early here, so {act}() would run for "
                        "every item. Write a loop with break."
                    )
                    yield Finding(check="stops_early", severity="error", message=message)


def uses_hash(bench: Bench) -> Iterator[Finding]:
    """Refuse the built-in `hash`, whose numbers are not CPython's, and there change from one process to the next."""
    lines = []
    for node in ast.walk(parse(bench.module.source)):
        match node:
            case ast.Name("hash", ast.Load()):
                lines.append(node.lineno)
            case ast.Name("hash") | ast.arg("hash"):
                return  # the module has a variable of that name
    if lines and not re.search(r"(?m)^def hash\(", bench.module.source):
        message = f"On line {min(lines)}, hash() gives other numbers in every Python. Draw from random.Random(seed)."
        yield Finding(check="uses_hash", severity="error", message=message)
