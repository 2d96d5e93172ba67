"""A local HUD taskset as a benchmark. It is the user's own trusted code, and runs with their rights and no sandbox."""

import json
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel

from blocks.support.errors import TeachbackError
from blocks.support.extras import require_extra
from blocks.support.files import digest, read_text, validate
from golden.benchmark import Item, Marking, Measure, full_success
from students.policies.scripted import Script, Scripted, do_nothing, recite
from students.types import INSTRUCTION, Call, EnvironmentFault, Episode, Parameter, Policy, Tool, ValueType

SUFFIXES = (".py", ".json", ".jsonl")
MAX_SECONDS = 120  # for each step: starting, one call, or grading
QUIET = {"HUD_TELEMETRY_ENABLED": "false", "HUD_CLI_ANALYTICS_ENABLED": "false", "FASTMCP_CHECK_FOR_UPDATES": "off"}
NO_ORACLE = (
    "No task has a reference solution, so nothing shows that they can be solved. Give each task validation, a list of "
    "calls, or a column named answer."
)


class Listed(BaseModel):
    """A task, as it was when it was first started."""

    prompt: str = ""
    fault: str | None = None
    calls: list[Call] | None = None  # these two are its reference solution
    answer: str | None = None

    @property
    def solved(self) -> bool:
        return self.calls is not None or self.answer is not None


def fingerprint(source: Path) -> str:
    """Hash the source and the Python files beside it."""
    if not source.exists():
        raise TeachbackError(f"Cannot read {source}: there is no such file or folder.")
    files = {*source.glob("*.py")} if source.is_dir() else {source, *source.parent.glob("*.py")}
    return digest(repr([(path.name, read_text(path)) for path in sorted(files)]))


def draw(source: Path, limit: int) -> dict[str, Any]:
    """List the taskset's tasks, and return each one's `Listed` by its slug."""
    try:
        with closing(_Line()) as line:
            rows = line.ask(source=str(source), slug=None)
    except EnvironmentFault as fault:
        raise TeachbackError(f"HUD cannot load {source}. {fault}") from fault
    if not 0 < len(rows) <= limit:
        raise TeachbackError(f"{source} has {len(rows):,} HUD tasks. A benchmark takes from 2 to {limit:,}.")
    return {row["slug"]: _listed(source, row).model_dump(mode="json") for row in rows}


class Taskset:
    def __init__(self, name: str, source: Path, drawn: Mapping[str, Any]) -> None:
        self.name, self._source = name, source
        self._tasks = {slug: Listed.model_validate(task) for slug, task in drawn.items()}
        self.version = digest(repr((fingerprint(source), list(drawn))))[:12]
        self.tracks: Mapping[str, str] = {"bare": INSTRUCTION}
        self.items: Sequence[Item] = [
            Item(id=slug, question=task.prompt, excluded=task.fault, excluded_by=task.fault and "gradable")
            for slug, task in self._tasks.items()
        ]

    def open(self, item: Item) -> "Rollout":
        return Rollout(self._source, item.id)

    def mark(self, item: Item, episode: Episode) -> Marking:
        return Marking(score=full_success(episode), measures={"reward": Measure(value=episode.reward or 0.0)})

    def references(self) -> dict[str, Policy]:
        solved = any(task.solved for task in self._tasks.values())
        return {"do nothing": do_nothing()} | ({"oracle": Scripted(self._solve)} if solved else {})

    def _solve(self, episode: Episode) -> Script:
        if not (task := self._tasks[episode.key]).solved:
            raise EnvironmentFault("Other tasks have a reference solution, and this one has none.")
        return (yield from recite(task.calls or (), task.answer or ""))


