"""The environment for HUD: a task template, and the tools as an MCP capability."""

import asyncio
import socket
from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Any

import uvicorn
from fastmcp import FastMCP
from fastmcp.tools import Tool, ToolResult
from hud import Environment, Taskset
from hud.capabilities import Capability

from students.export.session import Exported, Session, Split, parameters, seeds

__all__ = ["env", "episode", "exported", "taskset"]


@dataclass
class _Live:
    """A tool call does not say which task it belongs to, so a process plays one episode at a time."""

    session: Session | None = None
    server: tuple[uvicorn.Server, asyncio.Task[None]] | None = None


class _Forwarded(Tool):
    """FastMCP neither checks nor converts its arguments, so a bad call gets the contract's error and is counted."""

    async def run(self, arguments: dict[str, Any]) -> ToolResult:
        if _live.session is None:
            raise RuntimeError("No task has been started.")
        return ToolResult(content=_live.session.call(self.name, arguments))


exported, _live = Exported.here(), _Live()
env = Environment(exported.name.replace("_", "-"))


@env.initialize
async def _serve_tools() -> None:
    tools = [
        _Forwarded(name=t.name, description=t.summary or t.description, parameters=parameters(t))
        for t in exported.tools
    ]
    app = FastMCP(env.name, tools=tools).http_app(json_response=True, stateless_http=True)
    server, listener = uvicorn.Server(uvicorn.Config(app, log_level="warning")), socket.create_server(("127.0.0.1", 0))
    env.add_capability(Capability.mcp(url=f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"))
    _live.server = server, asyncio.create_task(server._serve([listener]))  # noqa: SLF001 - `serve` takes the signals


@env.shutdown
async def _stop_tools() -> None:
    if _live.server:
        server, serving = _live.server
        server.should_exit = True
        await serving


@env.template(description="One task, drawn from the seed.")
async def episode(seed: str) -> AsyncGenerator[Any, Any]:
    """The seed is text, since many JSON readers would round its 62 bits."""
    if _live.session is not None:
        raise RuntimeError("This process is playing another episode. Use SubprocessRuntime to play several at once.")
    session = _live.session = exported.open(int(seed))
    try:
        answer = yield session.task
        yield session.finish(answer or "")
    finally:
        _live.session = None
        session.close()


def taskset(count: int = 100, split: Split = "train") -> Taskset:
    return Taskset(env.name, [episode(str(seed)) for seed in seeds(count, split)])


tasks = taskset(split="test")  # what HUD's command line finds in this file
