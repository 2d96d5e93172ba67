"""An authored module as an environment, and its `solve` as a policy."""

import json
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from students.environments.contract import Module
from students.environments.sandbox import Raised, Sandbox
from students.environments.services import Host
from students.loop import play_one
from students.policies.scripted import Script, Scripted
from students.types import INSTRUCTION, Assignment, Call, Environment, EnvironmentFault, Episode, Limits, Policy

MAX_OUTPUT = 20_000  # characters of one tool's output
_ASK_USER = "ask_user"
_MOST_SAVED = 4 * 2**20  # bytes of one seed's interpreter
OUT_OF_RANGE = "grade() must return a number from 0 to 1"

_Talk = Generator[tuple[Any, Any], Any, Any]  # it yields a tool's name and arguments, and is sent the output


class AuthoredEnvironment:
    """One episode of a module in the sandbox. `saved` is what `save` returned for a new episode of the same seed."""

    def __init__(self, module: Module, seed: int, saved: bytes | None = None) -> None:
        self._module = module = module.for_seed(seed)
        self.tools, self._host = module.tools, Host(module.services)
        self.sandbox = Sandbox(saved or module.source, self._host.functions)
        if saved:
            return
        level = f", level={module.level or 1 + seed % module.levels}" if module.levels else ""
        try:
            with self._host.step():
                self.sandbox.run(f"_teachback_world = Environment(_teachback_seed{level})", _teachback_seed=seed)
        except EnvironmentFault as fault:
            self.close()
            raise EnvironmentFault(f"Environment(seed) failed: {fault}") from fault

    def task(self) -> str:
        task = self.ask_sandbox("task")
        if not isinstance(task, str) or not task.strip():
            raise EnvironmentFault("task() must return a string that is not empty.")
        return task

    @property
    def task_block(self) -> str:
        """The name of the spec's Task block that this episode is an instance of. Empty if the module does not say."""
        with suppress(Raised):  # it may be a helper that happens to have this name
            name = self._value("_teachback_world.task_block()") if self._module.has_task_block else ""
            return name[:200] if isinstance(name, str) else ""
        return ""

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        try:
            output = self._value(f"_teachback_world.{name}(**_teachback_in)", _teachback_in=arguments)
        except Raised as raised:
            return {"error": raised.summary}
        except EnvironmentFault as fault:
            raise EnvironmentFault(f"The tool {name} failed: {fault}") from fault
        if name == _ASK_USER and self._module.services.user and self._module.has_user_instructions:
            output = self._host.user_reply(
                self.task(), str(self.ask_sandbox("user_instructions")), " ".join(map(str, arguments.values()))
            )
        if len(json.dumps(output, ensure_ascii=False)) > MAX_OUTPUT:
            return {"error": f"The output is longer than the limit of {MAX_OUTPUT:,} characters."}
        return output

    def done(self) -> bool:
        return self._module.has_done and bool(self.ask_sandbox("done"))

    def grade(self, calls: Sequence[Call], answer: str) -> float:
        record = [call.model_dump(include={"name", "arguments", "output"}) for call in calls]
        reward = self.ask_sandbox("grade", record, answer)
        if not isinstance(reward, int | float) or not 0 <= reward <= 1 + 1e-9:
            raise EnvironmentFault(f"{OUT_OF_RANGE}, but it returned {str(reward)[:80]}.")
        return round(float(reward), 9)  # weights that sum to 1 may miss it by a rounding error

    def state(self) -> Any:
        """Return the world's attributes, or None if part of the world is in the project's data."""
        return None if self._module.writes_data else self.sandbox.contents("_teachback_world")

    def save(self) -> bytes | None:
        """Return the interpreter as it stands, or None if the host holds a part of this episode."""
        return self.sandbox.save() if self._host.untouched else None

    def close(self) -> None:
        self.sandbox.close()
        self._host.close()

    def _value(self, expression: str, **inputs: Any) -> Any:
        with self._host.step():
            return self.sandbox.value(expression, **inputs)

    def ask_sandbox(self, method: str, *arguments: Any) -> Any:
        try:
            return self._value(f"_teachback_world.{method}(*_teachback_in)", _teachback_in=list(arguments))
        except EnvironmentFault as fault:
            raise EnvironmentFault(f"{method}() failed: {fault}") from fault


