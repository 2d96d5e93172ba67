# mypy: disable-error-code="import-not-found, misc, method-assign"
"""One sample of an Inspect task as an episode.

Inspect's solver asks a model, while our loop asks an environment. So the solver runs on an event loop in another
thread, with a model that hands each request over to the episode and waits for the student's turn.
"""

import asyncio
import json
import re
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache
from queue import Empty, SimpleQueue
from typing import Any

from inspect_ai._eval.task.generate import task_generate
from inspect_ai._eval.task.run import resolve_plan
from inspect_ai._eval.task.util import sample_messages
from inspect_ai._util.registry import registry_unqualified_name
from inspect_ai.log._samples import active_sample
from inspect_ai.log._transcript import Transcript, init_transcript
from inspect_ai.model import (
    ChatMessageSystem,
    ChatMessageUser,
    GenerateConfig,
    Model,
    ModelName,
    ModelOutput,
    get_model,
)
from inspect_ai.model._call_tools import prepare_tools
from inspect_ai.model._model import init_active_model, init_model_roles
from inspect_ai.scorer import Target
from inspect_ai.solver import TaskState
from inspect_ai.solver._task_state import sample_state, set_sample_state
from inspect_ai.util import LimitExceededError
from inspect_ai.util._store import init_subtask_store

from blocks.support.files import suggest
from golden.adapters.inspect.values import worth
from students.environments.outside.process import MAX_SECONDS
from students.types import Call, EnvironmentFault, Tool

_STUDENT = "student"
_LOCAL_PROVIDERS = ("hf", "vllm", "sglang", "ollama", "llama-cpp-python", "mockllm")  # they charge nothing

_refused_models: ContextVar[list[str]] = ContextVar("refused models")  # it is set while a sample is played


@dataclass
class _Step:
    """Where the solver stands: it has asked the model and waits for `reply`, or it has ended with a reward."""

    messages: list[Any]
    tools: list[Any] = field(default_factory=list)
    stops: Sequence[str] = ()  # the reply ends before the first of these
    reply: "Future[Any]" = field(default_factory=Future)
    reward: float | None = None


class Rollout:
    def __init__(self, task: Any, sample: Any, score: str | None) -> None:
        self._steps: SimpleQueue[_Step | Exception] = SimpleQueue()
        self._running = asyncio.run_coroutine_threadsafe(_play(task, sample, score, self._steps), _event_loop())
        self._step = self._next()
        if fault := "Its solver never asks the model." if self.done() else not_text(self._step.messages):
            self.close()
            raise EnvironmentFault(fault)
        self._prompt = _prompt(self._step.messages)
        self.tools = tuple(
            Tool.from_schema(t.name, t.description, t.parameters.model_dump(exclude_none=True))
            for t in self._step.tools
        )

    def task(self) -> str:
        return self._prompt

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        output = ModelOutput.for_tool_call(_STUDENT, name, arguments, content="")
        self._answer(output)
        id = output.message.tool_calls[0].id
        if not (results := [m for m in self._step.messages if m.role == "tool" and m.tool_call_id == id]):
            return {"sent": True}  # the solver scores the call without running it
        if results[-1].error:
            return {"error": results[-1].error.message}
        with suppress(ValueError):
            if isinstance(value := json.loads(results[-1].text, parse_constant=str), dict | list):
                return value
        return results[-1].text

    def done(self) -> bool:
        return self._step.reward is not None

    def grade(self, calls: Sequence[Call], answer: str) -> float:
        if not self.done():
            stops = "|".join(re.escape(stop) for stop in self._step.stops if stop)
            self._answer(ModelOutput.from_content(_STUDENT, re.split(stops, answer)[0] if stops else answer))
        if not self.done() and self._step.tools:  # an agent would be urged on, but here an answer ends the episode
            self._answer(None)
        if self._step.reward is None:
            raise EnvironmentFault("Its solver asks the model again after its answer, and an episode has one answer.")
        return self._step.reward

    def close(self) -> None:
        self._running.cancel()

    def _answer(self, output: Any) -> None:
        self._step.reply.set_result(output)
        self._step = self._next()

    def _next(self) -> _Step:
        try:
            step = self._steps.get(timeout=MAX_SECONDS)
        except Empty:
            self.close()
            raise EnvironmentFault(f"It ran past the time limit of {MAX_SECONDS} s.") from None
        if isinstance(step, Exception):
            said = str(step) if isinstance(step, EnvironmentFault) else f"{type(step).__name__}: {step}"
            raise EnvironmentFault(said[:500]) from step
        return step


def not_text(messages: Sequence[Any]) -> str | None:
    """Why a student cannot read these messages, if it cannot."""
    parts = (part for message in messages if not isinstance(message.content, str) for part in message.content)
    other = next((part.type for part in parts if part.type not in ("text", "reasoning")), None)
    return other and f"Its prompt holds {other} content, and students read only text."


