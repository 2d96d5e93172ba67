"""What the file for a framework defines, and what several of them share.

Such a file has `PACKAGE`, the framework's name on PyPI, and `load(name)`, which returns a `Source`. It sets `REUSABLE`
if the framework itself plays one episode after another in a process, and has `names()` if it brings environments.
"""

import hashlib
import json
import sys
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from difflib import get_close_matches
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from numbers import Real
from pathlib import Path
from types import ModuleType
from typing import Any

SEEDS = 2**31  # NumPy refuses our seeds of 62 bits, so frameworks get what is left over after dividing by this
MAX_TASKS = 10_000  # read from a list that may be endless


class Refusal(Exception):
    """The environment cannot be played. The message is a whole sentence for the user."""


class Episode:
    """One task in one world. One that can show its whole world also has `state()`, which returns a JSON value."""

    instruction = ""  # the environment's own system prompt
    task = ""
    tools: Sequence[dict[str, Any]] = ()  # each with `name`, `description` and `schema`; or with `method`, its source
    done = False

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        """Return the tool's output, which for a failed call is exactly `{"error": message}`."""
        raise NotImplementedError

    def grade(self, calls: list[dict[str, Any]], answer: str) -> Any:
        raise NotImplementedError


class Source:
    """A loaded environment. A `key` is one of its `tasks`, or a seed if it has no fixed list."""

    fingerprint = ""  # changes whenever its episodes may, beyond the framework's version. Empty if that is unknown
    tasks: list[str] | None = None
    hint = ""
    levels = 0
    has_reference = False
    sees_world = False  # its reference solution may use what no student could know

    def open(self, key: Any, level: int | None, stack: ExitStack) -> Episode:
        """Start an episode. What must be undone at its end goes on `stack`."""
        raise NotImplementedError

    def solve(self, key: Any, level: int | None) -> dict[str, Any] | None:
        """Return the reference solution's `calls` and `answer`, if the task has one."""
        raise NotImplementedError


def summary(error: BaseException) -> str:
    while len(inner := list(getattr(error, "exceptions", ()))) == 1:  # asynchronous code wraps errors in groups
        error = inner[0]
    return (str(error) if isinstance(error, Refusal) else f"{type(error).__name__}: {error}")[:500]


def require_known(name: str, known: Iterable[str], what: str) -> None:
    if name not in (known := list(known)):
        close = get_close_matches(name, known, 3)
        raise Refusal(f"There is no {what} {name!r}." + f" Did you mean {' or '.join(close)}?" * bool(close))


def game_reward(total: Any) -> Any:
    """Return the reward for a game's own. Games commonly give -1 for a loss, which earns 0 here."""
    return 0.0 if isinstance(total, Real) and -1 <= float(total) < 0 else total


def tool_output(text: str) -> Any:
    """Return a tool's text as the object or the list that it spells in JSON, or else as it is."""
    with suppress(ValueError):
        if isinstance(value := json.loads(text, parse_constant=str), dict | list):
            return value
    return text


def import_named(name: str) -> tuple[ModuleType, str]:
    """Import `FILE.py` or `MODULE`, and return it with the member that follows a colon, if any does."""
    where, _, member = name.rpartition(":")
    if not where or not member.isidentifier():
        where, member = name, ""
    if not where.endswith(".py"):
        return import_module(where), member
    path = Path(where)
    sys.path.insert(0, str(path.parent))
    spec = spec_from_file_location("teachback_environment" if path.stem in sys.modules else path.stem, path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = module_from_spec(spec)
    exec(compile(path.read_bytes(), where, "exec"), vars(module))  # a cached copy can miss an edit made in one second
    return module, member


def fingerprint(module: ModuleType) -> str:
    """Hash every file of the module's package. For a lone file, hash it and what it has imported from its folder."""
    top = sys.modules[module.__name__.partition(".")[0]]
    if folders := getattr(top, "__path__", None):
        return hash_files(path for folder in folders for path in Path(folder).rglob("*") if path.suffix != ".pyc")
    folder = Path(str(module.__file__)).parent
    loaded = (
        Path(file) for other in list(sys.modules.values()) if (file := getattr(other, "__dict__", {}).get("__file__"))
    )
    beside = (path for path in loaded if path.is_relative_to(folder) and "site-packages" not in path.parts)
    return hash_files({Path(str(module.__file__)), *beside})


def hash_files(paths: Iterable[Path]) -> str:
    digests = [(path.name, hashlib.sha256(path.read_bytes()).hexdigest()) for path in paths if path.is_file()]
    return hashlib.sha256(json.dumps(sorted(digests)).encode()).hexdigest()
