"""Checks before anything is paid for: keys, tool calling, disk and memory. `teachback doctor` runs them too."""

import difflib
import shutil
from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any, Protocol

import psutil

from blocks.support.errors import TeachbackError
from builder.authoring.settings import EndpointAuthor
from builder.engine.benchmarks import catalog, tools_of
from builder.engine.jobs.work import Setting
from builder.engine.settings import Golden
from builder.engine.stages import Check, Machine
from builder.engine.workers import Workers
from builder.home import home
from students.policies.hosted.chat import Chat, Completion, EndpointFailure, KeyRefused, NoSuchModel, RequestRefused
from students.policies.hosted.model_list import model_names
from students.policies.hosted.settings import Endpoint
from students.policies.hosted.spending import Ledger
from students.rendering.formats import Message, TextFormat, split_thinking
from students.types import Episode, Parameter, Tool

GB = 1e9
PROBE_TOKENS = 256
_THINKING_PROBE_TOKENS = 4096  # for a model that was still thinking after PROBE_TOKENS
_TOOL = Tool(
    name="get_weather", description="Gives the weather in a city right now.", parameters=(Parameter(name="city"),)
)
_HELLO: list[Message] = [{"role": "user", "content": "Say OK."}]
_USE_TEXT = 'Set tool_calls = "text" for this model.'
_PROBE = Episode(key="probe", task="What is the weather in Oslo right now? Use the tool.", tools=(_TOOL,))


class _WithEndpoints(Protocol):
    @property
    def golden(self) -> Sequence[Golden]: ...

    @property
    def hosted(self) -> Sequence[Endpoint]: ...

    def endpoints(self) -> list[Endpoint]: ...


def check_endpoint(endpoint: Endpoint, ledger: Ledger | None = None, *, tools: bool = False) -> Check:
    """Send one short request. A bad key, address, model or setting is an error, and so is an empty account.

    A server that is merely down is a warning: its lane will fail and the contest go on.
    """
    name = f"{endpoint.model} at {endpoint.base_url}"
    try:
        chat = Chat(
            endpoint.model_copy(update={"retries": min(endpoint.retries, 1), "timeout": min(endpoint.timeout, 120)}),
            ledger,
        )
    except TeachbackError as error:
        return Check(name=name, status="error", message=str(error))
    try:
        if tools:
            return _check_tool_calls(chat, name)
        _ask(chat, _HELLO, None, 16)
    except NoSuchModel as failure:
        return Check(name=name, status="error", message=f"{failure}{_near_names(endpoint)}")
    except EndpointFailure as failure:
        lasting = isinstance(failure, KeyRefused | RequestRefused)
        return Check(name=name, status="error" if lasting else "warning", message=str(failure))
    return Check(name=name, status="ok", message="It answers.")


def _near_names(endpoint: Endpoint) -> str:
    """A sentence to append, if the server lists models with names like the one that it does not have."""
    try:
        near = difflib.get_close_matches(endpoint.model, set(model_names(endpoint)) - {endpoint.model})
    except EndpointFailure:
        return ""
    return f" Did you mean {' or '.join(near)}?" if near else ""


def check_endpoints(contest: _WithEndpoints, ledger: Ledger | None = None) -> list[Check]:
    """Authors, simulated users and judges need only answer.

    Models that play must call tools, if what they play has any.
    """
    with_tools = (not catalog().installed(golden.name) or tools_of(golden) for golden in contest.golden)
    toolless = contest.hosted if contest.hosted and not any(with_tools) else ()
    talkers = [*toolless, getattr(contest, "user", None), getattr(contest, "judge", None)]
    checks = []
    for endpoint in contest.endpoints():
        if talks := endpoint in talkers:
            talkers.remove(endpoint)  # the same model may be listed again, in a role that does call tools
        checks.append(check_endpoint(endpoint, ledger, tools=not (talks or isinstance(endpoint, EndpointAuthor))))
    return checks


def _ask(chat: Chat, messages: list[Message], tools: list[dict[str, Any]] | None, most: int) -> Completion:
    try:
        return chat.complete(messages, tools, max_tokens=most)
    except RequestRefused:  # perhaps only for its small limit, as when a thinking budget is larger
        return chat.complete(messages, tools)


