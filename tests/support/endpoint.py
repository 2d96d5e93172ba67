"""A stand-in for an OpenAI-compatible server, on loopback."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urljoin

from students.policies.hosted.settings import Endpoint


@dataclass
class Response:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0
    drip: float = 0  # seconds between the body's bytes, or between its events
    events: list | None = None  # sent as server-sent events, in place of the body. A callable is called, and not sent


def says(text, *calls, finish="stop", usage=(100, 20), delay=0):
    """A completion. Each call is `(name, arguments as text)`, sent with an empty id."""
    tool_calls = [{"id": "", "type": "function", "function": {"name": n, "arguments": a}} for n, a in calls]
    message = {"role": "assistant", "content": text, "tool_calls": tool_calls or None}
    counts = usage and {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)}
    return Response(
        {"choices": [{"index": 0, "message": message, "finish_reason": finish}], "usage": counts}, delay=delay
    )


def refuses(status, message="No.", **headers):
    return Response({"error": {"message": message}}, status, {k.replace("_", "-"): v for k, v in headers.items()})


class FakeEndpoint:
    """Answers with `respond(request)`. `script` sets that to a list of responses, the last one repeating."""

    def __init__(self, path="/v1"):
        self.requests, self.keys, self.most_at_once, self._now = [], [], 0, 0
        self.connections, self.paths, self.headers = 0, [], []
        self.route = None  # the path of a vendor's own API
        self.list_models = lambda headers: refuses(404)
        self.respond = lambda request: says("OK")
        fake, lock = self, threading.Lock()

        class Handler(BaseHTTPRequestHandler):
            protocol_version, disable_nagle_algorithm = "HTTP/1.1", True  # connections stay open, as real servers' do
            wbufsize = -1  # headers and body leave together

            def do_GET(self):
                self.answer(
                    fake.list_models(self.headers) if self.path.split("?")[0] == f"{path}/models" else refuses(404)
                )

            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                route = fake.route or ("responses" if "input" in request else "chat/completions")
                if (self.path, self.headers["Content-Type"]) != (urljoin(f"{path}/", route), "application/json"):
                    self.send_error(404)
                    return
                with lock:
                    fake.requests.append(request)
                    fake.paths.append(route)
                    fake.headers.append(self.headers)
                    fake.keys.append(self.headers["Authorization"])
                    fake._now += 1
                    fake.most_at_once = max(fake.most_at_once, fake._now)
                    response = fake.respond(request)
                time.sleep(response.delay)
                with lock:
                    fake._now -= 1
                self.answer(response) if response.events is None else self.stream(response)

            def stream(self, response):
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.send_header("Transfer-Encoding", "chunked")
                self.end_headers()
                for event in response.events:
                    if callable(event):
                        event()
                        continue
                    line = event if isinstance(event, str) else f"data: {json.dumps(event, ensure_ascii=False)}"
                    self.wfile.write(b"%x\r\n%s\n\n\r\n" % (len(line.encode()) + 2, line.encode()))
                    self.wfile.flush()
                    time.sleep(response.drip)
                self.wfile.write(b"0\r\n\r\n")

            def answer(self, response):
                body = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
                headers = {"Content-Type": "application/json", "Content-Length": len(body), **response.headers}
                self.send_response(response.status)
                for name, value in headers.items():
                    self.send_header(name, str(value))
                self.end_headers()
                for piece in (body[n : n + 1] for n in range(len(body))) if response.drip else [body]:
                    self.wfile.write(piece)
                    self.wfile.flush()
                    time.sleep(response.drip)

            def log_message(self, *arguments):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 256  # past the default of 5, a client waits a second to connect

            def finish_request(self, *connection):
                with lock:
                    fake.connections += 1
                with suppress(ConnectionError, json.JSONDecodeError):  # a client that is killed leaves half a request
                    super().finish_request(*connection)

        self._server = Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}{path}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def script(self, *responses):
        queue = list(responses)
        self.respond = lambda request: queue.pop(0) if len(queue) > 1 else queue[0]

    def settings(self, **changes):
        return Endpoint(**{"base_url": self.url, "model": "stand-in"} | changes)

    def close(self):
        self._server.shutdown()
        self._server.server_close()
