"""How commands speak: results on standard output, progress and errors on standard error."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from blocks.support.errors import RunCommand, SetOption, TeachbackError

Json = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def _visible(text: str) -> str:
    """With control characters spelled out, so that a model's text cannot command the terminal."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text.replace("\r\n", "\n"))


class _Console(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(_visible(text), **options)


# No markup, so that users' and models' text stays text.
out = _Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 160)
err = _Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)


def with_remedy(error: Exception) -> str:
    """The error's cause, and what to type about it."""
    match error.remedy if isinstance(error, TeachbackError) else None:
        case SetOption(name, value):
            return f"{error} Pass {f'--{name} '.replace('_', '-')}{value}".rstrip() + "."
        case RunCommand(words):
            return f"{error} Run `teachback {words}`."
    return str(error)


@contextmanager
def command(as_json: bool = False, **keys: Any) -> Iterator[dict[str, Any]]:
    """Yields the JSON result, starting as `keys`. It is printed however the command ends, with `error` if it failed."""
    try:
        yield keys
    except (TeachbackError, OSError) as error:
        keys["error"] = with_remedy(error)
        err.print(f"Error: {keys['error']}")
        raise typer.Exit(1) from error
    except KeyboardInterrupt:
        keys["error"] = "Interrupted."
        raise typer.Exit(130) from None
    finally:
        if as_json:
            print(json.dumps(keys, indent=2))


def table(title: str | None, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    shown = Table(
        title=title and Text(_visible(title), "bold"), title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False
    )
    for column in columns:
        shown.add_column(column, overflow="fold")
    for row in rows:
        shown.add_row(*(Text("" if cell is None else _visible(str(cell))) for cell in row))
    out.print(shown)


def findings(found: Sequence[Any], result: dict[str, Any], as_json: bool, when_none: str) -> None:
    """Report findings, and exit with 1 if any is an error."""
    result |= {"ok": all(f.severity != "error" for f in found), "findings": [f.model_dump(mode="json") for f in found]}
    if not as_json:
        for finding in found:
            out.print(f"{finding.severity}: [{finding.check}] {finding.message}", soft_wrap=True)
        out.print(when_none if result["ok"] else "Refused.")
    if not result["ok"]:
        raise typer.Exit(1)
