"""Starting the web app."""

import contextlib
import errno
import gc
import os
import secrets
import socket
import threading
import webbrowser
from importlib import import_module
from pathlib import Path
from urllib.parse import quote

import uvicorn
from fastapi import FastAPI
from nicegui import app, ui

from blocks.support.errors import SetOption, TeachbackError
from builder.store import projects
from builder.web import frame
from builder.web.access import LOCAL_HOSTS, Guard, url_host
from builder.web.pages import PAGES

STATIC = Path(__file__).with_name("static")
MIN_TOKEN_LENGTH = 16


def serve(port: int = 8080, open_browser: bool = True, host: str = "127.0.0.1") -> None:
    """Serve until interrupted. Port 0 takes any free port."""
    token = None if host in LOCAL_HOSTS else _access_token()
    with _listen(host, port) as listener:
        projects.every()  # an unusable database is reported here, not on every page
        config = uvicorn.Config(
            Guard(_application(), token), log_level="warning", ws="wsproto", timeout_graceful_shutdown=3
        )
        name = socket.gethostname() if host in ("0.0.0.0", "::") else url_host(host)
        url = f"http://{name}:{listener.getsockname()[1]}/" + (f"?token={quote(token, safe='')}" if token else "")
        print(f"Teachback is at {url}\nPress Ctrl+C to stop it.", flush=True)
        if open_browser:
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(config).run(sockets=[listener])


def _access_token() -> str:
    token = os.environ.get("TEACHBACK_TOKEN") or secrets.token_urlsafe(24)
    if len(token) < MIN_TOKEN_LENGTH or not token.isascii():
        raise TeachbackError(f"TEACHBACK_TOKEN needs at least {MIN_TOKEN_LENGTH} characters, all of them ASCII.")
    return token


def _listen(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise TeachbackError(f"{port} is not a port. Choose one from 1 to 65535.")
    if not host:
        raise TeachbackError("The host is empty. Give an address such as 127.0.0.1.")
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise TeachbackError(f"Port {port} is in use.", SetOption("port")) from error
        raise TeachbackError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener


def _application() -> FastAPI:
    for module in PAGES:
        import_module(module)
    app.add_static_files("/static", STATIC, max_cache_age=0)
    frame.install()
    outer = FastAPI(openapi_url=None)
    ui.run_with(
        outer,
        title="Teachback",
        favicon=STATIC / "logo.svg",
        language="en-US",
        reconnect_timeout=30,  # pings are slow while a student trains on every core
        tailwind=False,  # it rescans the page on every change, which a large canvas cannot afford
        show_welcome_message=False,
    )
    gc.freeze()  # a full collection would walk all that was imported, and stall whichever page met it
    return outer
