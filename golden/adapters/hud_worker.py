"""Plays a HUD taskset for `golden.adapters.hud`, in its own process: HUD patches other libraries as it is imported.

It imports HUD once. For each socket that it is sent, it forks a child that loads the user's code afresh and serves one
request over that socket, in JSON Lines. So no state passes between episodes. It ends when its own socket closes.
"""

import asyncio
import json
import os
import signal
import socket
import sys
import traceback
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import IO, Any

import fastmcp.server.http  # noqa: F401 - most environments need it, and it is slow to import
from hud import LocalRuntime, Run, Taskset, connect


async def _serve(line: IO[str]) -> None:
    def say(value: Any) -> None:
        print(json.dumps({"value": value}), file=line, flush=True)

    async def hear() -> Any:
        return json.loads(await asyncio.to_thread(line.readline) or "null")

    say(os.getpid())
    request = await hear()
    source = Path(request["source"])
    os.chdir(folder := source if source.is_dir() else source.parent)
    sys.path.insert(0, str(folder))
    tasks = await asyncio.to_thread(Taskset.from_file, source)
    if request["slug"] is None:
        return say([task.model_dump(mode="json", include={"slug", "validation", "columns"}) for task in tasks])
    async with _started(tasks[request["slug"]], folder) as (client, prompt):
        servers = [await client.open(b.name) for b in client.manifest.bindings if b.protocol.startswith("mcp/")]
        offered = [(tool, server) for server in servers for tool in await server.list_tools()]
        owners = {tool.name: server for tool, server in offered}
        if len(owners) < len(offered):
            raise ValueError("Two of its MCP servers have a tool of the same name.")
        say({"prompt": prompt, "tools": [tool.model_dump(mode="json") for tool, _ in offered]})
        while request := await hear():
            if "answer" in request:
                say(await client.grade(request))
            else:
                say((await owners[request["name"]].call_tool(**request)).model_dump(mode="json"))
    return None


@asynccontextmanager
async def _started(task: Any, folder: Path) -> AsyncIterator[tuple[Any, str]]:
    if task.runtime_config or task.verifier:
        raise ValueError("It needs a container or a verifier task. Only tasks that run in one process are played.")
    async with LocalRuntime(task._env or folder)(task) as address, connect(address) as client:
        if others := [b.protocol for b in client.manifest.bindings if not b.protocol.startswith("mcp/")]:
            raise ValueError(f"It needs the capability {others[0]}. Students have only MCP tools.")
        run = Run(client, task.id, task.args)
        run.prompt = (await client.start_task(task.id, task.args)).get("prompt")
        if any(message.content.type != "text" for message in run.prompt_messages):
            raise ValueError("Its prompt is not all text.")
        yield client, run.prompt_text


def _child(connection: socket.socket) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.setsid()  # so that whatever it starts can be stopped with it
    line = connection.makefile("rw", encoding="utf-8")
    try:
        asyncio.run(_serve(line))
    except BaseException as error:
        with suppress(OSError):
            print(json.dumps({"error": "".join(traceback.format_exception_only(error)).strip()}), file=line, flush=True)


def main(control: socket.socket) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # children are reaped as they end
    while received := socket.recv_fds(control, 1, 1)[1]:
        with socket.socket(fileno=received[0]) as connection:
            connection.set_inheritable(False)
            if os.fork() == 0:
                control.close()
                _child(connection)
                os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])))
