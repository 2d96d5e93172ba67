"""An OpenEnv server: one that runs at a URL, or an app that is served here, on loopback."""

import json
import socket
import threading
from contextlib import ExitStack
from typing import Any
from urllib.request import urlopen

import uvicorn
from openenv.core.generic_client import GenericEnvClient

from .base import SEEDS, Episode, Source, fingerprint, game_reward, import_named, tool_output

PACKAGE = "openenv"
REUSABLE = True
SUBMIT = "submit_answer"  # the tool through which our own exports take the answer


class Session(Episode):
    """A server with MCP tools offers those. Any other has the one tool `act`, whose inputs are its action's fields."""

    def __init__(self, url: str, seed: int, stack: ExitStack) -> None:
        with urlopen(f"{url}/schema") as response:
            action = json.load(response)["action"]
        action.get("properties", {}).pop("metadata", None)
        self._client, self._total = stack.enter_context(GenericEnvClient(base_url=url).sync()), 0.0
        opening = _shown(self._client.reset(seed=seed).observation)
        self.instruction = opening.pop("instruction", "")
        self.task = (
            text if len(opening) == 1 and isinstance(text := [*opening.values()][0], str) else json.dumps(opening)
        )
        self._is_mcp = action["title"] in ("Action", "CallToolAction")
        if self._is_mcp:
            listed = self._client.step({"type": "list_tools"}).observation["tools"]
            tools = [{"name": t["name"], "description": t["description"], "schema": t["input_schema"]} for t in listed]
        else:
            tools = [{"name": "act", "description": action.get("description", "Takes one action."), "schema": action}]
        self.tools = [tool for tool in tools if tool["name"] != SUBMIT]
        self._takes_answer = len(self.tools) < len(tools)

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        try:
            seen = self._step(name, arguments)
        except RuntimeError as error:  # the server refused the action
            return {"error": str(error)}
        if not self._is_mcp:
            return _shown(seen)
        if seen.get("error"):
            return {"error": seen["error"]["message"]}
        result = seen.get("result")
        result = result["data"] if isinstance(result, dict) and {"data", "content"} <= result.keys() else result
        return tool_output(result) if isinstance(result, str) else result

    def grade(self, calls: list[dict[str, Any]], answer: str) -> float:
        if self._takes_answer and not self.done:
            self._step(SUBMIT, {"answer": answer})
        return game_reward(self._total)

    def _step(self, name: str, arguments: dict[str, Any]) -> Any:
        action = {"type": "call_tool", "tool_name": name, "arguments": arguments} if self._is_mcp else arguments
        result = self._client.step(action)
        self._total, self.done = self._total + (result.reward or 0), result.done
        return result.observation


class Server(Source):
    def __init__(self, name: str) -> None:
        self._url = name.rstrip("/") if name.startswith(("http://", "https://")) else ""
        if not self._url:
            module, member = import_named(name)
            self._app, self.fingerprint = getattr(module, member or "app"), fingerprint(module) + member

    def open(self, key: int, level: int | None, stack: ExitStack) -> Session:
        self._url = self._url or self._serve()
        return Session(self._url, key % SEEDS, stack)

    def _serve(self) -> str:
        listener = socket.create_server(("127.0.0.1", 0))
        server = uvicorn.Server(uvicorn.Config(self._app, log_level="critical"))
        threading.Thread(target=server.run, args=([listener],), daemon=True).start()
        return f"http://127.0.0.1:{listener.getsockname()[1]}"


load = Server


def _shown(observation: dict[str, Any]) -> dict[str, Any]:
    """Return an observation without its metadata, unless that is all that it has."""
    own = {key: value for key, value in observation.items() if key != "metadata"}
    return own or dict(observation.get("metadata") or {})