class _Student(Model):
    """The model that the solver sees. Nothing is cached or retried, since no request leaves the process."""

    def __init__(self, task: Any, steps: "SimpleQueue[_Step | Exception]") -> None:
        super().__init__(_placeholder().api, task.config)
        self._steps, self._limit, self.scoring = steps, task.message_limit, False

    async def generate(
        self, input: Any, tools: Any = (), tool_choice: Any = None, config: Any = None, *others: Any, **more: Any
    ) -> Any:
        if self.scoring:
            raise EnvironmentFault(
                "Its scorer needs a model to judge, and none is named. If the task has an argument for that, name a "
                "local model in it."
            )
        messages = [ChatMessageUser(content=input)] if isinstance(input, str) else list(input)
        if not self._limit or len(messages) < self._limit:
            system = [ChatMessageSystem(content=self.config.system_message)] if self.config.system_message else []
            stops = self.config.merge(config or GenerateConfig()).stop_seqs or ()
            self._steps.put(step := _Step(system + messages, (await prepare_tools(tools)).base_tools, stops))
            if (output := await asyncio.wrap_future(step.reply)) is not None:
                return output
        raise LimitExceededError("message", value=len(messages), limit=len(messages))


async def _play(task: Any, sample: Any, score: str | None, steps: "SimpleQueue[_Step | Exception]") -> None:
    async def generate(state: Any, tool_calls: str = "loop", **settings: Any) -> Any:
        return await task_generate(model, state, tool_calls, False, task.config.merge(GenerateConfig(**settings)))

    _guard_models()
    _refused_models.set(refused := list[str]())
    try:
        model, sample = _Student(task, steps), deepcopy(sample)
        given = {"target": Target(sample.target), "choices": sample.choices, "metadata": sample.metadata or {}}
        state = TaskState(ModelName(model), sample.id, 1, sample.input, sample_messages(sample), **given)
        init_active_model(model, task.config)
        init_model_roles(task.model_roles or {})
        init_transcript(transcript := Transcript())
        init_subtask_store(state.store)
        set_sample_state(state)
        try:
            async with _as_active(task, sample, state, transcript):
                try:
                    state = await resolve_plan(task, None)(state, generate)
                except LimitExceededError:  # as in Inspect, the sample is scored as it stands
                    state = sample_state()
                model.scoring = state.completed = True
                reward = await _reward(task, state, score)
        finally:
            if task.cleanup:
                await task.cleanup(state)
        outcome: _Step | Exception = _Step(list(state.messages), reward=reward)
    except Exception as error:
        outcome = error
    if refused:  # the task may have caught the error, and scored without that model
        outcome = EnvironmentFault(
            f"It asks the hosted model {refused[0]}, and no cap would hold what that costs. If the task has an "
            f"argument for that model, name a local one ({', '.join(_LOCAL_PROVIDERS[:-1])})."
        )
    steps.put(outcome)


@cache
def _guard_models() -> None:
    """Make every hosted model of Inspect's fail, before any request, when one of our samples asks it."""
    unguarded = Model.generate

    async def generate(model: Any, *arguments: Any, **settings: Any) -> Any:
        refused = _refused_models.get(None)
        if refused is not None and ModelName(model).api not in _LOCAL_PROVIDERS:
            refused.append(str(ModelName(model)))
            raise EnvironmentFault("A task may not ask a hosted model.")
        return await unguarded(model, *arguments, **settings)

    Model.generate = generate


def _as_active(task: Any, sample: Any, state: Any, transcript: Any) -> Any:
    """Register the sample as running, which Inspect's agents require. The limits are the episode's, not Inspect's."""
    limits = dict.fromkeys(("message_limit", "token_limit", "cost_limit", "time_limit", "working_limit"))
    names = {"task": task.name, "model": _STUDENT, "eval_id": "", "log_location": "", "sample_uuid": state.uuid}
    return active_sample(sample=sample, epoch=1, fails_on_error=True, transcript=transcript, **limits, **names)


async def _reward(task: Any, state: Any, wanted: str | None) -> float:
    """The value of the scorer, or of the part of a score, that has this name. With no name, the first."""
    values: dict[str, Any] = {}
    state.scores = state.scores or {}
    for scorer in task.scorer:
        if (score := await scorer(state, state.target)) is not None:
            state.scores[name := registry_unqualified_name(scorer)] = score
            parts = score.value if isinstance(score.value, dict) else {name: score.value}
            values |= {part: (scorer, value) for part, value in parts.items()}
        if values and (name := wanted or next(iter(values))) in values:
            return worth(task, name, *values[name])
    raise EnvironmentFault(
        f"It has no score {wanted!r}. {suggest(wanted, list(values))}" if wanted else "It gave no score."
    )


def _prompt(messages: Sequence[Any]) -> str:
    """The messages as one text. Their roles are named only if they hold a dialogue, such as worked examples."""
    dialogue = any(message.role == "assistant" for message in messages)
    return "\n\n".join(f"{m.role.capitalize()}: " * (dialogue and m.role != "system") + m.text for m in messages)


@cache
def _placeholder() -> Any:
    return get_model("mockllm/model")


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True, name="inspect").start()
    return loop
