"""Monty interpreters under time and memory limits. Only JSON crosses in or out."""

import atexit
import json
import re
import sys
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, Self

from pydantic_monty import (
    FunctionSnapshot,
    Monty,
    MontyClassProxy,
    MontyComplete,
    MontyError,
    MontyRuntimeError,
    NameLookupSnapshot,
)

from blocks.support.errors import TeachbackError
from students.environments.mending import mended, support
from students.types import EnvironmentFault

MAX_SECONDS = 2.0  # of the processor, for each step: loading, one call, or grading
_CPU_CLOCK = sys.platform == "linux"  # elsewhere Monty has only the wall clock, so a step gets far longer
_WALL_SECONDS = 10 * MAX_SECONDS
_STALLED_SECONDS = 120.0  # after which a step that has not used up its processor time is given up
MAX_MEMORY = 128 * 2**20
MAX_VALUE = 1_000_000  # characters of JSON coming out
_MOST_HOST_CALLS = 5000  # in an episode
_MOST_PARTS = 50_000  # of a value that `contents` reads

_PRELUDE = """
import json as _teachback_json
def _teachback_call(name, arguments):
    return _teachback_json.loads(_teachback_host(_teachback_json.dumps([name, arguments])))
"""


class Raised(EnvironmentFault):
    """The code raised an ordinary exception, and the interpreter can go on."""

    def __init__(self, summary: str, place: str) -> None:
        super().__init__(summary + place)
        self.summary = summary


@cache
def _pool() -> Monty:
    # Each live interpreter holds a process, so a batch of episodes needs far more than the default of one a core.
    pool = Monty(max_processes=2048, request_timeout=_STALLED_SECONDS, execution_clock="cpu" if _CPU_CLOCK else "wall")
    pool.__enter__()
    atexit.register(pool.__exit__, None, None, None)
    return pool


def _discard(stream: str, text: str) -> None:
    """Authored code may print; nobody reads it."""


class Sandbox:
    """One interpreter that has run `source`. It has no files, network or environment variables.

    Its code can call the host's `functions` by name. In place of source, it takes what another's `save` returned.
    """

    def __init__(self, source: str | bytes, functions: Mapping[str, Callable[..., Any]] | None = None) -> None:
        self._stack, self._functions = ExitStack(), dict(functions or {})
        self._session = self._stack.enter_context(
            _pool().checkout(
                script_name="environment.py",
                limits={
                    "max_feed_duration_secs": MAX_SECONDS if _CPU_CLOCK else _WALL_SECONDS,
                    "max_memory": MAX_MEMORY,
                    "max_suspensions": _MOST_HOST_CALLS,
                },
                assert_message_annotations=False,  # they would show a student the values in a failed `assert`
                os_policy={"sleep": "zero", "datetime": "call_host"},  # no escape from the time limit; no clock
            )
        )
        try:
            if isinstance(source, bytes):
                with _faults():
                    self._session.load_session(source)
            else:
                code = mended(source)
                self.run(support(code))
                self.run(code + "\nNone")
                self.run(_PRELUDE)
        except BaseException:
            self.close()
            raise

    def run(self, code: str, **inputs: Any) -> Any:
        with _faults():
            return self._session.feed_run(code, inputs=inputs, external_lookup=self._functions, print_callback=_discard)

    def value(self, expression: str, **inputs: Any) -> Any:
        return _from_json(self.run(f"_teachback_json.dumps({expression})", **inputs))

    def contents(self, expression: str) -> Any:
        """Return any value as JSON data, with each object as its attributes, or None if it cannot leave the sandbox."""
        try:
            return _as_data(self.run(expression), iter(range(_MOST_PARTS)))
        except (EnvironmentFault, RecursionError):
            return None

    def save(self) -> bytes:
        with _faults():
            return self._session.dump()

    def converse(self, expression: str, **inputs: Any) -> Generator[tuple[Any, Any], Any, Any]:
        """Evaluate `expression`, yielding at each `_teachback_call(name, arguments)`. Send the call's output back."""
        with _faults():
            step = self._session.feed_start(
                f"_teachback_json.dumps({expression})",
                inputs=inputs,
                external_lookup=self._functions,
                print_callback=_discard,
            )
            while not isinstance(step, MontyComplete):
                if isinstance(step, FunctionSnapshot) and step.function_name == "_teachback_host":
                    name, arguments = _from_json(step.args[0])
                    step = step.resume({"return_value": json.dumps((yield name, arguments))})
                elif isinstance(step, FunctionSnapshot | NameLookupSnapshot):
                    step = step.resume_auto()  # anything but one of the functions raises in the sandbox
                else:
                    raise EnvironmentFault("Asynchronous code is not available.")
        return _from_json(step.output)

    def close(self) -> None:
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def _as_data(value: Any, allowance: Iterator[int]) -> Any:
    """Shared parts are written out each time, so `allowance` ends a value that would grow without bound."""
    if next(allowance, None) is None:
        raise EnvironmentFault("The value is too large.")
    if isinstance(value, MontyClassProxy):
        value = value.attributes
    if isinstance(value, dict):
        return {str(key): _as_data(inner, allowance) for key, inner in value.items()}
    if isinstance(value, list | tuple | set | frozenset | deque):
        ordered = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        return [_as_data(inner, allowance) for inner in ordered]
    return value if value is None or isinstance(value, str | int | float) else re.sub(r" at 0x\w+", "", str(value))


def _from_json(text: Any) -> Any:
    if not isinstance(text, str) or len(text) > MAX_VALUE:
        raise EnvironmentFault(f"It returned more than {MAX_VALUE:,} characters.")
    try:
        return json.loads(text, parse_constant=lambda _: None)  # NaN and Infinity are not JSON
    except (ValueError, RecursionError) as error:
        raise EnvironmentFault(f"It returned a value that is not JSON: {error}") from error


@contextmanager
def _faults() -> Iterator[None]:
    began = time.monotonic()
    try:
        yield
    except MontyRuntimeError as error:
        if isinstance(error.exception(), TimeoutError):
            raise EnvironmentFault(f"It ran past the time limit of {MAX_SECONDS:g} s.") from error
        if isinstance(error.exception(), MemoryError):
            raise EnvironmentFault(f"It ran past the memory limit of {MAX_MEMORY >> 20} MB.") from error
        frames = [frame for frame in error.traceback() if frame.filename == "<python-input-1>"]
        place = f" (line {frames[-1].line})" if frames else ""
        raise Raised(error.display("type-msg")[:500], place) from error
    except MontyError as error:
        if getattr(error, "timed_out", False):
            if time.monotonic() - began >= _STALLED_SECONDS:
                raise TeachbackError("This machine is too busy to run the sandbox. Try again later.") from error
            raise EnvironmentFault(f"It ran past the time limit of {MAX_SECONDS:g} s.") from error
        raise EnvironmentFault(f"The sandbox could not run it: {str(error)[:500]}") from error
