"""What changed between two of an author's attempts, beside the evidence that prompted the change."""

import difflib

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import DiffLexer

from builder.store.tables import Attempt
from builder.web.parts import box, escaped_html, hint, labelled, verbatim
from builder.web.widgets import text


def draw_revision(before: Attempt, source: str | None) -> None:
    errors = [finding["message"] for finding in before.findings or [] if finding["severity"] == "error"]
    evidence = before.evidence or [{"action": "refused by inspection", "text": "\n\n".join(errors)}] * bool(errors)
    with box("stack"):
        text("h3", "What it was told")
        for item in evidence:
            text("b", item["action"]).classes("mono small")
            verbatim(item["text"], f"Result of {item['action']}").classes("prose")
        text("h3", "What it changed")
        changes = difflib.unified_diff(
            (before.source or "").splitlines(), (source or "").splitlines(), lineterm="", n=2
        )
        if lines := list(changes)[2:]:
            markup = highlight("\n".join(lines), DiffLexer(), HtmlFormatter())
            labelled(escaped_html(markup), "Changes").classes("verbatim source").props("tabindex=0 role=group")
        else:
            hint("The module is as it was.")
