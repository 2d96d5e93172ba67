"""A prompt to take to a chat, and a box for the reply."""

from collections.abc import Callable
from typing import Any

from nicegui import ui

from blocks.support.errors import TeachbackError
from blocks.support.files import digest
from builder.web.keeping import kept_text, send_text
from builder.web.parts import box, copy_button, hint, verbatim
from builder.web.widgets import button, text

MAX_REPLY = 250_000  # characters; NiceGUI drops the connection on a message of over 1 MB


def paste_boxes(prompt: str, chat: str, send: Callable[..., Any], key: str = "") -> ui.element:
    """Show a prompt to copy and a box for its reply, and return the send button. Read its event with `pasted`.

    The browser keeps an unsent reply. `key` tells apart two boxes for one prompt.
    """
    with box("halves"):
        with box("stack"):
            text("h3", f"1. Give this prompt to {chat}")
            shown = verbatim(prompt, "Prompt").classes("paste-box")
            with box("cluster"):
                copy_button("Copy the prompt", shown)
                hint("It is complete in itself, so a new chat will do.")
        with box("stack"):
            text("h3", "2. Paste the whole reply here")
            reply = kept_text("Reply", f"reply:{digest(key + prompt)}").classes("paste-box")
            with box("cluster end"):
                return send_text(button("Send the reply", primary=True), reply, MAX_REPLY, send)


def pasted(sent: object) -> str:
    if not isinstance(sent, str):
        raise TeachbackError(f"The reply is longer than {MAX_REPLY:,} characters. Paste only its code blocks.")
    if not sent.strip():
        raise TeachbackError("The reply is empty.")
    return sent
