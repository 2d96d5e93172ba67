"""Our end of the worker protocol, which `worker/serve.py` describes."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from blocks.support.errors import SetOption, TeachbackError
from students.environments.outside import FRAMEWORKS, Outside
from students.types import EnvironmentFault

MAX_SECONDS = 120  # for each step: starting, one call, or grading
VARIABLES = {
    "PYTHONHASHSEED": "0",  # so that a seed draws the same task in every process, even from a set
    "HUD_TELEMETRY_ENABLED": "false",
    "HUD_CLI_ANALYTICS_ENABLED": "false",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "GRADIO_ANALYTICS_ENABLED": "False",
}


class WorkerFailure(TeachbackError):
    """A worker hung or died. That is our failure: the episode has no reward, and the environment is not refused."""


class Line:
    """A connection to one child of a worker. The child plays one episode at a time."""

    def __init__(self, connection: socket.socket) -> None:
        connection.settimeout(MAX_SECONDS)
        self._socket, self._file = connection, connection.makefile("r", encoding="utf-8")
        self._pid: int | None = None
        self.reusable = False  # the child is waiting for a request, and may play another episode

    def greet(self) -> dict[str, Any]:
        """Wait for the child to start, and return what it says of itself."""
        greeting: dict[str, Any] = self._hear("starting")
        self._pid, self.reusable = greeting["pid"], greeting["reusable"]
        return greeting

    def ask(self, do: str, **request: Any) -> Any:
        """Return the reply to a request. Raises `EnvironmentFault` if the environment raised."""
        with suppress(OSError):  # hearing the reply says why
            self._socket.sendall(json.dumps({"do": do} | request).encode() + b"\n")
        about = {key: request[key] for key in ("name", "key", "arguments", "answer") if key in request}
        reply = self._hear(f"{do} {about!s:.300}")
        if "error" in reply:
            raise EnvironmentFault(reply["error"][:500])
        return reply["value"]

    def close(self) -> None:
        """Let the child end, and wait for the environment's shutdown hooks."""
        with self._socket, self._file, suppress(OSError, ValueError, WorkerFailure):
            self._socket.shutdown(socket.SHUT_WR)
            self._hear("closing")

    def _hear(self, step: str) -> Any:
        reusable, self.reusable = self.reusable, False  # until the reply is in, even if we are interrupted
        try:
            heard = json.loads(self._file.readline())
        except (OSError, ValueError) as error:
            if self._pid:  # what the child started must end with it, even if it died first
                with suppress(OSError):
                    os.killpg(self._pid, signal.SIGKILL)
                self._pid = None
            if not isinstance(error, TimeoutError):
                raise WorkerFailure(f"The environment's process ended at: {step}.") from error
            raise WorkerFailure(f"The environment ran past the time limit of {MAX_SECONDS} s at: {step}.") from error
        self.reusable = reusable
        return heard


class Worker:
    """A process that has imported a framework, and perhaps loaded the environment `preload`, and forks children."""

    def __init__(self, framework: str, python: Path | None, preload: str = "") -> None:
        if not hasattr(os, "fork"):
            raise TeachbackError("Outside environments run on Linux and macOS only.")
        self._framework, self._python, self._preload = framework, str(python or sys.executable), preload
        self._idle: list[Line] = []
        self._lock = threading.Lock()
        self._start()

    def take(self) -> Line:
        """Return a line to an idle child or a new one."""
        with suppress(IndexError):
            return self._idle.pop()
        ours, theirs = socket.socketpair()
        with theirs, self._lock:
            if self._process.poll() is not None:
                self._stop()
                self._start()
            with suppress(OSError):  # the greeting says why
                socket.send_fds(self._control, [b"."], [theirs.fileno()])
        line = Line(ours)
        try:
            missing = line.greet()["missing"]
        except WorkerFailure:
            self._process.kill()
            self._process.wait()
            line.close()
            raise
        if missing:
            line.close()
            self._process.kill()  # so that a later try sees what has been installed since
            self._process.wait()
            package = FRAMEWORKS[self._framework].package
            cause = (
                f"{self._python} has no module {missing}. Install {package} there, or name an interpreter that has it."
            )
            raise TeachbackError(cause, SetOption("python"))
        return line

    def give_back(self, line: Line) -> None:
        if line.reusable:
            self._idle.append(line)
        else:
            line.close()

    @contextmanager
    def line(self) -> Iterator[Line]:
        line = self.take()
        try:
            yield line
        finally:
            self.give_back(line)

    def _start(self) -> None:
        self._control, theirs = socket.socketpair()
        script = Path(__file__).with_name("worker") / "__main__.py"
        with theirs:
            self._process = subprocess.Popen(
                [self._python, script, str(theirs.fileno()), self._framework, self._preload],
                stdin=subprocess.DEVNULL,
                # Our standard output belongs to --json. Only the user's own code has anything to say to them.
                stdout=subprocess.DEVNULL if FRAMEWORKS[self._framework].names == "its own" else 2,
                env=os.environ | VARIABLES,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        self._stop = weakref.finalize(self, _stop, self._control, self._process, self._idle)


def worker_for(outside: Outside) -> Worker:
    """A worker that holds the user's code is new each time, so that it plays that code as it is now."""
    if FRAMEWORKS[outside.framework].names == "modules":
        return Worker(outside.framework, outside.python, outside.name)
    return shared_worker(outside.framework, outside.python)


@cache
def shared_worker(framework: str, python: Path | None) -> Worker:
    """Return the one worker of this process for a framework, which holds none of the user's code."""
    return Worker(framework, python)


def _stop(control: socket.socket, process: subprocess.Popen[bytes], idle: list[Line]) -> None:
    while idle:
        idle.pop().close()
    control.close()
    try:
        process.wait(2)
    except subprocess.TimeoutExpired:  # it is still loading
        process.kill()
        process.wait()
