"""The worker protocol.

A worker imports its framework once, and forks a child for each socket that it is sent. So episodes that are played at
once share nothing, not even `random`. A child greets with its `pid`, and then answers each line of JSON with
`{"value": ...}` or `{"error": message}`. It plays one episode, or one after another if its framework is `REUSABLE`.

    do          with                 value
    names                            the framework's own environments
    describe    name                 release, fingerprint, tasks, hint, levels, has_reference, sees_world
    solve       name, key, level     calls and answer, or null
    open        name, key, level     instruction, task, tools, has_state, fingerprint
    call        name, arguments      the output, and whether the episode has ended
    state                            all that a call can change
    grade       calls, answer        the reward
    close
"""

import json
import os
import signal
import socket
import sys
import traceback
from contextlib import ExitStack, suppress
from importlib import import_module, metadata
from typing import Any

from .base import Episode, Source, summary


class Server:
    """Holds a framework and its loaded environments, and in a child, the episode that is being played."""

    def __init__(self, framework: str, preload: str) -> None:
        self.missing: str | None = None  # a module that the framework needs
        self.reusable = False
        self._sources: dict[str, Source] = {}
        self._broken: BaseException | None = None
        self._episode, self._stack = Episode(), ExitStack()
        try:
            try:
                self._framework = import_module(f".{framework.replace('-', '_')}", __package__)
            except ModuleNotFoundError as error:
                self.missing = error.name
                raise
            self.reusable = getattr(self._framework, "REUSABLE", False)
            if preload and not self.reusable:  # a child that lasts loads for itself, since no thread survives a fork
                self._source(preload)
        except BaseException as error:
            self._broken = error

    def reply(self, request: dict[str, Any]) -> str:
        try:
            if self._broken:
                raise self._broken
            text = json.dumps(getattr(self, request.pop("do"))(**request), default=_plain)
            return json.dumps({"value": json.loads(text, parse_constant=lambda _: None)})  # NaN is not JSON
        except BaseException as error:
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename[0] != "<"]
            file = frames[-1].filename
            place = f" ({os.path.basename(file)}, line {frames[-1].lineno})"  # noqa: PTH119
            ours = os.path.dirname(file) == os.path.dirname(__file__)  # noqa: PTH120
            return json.dumps({"error": summary(error) + place * (not ours)})

    def names(self) -> dict[str, Any]:
        return {"release": self._release(), "names": self._framework.names()}

    def describe(self, name: str) -> dict[str, Any]:
        facts = ("fingerprint", "tasks", "hint", "levels", "has_reference", "sees_world")
        return {"release": self._release()} | {fact: getattr(self._source(name), fact) for fact in facts}

    def solve(self, name: str, key: Any, level: int | None) -> Any:
        return self._source(name).solve(key, level)

    def open(self, name: str, key: Any, level: int | None) -> dict[str, Any]:
        episode = self._episode = self._source(name).open(key, level, self._stack)
        shown = {"instruction": episode.instruction, "task": episode.task, "tools": episode.tools}
        return shown | {"has_state": hasattr(episode, "state"), "fingerprint": self._source(name).fingerprint}

    def call(self, name: str, arguments: dict[str, Any]) -> list[Any]:
        return [self._episode.call(name, arguments), bool(self._episode.done)]

    def state(self) -> Any:
        return self._episode.state()  # type: ignore[attr-defined]

    def grade(self, calls: list[dict[str, Any]], answer: str) -> Any:
        return self._episode.grade(calls, answer)

    def close(self) -> None:
        self._stack.close()

    def _source(self, name: str) -> Source:
        if name not in self._sources:
            self._sources[name] = self._framework.load(name)
        return self._sources[name]

    def _release(self) -> str:
        package = self._framework.PACKAGE
        return f"{package} {metadata.version(package)}" if package else ""


def main(descriptor: int, framework: str, preload: str) -> None:
    """Fork a child for each socket that arrives. When our own closes, end with all of them."""
    control, children = socket.socket(fileno=descriptor), set[int]()
    control.set_inheritable(False)
    server = Server(framework, preload)
    sys.stdout.flush()  # or each child would print it again

    def reap(*signalled: Any) -> None:
        for pid in list(children):
            with suppress(ChildProcessError):
                if os.waitpid(pid, os.WNOHANG)[0]:
                    children.discard(pid)

    signal.signal(signal.SIGCHLD, reap)
    while received := socket.recv_fds(control, 1, 1)[1]:
        with socket.socket(fileno=received[0]) as connection:
            connection.set_inheritable(False)
            if (pid := os.fork()) == 0:
                control.close()
                _child(server, connection)
            children.add(pid)
    for pid in list(children):
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
    os._exit(0)  # the user's code may have left threads


def _child(server: Server, connection: socket.socket) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setsid()  # so that whatever it starts can be stopped with it
    try:
        reader, writer = connection.makefile("r", encoding="utf-8"), connection.makefile("w", encoding="utf-8")
        greeting = {"pid": os.getpid(), "reusable": server.reusable, "missing": server.missing}
        print(json.dumps(greeting), file=writer, flush=True)
        for line in reader:
            print(server.reply(json.loads(line)), file=writer, flush=True)
    finally:
        with suppress(BaseException):
            server.close()
            sys.stdout.flush()
        os.killpg(0, signal.SIGKILL)


def _plain(value: Any) -> Any:
    """Return a value that JSON can hold in place of one that it cannot, such as NumPy's."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else str(value)
