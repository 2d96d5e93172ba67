"""The commands that check or serve a model."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from builder.cli import output
from builder.cli.output import Json, command

app = typer.Typer()


@app.command()
def doctor(
    contest: Annotated[Path | None, typer.Argument(metavar="[CONTEST.toml]")] = None, as_json: Json = False
) -> None:
    """Check this machine, and the keys and endpoints of a contest file or of the models saved in the app."""
    from builder.contest import read_contest
    from builder.contest.doctor import examine

    with command(as_json, ok=False, checks=[]) as result:
        checks = examine(read_contest(contest) if contest else None)
        result |= {"ok": all(c.status != "error" for c in checks), "checks": [c.model_dump() for c in checks]}
        if not as_json:
            output.table(None, ("Check", "Status", "Detail"), ((c.name, c.status, c.message) for c in checks))
        raise typer.Exit(0 if result["ok"] else 1)


@app.command()
def serve_student(
    run: str,
    student: Annotated[str, typer.Argument(help="Its name on the leaderboard, or baseline.")],
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
) -> None:
    """Serve a run's student on loopback as an OpenAI-compatible endpoint, until Ctrl+C."""
    from builder.serving import serving

    with command(), serving(run, student, port) as server, suppress(KeyboardInterrupt):
        output.err.print(f"Serving {student} at {server.url}. Press Ctrl+C to stop.")
        while True:
            time.sleep(3600)
