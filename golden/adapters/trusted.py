"""The user's own class with the Benchmark protocol. It runs in this interpreter, with no sandbox."""

import sys
import traceback
from collections import Counter
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from blocks.support.errors import TeachbackError
from blocks.support.files import digest, read_text, suggest
from golden.benchmark import Item, version_of
from golden.catalog.revised import Revised

MEMBERS = ("version", "tracks", "items", "open", "mark", "references")


def load(name: str, path: Path, class_name: str) -> Revised:
    """The file stays where it is, beside what it reads. The version covers its text, its items and its own version."""
    source, where = read_text(path), f"{path}: {class_name}"
    try:
        made = _class(path, source, class_name)()
        if missing := [member for member in MEMBERS if not hasattr(made, member)]:
            raise TeachbackError(f"{where} lacks {', '.join(missing)}, which the Benchmark protocol needs.")
        items, references = list(made.items), made.references()
        if not all(isinstance(item, Item) for item in items):
            raise TeachbackError(f"{where}.items must hold golden.benchmark.Item values.")
        if twice := [id for id, count in Counter(item.id for item in items).items() if count > 1]:
            raise TeachbackError(f"{where} has two items with the id {twice[0]!r}.")
        if "bare" not in made.tracks or "oracle" not in references:
            raise TeachbackError(f"{where} needs a track named 'bare' and a reference named 'oracle'.")
        if not hasattr(made, "name"):
            made.name = name
    except TeachbackError:
        raise
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        line = error.lineno if isinstance(error, SyntaxError) else lines[-1] if lines else None
        raise TeachbackError(f"{path}{f', line {line}' if line else ''}: {type(error).__name__}: {error}") from error
    asked = [item.model_dump(mode="json", exclude_defaults=True, fallback=str) for item in items]
    benchmark = Revised(made, items, version_of(source, str(made.version), asked))
    benchmark.name = name
    return benchmark


@cache
def _class(path: Path, source: str, class_name: str) -> Any:
    module = ModuleType(f"teachback_benchmark_{digest(str(path))[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses and pydantic look their module up
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    exec(compile(source, str(path), "exec"), vars(module))
    classes = [name for name, value in vars(module).items() if isinstance(value, type)]
    if class_name not in classes:
        raise TeachbackError(f"{path} defines no class {class_name}. {suggest(class_name, classes)}")
    return getattr(module, class_name)
