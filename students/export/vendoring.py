"""Copying our own modules into an export, so that it plays by the very code that plays here."""

import ast
import re
from importlib.util import find_spec
from pathlib import Path

from students.syntax import parse

OURS = ("blocks", "students")
RUNTIME = "_runtime"

_IMPORT = re.compile(rf"^( *from )(?=(?:{'|'.join(OURS)})[. ])", re.MULTILINE)


def vendor(entry: str, package: str) -> dict[str, str]:
    """By path in `package`: the module `entry` as `env.py`, and all of ours that it imports, in `_runtime`."""
    sources = {entry: _source(entry)}
    due = _imports(sources[entry])
    while due:
        if (name := due.pop()) not in sources:
            sources[name] = _source(name)
            due += _imports(sources[name])
    files = {
        "env.py" if name == entry else f"{RUNTIME}/{name.replace('.', '/')}.py": source
        for name, source in sorted(sources.items())
    }
    empty = {f"{folder.as_posix()}/__init__.py": "" for path in files for folder in Path(path).parents[:-1]}
    return empty | {path: _IMPORT.sub(rf"\1{package}.{RUNTIME}.", source) for path, source in files.items()}


def _source(module: str) -> str:
    spec = find_spec(module)
    assert spec and spec.origin
    return Path(spec.origin).read_text(encoding="utf-8")


def _imports(source: str) -> list[str]:
    """Ours are all written `from module import name` or `from package import module`."""
    found = []
    for node in ast.walk(parse(source)):
        if isinstance(node, ast.ImportFrom) and node.module and node.module.partition(".")[0] in OURS:
            spec = find_spec(node.module)
            is_package = spec and spec.submodule_search_locations
            found += [f"{node.module}.{alias.name}" for alias in node.names] if is_package else [node.module]
    return found
