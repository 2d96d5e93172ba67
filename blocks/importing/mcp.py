"""Asking a local MCP server for its tools, over its standard input and output."""

import itertools
import json
import queue
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, Any, NamedTuple

import psutil

from blocks.importing.documents import listed, mapping, prose
from blocks.support.errors import TeachbackError
from blocks.support.files import MAX_FILE_BYTES

PROTOCOL = "2025-06-18"
SECONDS = 60  # for the whole exchange, since a package runner may have to download the server first
_GOODBYE_SECONDS = 1


class ServerListing(NamedTuple):
    name: str
    instructions: str
    tools: list[Any]
    other_offers: list[str]  # such as "prompts" and "resources"


def ask_server(command: Sequence[str]) -> ServerListing:
    """Run `command` with no shell, and list its tools. The server and its children have ended when this returns."""
    if not command:
        raise TeachbackError("The MCP server's command is empty.")
    with tempfile.TemporaryFile() as log:
        try:
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
        except OSError as error:
            raise TeachbackError(f"Cannot start the MCP server {command[0]}: {error.strerror}.") from error
        try:
            return _listing(_Connection(process))
        except TeachbackError as error:
            log.seek(max(0, log.seek(0, 2) - 600))
            last = log.read().decode(errors="replace").strip()
            raise TeachbackError(f"The MCP server {error}" + f" It last wrote:\n{last}" * bool(last)) from error
        finally:
            _stop(process)


class _Connection:
    """JSON-RPC, one message to a line. An error's text continues “The MCP server …”."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin and process.stdout
        self._input, self._ids, self._deadline = process.stdin, itertools.count(1), time.monotonic() + SECONDS
        self._lines: queue.SimpleQueue[bytes | TeachbackError] = queue.SimpleQueue()
        threading.Thread(target=self._read, args=[process.stdout], daemon=True).start()

    def send(self, **message: Any) -> None:
        with suppress(OSError):  # a server that has ended shows as the end of its output
            self._input.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            self._input.flush()

    def request(self, method: str, **params: Any) -> dict[str, Any]:
        self.send(id=(asked := next(self._ids)), method=method, params=params)
        while True:
            message = self._receive()
            if message.get("method") == "ping":
                self.send(id=message.get("id"), result={})
            elif "method" in message and "id" in message:
                self.send(id=message["id"], error={"code": -32601, "message": "Method not found"})
            elif message.get("id") == asked and message.get("error"):
                raise TeachbackError(f"refused {method}: {prose(mapping(message['error']).get('message'))[:300]}.")
            elif message.get("id") == asked:
                return mapping(message.get("result"))

    def _receive(self) -> dict[str, Any]:
        try:
            line = self._lines.get(timeout=max(0, self._deadline - time.monotonic()))
        except queue.Empty:
            raise TeachbackError(f"did not list its tools within {SECONDS} seconds.") from None
        if isinstance(line, TeachbackError):
            raise line
        with suppress(ValueError, RecursionError):  # some servers print a greeting among their messages
            return mapping(json.loads(line))
        return {}

    def _read(self, output: IO[bytes]) -> None:
        left = MAX_FILE_BYTES
        with output:
            while left and (line := output.readline(left)):
                left -= len(line)
                self._lines.put(line)
        too_much = f"wrote more than the limit of {MAX_FILE_BYTES // 10**6} MB."
        self._lines.put(TeachbackError("ended before it had listed its tools." if left else too_much))


def _listing(server: _Connection) -> ServerListing:
    client = {"name": "teachback", "version": "1"}
    greeting = server.request("initialize", protocolVersion=PROTOCOL, capabilities={}, clientInfo=client)
    server.send(method="notifications/initialized")
    page = server.request("tools/list")
    tools = listed(page.get("tools"))
    while page.get("nextCursor"):
        page = server.request("tools/list", cursor=page["nextCursor"])
        tools += listed(page.get("tools"))
    info, offers = mapping(greeting.get("serverInfo")), mapping(greeting.get("capabilities"))
    name = prose(info.get("title")) or prose(info.get("name"))
    others: list[str] = [offer for offer in ("prompts", "resources") if offer in offers]
    return ServerListing(name, prose(greeting.get("instructions")), tools, others)


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Close the server's input, as the protocol asks, then end whatever is left of it."""
    family: list[psutil.Process] = []
    with suppress(psutil.Error):
        family = psutil.Process(process.pid).children(recursive=True)
    assert process.stdin
    with suppress(OSError):
        process.stdin.close()
    with suppress(subprocess.TimeoutExpired):
        process.wait(_GOODBYE_SECONDS)
    for child in family:
        with suppress(psutil.Error):
            child.kill()
    process.kill()
    process.wait()