class Worlds:
    """Opens one module's seeds again and again, and builds the world of each only once."""

    def __init__(self) -> None:
        self._saved: dict[int, bytes | None] = {}

    def open(self, module: Module, seed: int) -> AuthoredEnvironment:
        environment = AuthoredEnvironment(module, seed, self._saved.get(seed))
        if seed not in self._saved:
            saved = environment.save()
            self._saved[seed] = saved if saved and len(saved) <= _MOST_SAVED else None
        return environment


def open_episode(module: Module, seed: int) -> Environment:
    own = module.for_seed(seed)
    return own.runner.open(seed, own.level) if own.runner else AuthoredEnvironment(own, seed)


def assignments(module: Module, seeds: Iterable[int], *, hinted: bool = False) -> list[Assignment]:
    instruction = f"{INSTRUCTION}\nHint: {module.hint}" if hinted else INSTRUCTION
    return [Assignment(str(seed), partial(open_episode, module, seed), instruction) for seed in seeds]


def grouped(module: Module, seeds: Iterable[int], size: int, *, hinted: bool = False) -> list[Assignment]:
    """`size` tries at each seed in turn, keyed `seed/try`."""
    return [
        replace(one, key=f"{one.key}/{n}") for one in assignments(module, seeds, hinted=hinted) for n in range(size)
    ]


def solver(module: Module, seed_of: Callable[[Episode], int] | None = None, worlds: Worlds | None = None) -> Policy:
    """The module's own solution, as a policy. `seed_of` is for episodes whose keys are not their seeds.

    `solve` runs in a sandbox with no Environment class, so it sees what a student sees. A `reference` sees the world.
    """

    def script(episode: Episode) -> Script:
        seed = (seed_of or seed_in)(episode) if module.choose or module.sees_world or module.runner else 0
        own = module.for_seed(seed)
        if own.runner:
            return (yield from own.runner.solve(seed, own.level))
        name = "reference" if own.sees_world else "solve"
        talk = with_world(own, seed, name, worlds=worlds) if own.sees_world else _solve(own, episode)
        answer = yield from as_script(name, talk)
        if not isinstance(answer, str):
            raise EnvironmentFault(f"{name}() must return a string.")
        return answer

    return Scripted(script)


def reference_episode(module: Module, seed: int, limits: Limits) -> Episode:
    """The module's own solution of a seed. It asks no model, so it costs nothing."""
    own = module.for_seed(seed).without_models()
    worlds = Worlds() if own.sees_world else None
    opener = partial(worlds.open if worlds else open_episode, own, seed)
    return play_one(Assignment(str(seed), opener), solver(own, worlds=worlds), limits)


def seed_in(episode: Episode) -> int:
    """Keys are `seed`, `seed/try` or `hinted seed/try`."""
    return int(episode.key.split("/")[0].split()[-1])


def _solve(module: Module, episode: Episode) -> _Talk:
    with Sandbox(module.solver_source) as sandbox:
        return (yield from sandbox.converse("solve(_teachback_in, _teachback_call)", _teachback_in=episode.task))


def with_world(module: Module, seed: int, function: str, *arguments: Any, worlds: Worlds | None = None) -> _Talk:
    """The function gets a twin of the episode's world, so it can change the real one only by its calls."""
    with closing((worlds.open if worlds else AuthoredEnvironment)(module.without_models(), seed)) as twin:
        expression = f"{function}(_teachback_world, *_teachback_in, _teachback_call)"
        return (yield from twin.sandbox.converse(expression, _teachback_in=list(arguments)))


def as_script(function: str, talk: _Talk) -> Generator[Call, Any, Any]:
    try:
        with closing(talk):
            output = None
            while True:
                try:
                    name, arguments = talk.send(output)
                except StopIteration as end:
                    return end.value
                if not isinstance(name, str) or not isinstance(arguments, dict):
                    raise EnvironmentFault("call() takes a tool's name and a dict of arguments.")
                output = yield Call(name=name, arguments=arguments)
    except EnvironmentFault as fault:
        raise EnvironmentFault(f"{function}() failed: {fault}") from fault
