"""The commands that make and show a project."""

import sys
from typing import Annotated

import typer

from builder.cli.output import Json, command

app = typer.Typer()


@app.command()
def spec(
    project: Annotated[str, typer.Argument(help="A project file or a template's name.")], as_json: Json = False
) -> None:
    """Print a project's spec, as authors get it."""
    from blocks.checks import require_complete
    from blocks.spec import render
    from blocks.templates import open_project

    with command(as_json, spec=None) as result:
        require_complete(opened := open_project(project))
        result["spec"] = render(opened)
        if not as_json:
            sys.stdout.write(result["spec"])


@app.command()
def prompt(
    project: Annotated[str, typer.Argument(help="A project file, a template's name, or a contest file.")],
    as_json: Json = False,
) -> None:
    """Print all that an author is sent first. A project alone has the default limits."""
    from builder.cli.subjects import subject

    with command(as_json, prompt=None) as result:
        result["prompt"] = subject(project).prompt()
        if not as_json:
            sys.stdout.write(result["prompt"])
