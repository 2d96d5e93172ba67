"""A prompt to take to a chat, and a box for the reply."""

from collections.abc import Callable
from typing import Any

from nicegui import ui

from blocks.errors import TeachbackError
from builder.web.parts import box, copy_button, hint, labelled, verbatim
from builder.web.widgets import button, text

MAX_REPLY = 250_000  # characters; NiceGUI drops the connection on a message of over 1 MB


def paste_boxes(prompt: str, chat: str, send: Callable[..., Any]) -> ui.element:
    """Returns the button. `send` gets its event, whose `args` are for `pasted`."""
    with box("halves"):
        with box("stack"):
            text("h3", f"1. Give this prompt to {chat}")
            shown = verbatim(prompt, "Prompt").classes("paste-box")
            with box("cluster"):
                copy_button("Copy the prompt", shown)
                hint("It is complete in itself, so a new chat will do.")
        with box("stack"):
            text("h3", "2. Paste the whole reply here")
            reply = labelled(box("verbatim paste-box", "textarea"), "Reply").props("spellcheck=false")
            read = f"""() => {{
                const reply = document.getElementById('{reply.html_id}').value;
                emit(reply.length > {MAX_REPLY} ? false : reply);
            }}"""
            with box("cluster end"):
                return button("Send the reply", primary=True).on("click", send, js_handler=read)


def pasted(sent: object) -> str:
    if not isinstance(sent, str):
        raise TeachbackError(f"The reply is longer than {MAX_REPLY:,} characters. Paste only its code blocks.")
    if not sent.strip():
        raise TeachbackError("The reply is empty.")
    return sent
