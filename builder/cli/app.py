"""The `teachback` command, which gathers the others."""

from typing import Annotated

import typer

from builder.cli import contests, duel, environments, golden, projects, runs, students
from builder.cli.output import command

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for subject in (projects, environments, contests, students):
    app.add_typer(subject.app)
app.add_typer(runs.app, name="runs")
app.add_typer(golden.app, name="golden")
app.add_typer(duel.app, name="duel")


@app.callback(invoke_without_command=True)
def default(context: typer.Context) -> None:
    """Find out which model writes the RL environments that teach best. With no command, open the app."""
    if context.invoked_subcommand is None:
        serve()


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8080,
    browser: Annotated[bool, typer.Option(help="Open a browser tab.")] = True,
    host: Annotated[str, typer.Option(help="Any address but loopback needs an access token.")] = "127.0.0.1",
) -> None:
    """Open the app."""
    from builder.web import server

    with command():
        server.serve(port, browser, host)


def main() -> None:
    app(prog_name="teachback")
