"""An OpenAI-compatible endpoint on loopback, for any source of turns."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from blocks.support.errors import SetOption, TeachbackError
from students.serving.wire import BadRequest, ChatRequest, completion, events
from students.types import Turn

LONGEST_BODY = 8_000_000  # bytes

Respond = Callable[[ChatRequest], Turn]


class ChatServer(ThreadingHTTPServer):
    """Answers each request with `respond`, on the request's own thread. It serves for the length of a `with` block."""

    request_queue_size = 256  # past the default of 5, a client waits a second to connect

    def __init__(self, respond: Respond, model: str = "student", port: int = 0) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise TeachbackError(f"Cannot listen on port {port}: {error.strerror}.", SetOption("port")) from error
        self.respond, self.model, self.url = respond, model, f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown()
        self.server_close()

    def finish_request(self, request: Any, client_address: Any) -> None:
        with suppress(ConnectionError):  # the client has gone
            super().finish_request(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: ChatServer
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_GET(self) -> None:
        if self._is_for("/v1/models"):
            model = {"id": self.server.model, "object": "model", "created": 0, "owned_by": "teachback"}
            self._send(200, json.dumps({"object": "list", "data": [model]}))

    def do_POST(self) -> None:
        if not self._is_for("/v1/chat/completions"):
            return None
        if self.headers.get_content_type() != "application/json":  # which no foreign web page may send
            return self._refuse(415, "The content type must be application/json.")
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or len(length) > 12 or int(length) > LONGEST_BODY:
            return self._refuse(413, f"The body must state its length, of at most {LONGEST_BODY:,} bytes.")
        try:
            request = ChatRequest.read(self.rfile.read(int(length)))
            turn = self.server.respond(request)
        except BadRequest as error:
            return self._refuse(400, str(error))
        except Exception as error:
            return self._refuse(500, f"{type(error).__name__}: {error}")
        if turn.failure is not None:
            return self._refuse(500, turn.failure)
        reply = completion(turn, self.server.model)
        if request.body.get("stream"):
            return self._send(200, "".join(events(reply)), "text/event-stream")
        return self._send(200, json.dumps(reply))

    def log_message(self, format: str, *arguments: Any) -> None:
        """Requests are not logged."""

    def _is_for(self, path: str) -> bool:
        """Refuse a request for another path, or for another host's name, which a web page could point at loopback."""
        if self.headers.get("Host", "").partition(":")[0] not in ("127.0.0.1", "localhost"):
            self._refuse(403, "This server answers only as 127.0.0.1 or localhost.")
        elif self.path.partition("?")[0] != path:
            self._refuse(404, "This server has only GET /v1/models and POST /v1/chat/completions.")
        else:
            return True
        return False

    def _refuse(self, status: int, message: str) -> None:
        self.close_connection = True  # the body may be unread
        kind = "server_error" if status == 500 else "invalid_request_error"
        self._send(status, json.dumps({"error": {"message": message, "type": kind}}))

    def _send(self, status: int, text: str, kind: str = "application/json") -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body := text.encode())))
        if self.close_connection:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)
