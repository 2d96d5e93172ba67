"""An episode of a framework that calls the model itself. We are that model, at an OpenAI endpoint on loopback.

The framework's first request holds the task and the tools. Each call is our reply to one request, and its output is the
last message of the next. The student's tokens never leave Teachback's own episode loop.
"""

import json
import threading
from collections.abc import Callable
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import SimpleQueue
from typing import Any

from .base import Episode, Refusal, tool_output

MODEL = "student"


class Served(Episode):
    """`rollout` is given the endpoint's URL, plays one episode against it, and returns the reward."""

    def __init__(self, rollout: Callable[[str], Any], stack: ExitStack) -> None:
        self._events: SimpleQueue[Any] = SimpleQueue()  # each request, and at last the reward or an exception
        self._replies: SimpleQueue[dict[str, Any]] = SimpleQueue()
        self._calls, self._reward = 0, None
        server = ThreadingHTTPServer(("127.0.0.1", 0), _handler(self._events, self._replies))
        url = f"http://127.0.0.1:{stack.enter_context(server).server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        threading.Thread(target=self._run, args=(rollout, url), daemon=True).start()
        stack.callback(server.shutdown)
        stack.callback(self._leave)
        if (request := self._next()) is None:
            raise Refusal("It ended without asking the model anything.")
        said = [(message["role"] in ("system", "developer"), _text(message)) for message in request["messages"]]
        self.instruction = "\n\n".join(text for is_system, text in said if is_system)
        self.task = "\n\n".join(text for is_system, text in said if not is_system)
        functions = [tool["function"] for tool in request.get("tools") or ()]
        self.tools = [
            {"name": f["name"], "description": f.get("description"), "schema": f.get("parameters") or {}}
            for f in functions
        ]

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        self._calls += 1
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"id": f"call{self._calls}", "index": 0, "type": "function", "function": function}
        self._replies.put({"content": None, "tool_calls": [call]})
        if (request := self._next()) is None:
            return "The episode has ended."  # the framework shows no output after its last call
        return tool_output(_text(request["messages"][-1]))

    def grade(self, calls: list[dict[str, Any]], answer: str) -> Any:
        if not self.done:
            self._replies.put({"content": answer})
            if self._next() is not None:
                raise Refusal("It goes on after the student's answer. Only a task with tools and one answer is played.")
        return self._reward

    def _run(self, rollout: Callable[[str], Any], url: str) -> None:
        try:
            self._events.put(rollout(url))
        except BaseException as error:
            self._events.put(error)

    def _next(self) -> dict[str, Any] | None:
        """Wait for the next request. Returns None if the episode has ended instead."""
        if isinstance(event := self._events.get(), dict):
            return event
        self.done, self._reward = True, event
        if isinstance(event, BaseException):
            raise event
        return None

    def _leave(self) -> None:
        """End an episode that was given up, so that the framework stops its own processes."""
        while not self.done:
            self._replies.put({})
            self.done = not isinstance(self._events.get(), dict)


def _handler(events: Any, replies: Any) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            events.put(request := json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            if not (message := replies.get()):
                return self.send_error(400, "The episode was given up")
            streams = request.get("stream")
            choice = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
            choice["delta" if streams else "message"] = {"role": "assistant"} | message
            kind = "chat.completion.chunk" if streams else "chat.completion"
            body = json.dumps({"id": "reply", "created": 0, "model": MODEL, "object": kind, "choices": [choice]})
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream" if streams else "application/json")
            self.end_headers()
            self.wfile.write((f"data: {body}\n\ndata: [DONE]\n\n" if streams else body).encode())
            return None

        def log_message(self, *arguments: Any) -> None:
            """Requests are not logged."""

    return Handler


def _text(message: dict[str, Any]) -> str:
    if not isinstance(content := message.get("content") or "", list):
        return str(content)
    if any(part["type"] != "text" for part in content):
        raise Refusal("Its messages are not all text.")
    return "".join(part["text"] for part in content)