class Rollout:
    """One task, in a process of its own."""

    def __init__(self, source: Path, slug: str) -> None:
        self._line = _Line()
        try:
            started = self._line.ask(source=str(source), slug=slug)
        except EnvironmentFault:
            self.close()
            raise
        self._prompt, self.tools = str(started["prompt"]), tuple(map(_tool, started["tools"]))

    def task(self) -> str:
        return self._prompt

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        result = self._line.ask(name=name, arguments=arguments)
        text = "\n".join(block.get("text", f"[{block['type']}]") for block in result["content"])
        if result["isError"]:
            return {"error": text}
        try:
            value = json.loads(text, parse_constant=str)
        except ValueError:
            return text
        return value if isinstance(value, dict | list) else text

    def done(self) -> bool:
        return False

    def grade(self, calls: Sequence[Call], answer: str) -> float:
        graded = self._line.ask(answer=answer)
        if graded.get("isError") or not 0 <= graded["score"] <= 1:
            raise EnvironmentFault(f"Its grader must give a score from 0 to 1, but it gave {str(graded)[:200]}.")
        return float(graded["score"])

    def close(self) -> None:
        self._line.close()


class _Line:
    """A connection to a new child process that runs `golden.adapters.hud_worker`."""

    def __init__(self) -> None:
        control, worker = _worker()
        if worker.poll() is not None:
            _worker.cache_clear()
            control, _ = _worker()
        self._socket, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(control, [b"."], [theirs.fileno()])
        self._socket.settimeout(MAX_SECONDS)
        self._file, self._pid = self._socket.makefile("r", encoding="utf-8"), None
        self._pid = self._hear()

    def ask(self, **request: Any) -> Any:
        with suppress(OSError):  # the answer says why
            self._socket.sendall(json.dumps(request).encode() + b"\n")
        return self._hear()

    def close(self) -> None:
        """Waits for the environment's shutdown hooks."""
        with self._socket, self._file, suppress(OSError, EnvironmentFault):
            self._socket.shutdown(socket.SHUT_WR)
            self._hear()

    def _hear(self) -> Any:
        try:
            heard = json.loads(self._file.readline())
        except TimeoutError as error:
            if self._pid:
                os.killpg(self._pid, signal.SIGKILL)
            raise EnvironmentFault(f"It ran past the time limit of {MAX_SECONDS} s.") from error
        except (OSError, ValueError) as error:
            raise EnvironmentFault("Its process ended.") from error
        if "error" in heard:
            raise EnvironmentFault(heard["error"][:500])
        return heard["value"]


@cache
def _worker() -> tuple[socket.socket, subprocess.Popen[bytes]]:
    require_extra("hud", "hud", "A HUD taskset")
    if not hasattr(os, "fork"):
        raise TeachbackError("HUD tasksets run on Linux and macOS only.")
    ours, theirs = socket.socketpair()
    with theirs:
        command = [sys.executable, "-P", str(Path(__file__).with_name("hud_worker.py")), str(theirs.fileno())]
        worker = subprocess.Popen(  # standard output belongs to --json
            command,
            stdin=subprocess.DEVNULL,
            stdout=2,
            env=os.environ | QUIET,
            pass_fds=[theirs.fileno()],
            start_new_session=True,
        )
    return ours, worker


def _listed(source: Path, row: dict[str, Any]) -> Listed:
    answer = (row["columns"] or {}).get("answer")
    solution = {"calls": row["validation"], "answer": None if answer is None else str(answer)}
    task = validate(Listed, solution, f"{source}, the validation of task {row['slug']}")
    try:
        with closing(Rollout(source, row["slug"])) as rollout:
            task.prompt = rollout.task()
    except EnvironmentFault as fault:
        task.fault = str(fault)
    return task


def _tool(listed: dict[str, Any]) -> Tool:
    schema = listed["inputSchema"]
    parameters = tuple(
        Parameter(name=name, type=_value_type(value), required=name in schema.get("required", ()))
        for name, value in schema.get("properties", {}).items()
    )
    details = {
        name: {key: value[key] for key in ("items", "enum", "description") if key in value}
        for name, value in schema.get("properties", {}).items()
    }
    description = " ".join((listed["description"] or "").split())
    return Tool(name=listed["name"], description=description, parameters=parameters, details=details)


def _value_type(schema: dict[str, Any]) -> Any:
    """An optional input is `anyOf` its type and null."""
    types = [option.get("type") for option in schema.get("anyOf", [schema]) if option.get("type") != "null"]
    return types[0] if len(types) == 1 and types[0] in get_args(ValueType) else "any"
