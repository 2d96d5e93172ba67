"""A local HUD taskset. It is loaded afresh for each episode, since its tools keep their state in its module."""

import os
import sys
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

import fastmcp.server.http  # noqa: F401 - most environments need it, and it is slow to import
from anyio.from_thread import start_blocking_portal
from hud import LocalRuntime, Run, Taskset, connect

from .base import Episode, Refusal, Source, hash_files, tool_output

PACKAGE = "hud"


class Rollout(Episode):
    def __init__(self, task: Any, folder: Path, stack: ExitStack) -> None:
        self._portal = stack.enter_context(start_blocking_portal())
        started = self._portal.wrap_async_context_manager(_started(task, folder))
        self._client, self.task, offered = stack.enter_context(started)
        self._servers = {tool.name: server for tool, server in offered}
        if len(self._servers) < len(offered):
            raise Refusal("Two of its MCP servers have a tool of the same name.")
        self.tools = [{"name": t.name, "description": t.description, "schema": t.inputSchema} for t, _ in offered]

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        result = self._portal.call(partial(self._servers[name].call_tool, name=name, arguments=arguments))
        text = "\n".join(getattr(block, "text", f"[{block.type}]") for block in result.content)
        return {"error": text} if result.isError else tool_output(text)

    def grade(self, calls: list[dict[str, Any]], answer: str) -> Any:
        graded = self._portal.call(self._client.grade, {"answer": answer})
        if graded.get("isError"):
            raise Refusal(f"Its grader failed: {str(graded)[:200]}.")
        return graded["score"]


class Tasks(Source):
    def __init__(self, name: str) -> None:
        path = Path(name)
        os.chdir(folder := path if path.is_dir() else path.parent)
        sys.path.insert(0, str(folder))
        self._folder, self._taskset = folder, Taskset.from_file(path)
        self.tasks, self.fingerprint = [task.slug for task in self._taskset], hash_files({path, *folder.glob("*.py")})
        self.has_reference = any(self.solve(slug, None) for slug in self.tasks)

    def open(self, key: str, level: int | None, stack: ExitStack) -> Rollout:
        return Rollout(self._taskset[key], self._folder, stack)

    def solve(self, key: str, level: int | None) -> dict[str, Any] | None:
        row = self._taskset[key].model_dump(mode="json", include={"validation", "columns"})
        calls, answer = row["validation"], (row["columns"] or {}).get("answer")
        if calls is None and answer is None:
            return None
        return {"calls": calls, "answer": None if answer is None else str(answer)}


load = Tasks


@asynccontextmanager
async def _started(task: Any, folder: Path) -> AsyncIterator[tuple[Any, str, list[Any]]]:
    """Start a task, and yield its client, its prompt, and each tool with its server."""
    if task.runtime_config or task.verifier:
        raise Refusal("It needs a container or a verifier task. Only tasks that run in one process are played.")
    async with LocalRuntime(task._env or folder)(task) as address, connect(address) as client:  # noqa: SLF001
        if others := [b.protocol for b in client.manifest.bindings if not b.protocol.startswith("mcp/")]:
            raise Refusal(f"It needs the capability {others[0]}. Students have only MCP tools.")
        run = Run(client, task.id, task.args)
        run.prompt = (await client.start_task(task.id, task.args)).get("prompt")
        if any(message.content.type != "text" for message in run.prompt_messages):
            raise Refusal("Its prompt is not all text.")
        servers = [await client.open(binding.name) for binding in client.manifest.bindings]
        yield client, run.prompt_text, [(tool, server) for server in servers for tool in await server.list_tools()]