def _probe(chat: Chat, messages: list[Message], tools: list[dict[str, Any]] | None = None) -> Completion:
    reply = _ask(chat, messages, tools, PROBE_TOKENS)
    if reply.at_our_limit and not reply.calls and not split_thinking(reply.text)[1]:
        return chat.complete(messages, tools, max_tokens=_THINKING_PROBE_TOKENS)
    return reply


def _check_tool_calls(chat: Chat, name: str) -> Check:
    if chat.endpoint.tool_calls == "text":
        text = TextFormat(describe_tools=True)
        called = bool(text.read(_probe(chat, text.messages(_PROBE)).text, _PROBE.tools).calls)
    else:
        messages = [{"role": "user", "content": _PROBE.task}]
        offer = partial(_probe, chat, messages, [_TOOL.function_schema()])
        try:
            offered = offer()
        except KeyRefused:
            raise
        except EndpointFailure:  # servers refuse tools with a 400, a 404 or a 500, so the same is asked without them
            _ask(chat, messages, None, 16)
            try:
                offered = offer()
            except EndpointFailure as failure:
                return Check(name=name, status="error", message=f"The server refuses tools. {_USE_TEXT} {failure}")
        called = bool(offered.calls)
        # A prompt that is no longer with the tools than without never held them.
        if (
            not called
            and offered.prompt_tokens
            and offered.prompt_tokens == _ask(chat, messages, None, 16).prompt_tokens
        ):
            return Check(name=name, status="error", message=f"The server drops tools. {_USE_TEXT}")
    if called:
        return Check(name=name, status="ok", message="It answers and calls tools.")
    return Check(name=name, status="warning", message="It answers, but did not call the tool that it was offered.")


def check_disk(needed: float = GB) -> Check:
    free = shutil.disk_usage(home()).free
    message = f"{free / GB:.1f} GB free in {home()}; about {needed / GB:.1f} GB needed."
    return Check(name="disk", status="ok" if free >= needed else "error", message=message)


def memory_available(machine: Machine) -> float:
    return psutil.virtual_memory().available if machine.device_memory is None else machine.device_memory


def workers_that_fit(machine: Machine, wanted: int, *, chosen: bool, cards: int = 1) -> int:
    """As many as memory holds. A number that the user has `chosen` stands, unless the `cards` cannot hold them.

    One worker leaves a card idle while Python prepares its next kernel, so several share it where they can.
    """
    room = min(wanted, cards * max(1, int(memory_available(machine) / machine.memory_needed)))
    if machine.device == "cpu":
        return wanted if chosen else room
    if chosen:
        return room
    sharing = int(psutil.virtual_memory().available / machine.host_memory_needed) if machine.host_memory_needed else 0
    return min(room, max(cards, sharing))


def check_machine(setting: Setting, workers: Workers) -> tuple[Machine, list[Check]]:
    if missing := [tracker for tracker in setting.recipe.report_to if not find_spec(tracker)]:
        raise TeachbackError(f"recipe.report_to names what is not installed. Run: pip install {' '.join(missing)}")
    [machine] = workers.run([("machine:survey", (setting,))])
    slow = [Check(name="speed", status="warning", message=machine.slow_path)] if machine.slow_path else []
    return machine, [*check_student(machine, setting.limits.max_tokens), check_disk(GB / 2 + machine.download), *slow]


def check_student(machine: Machine, max_tokens: int) -> list[Check]:
    free, needed = memory_available(machine), machine.memory_needed
    least = machine.memory_least or needed / 2
    advice = " Lower decoding.batch or limits.max_tokens, or choose a smaller student." * (free < needed)
    memory = Check(
        name="memory",
        status="ok" if free >= needed else "warning" if free >= least else "error",
        message=(
            f"{free / GB:.1f} GB free on {machine.device}; a student of {machine.parameters / 1e6:,.0f}M "
            f"parameters needs about {needed / GB:.1f} GB.{advice}"
        ),
    )
    if machine.context and machine.context < max_tokens:
        message = (
            f"The student's context is {machine.context:,} tokens. Set limits.max_tokens, now {max_tokens:,}, to "
            "no more."
        )
        return [memory, Check(name="context", status="error", message=message)]
    return [memory]
