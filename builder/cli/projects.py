"""The commands that make and show a project."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from blocks.support.errors import TeachbackError
from builder.cli.output import Json, command, err, out

app = typer.Typer()


@app.command()
def new(
    project: Annotated[Path, typer.Argument(help="The project file to write.")],
    source: Annotated[
        Path | None,
        typer.Option("--from", help="Function schemas, an MCP tool list, an OpenAPI file or chat logs."),
    ] = None,
    mcp: Annotated[
        str | None, typer.Option(help="The command, in quotes, that starts a local MCP server over stdio.")
    ] = None,
    template: Annotated[str | None, typer.Option(help="A template's name.")] = None,
    as_json: Json = False,
) -> None:
    """Write a project file: from your own tools or logs, from a template, or with empty blocks to fill in."""
    from blocks import templates
    from blocks.checks import problems
    from blocks.importing import import_file, import_server
    from blocks.importing.outline import Imported
    from blocks.project import dumps
    from blocks.support.atomic import write_atomically

    with command(as_json, project=None, tools=[], tasks=[], notices=[], problems=[]) as result:
        if sum(option is not None for option in (source, mcp, template)) > 1:
            raise TeachbackError("A project has one source: a file, an MCP server or a template.")
        if project.exists():
            raise TeachbackError(f"{project} exists already. Choose another name, or delete it first.")
        if source is not None:
            made = import_file(source)
        elif mcp is not None:
            made = import_server(_words(mcp))
        else:
            made = Imported(templates.blank() if template is None else templates.template(template), ())
        write_atomically(project, dumps(made.project))
        tools, tasks = ([block.value("name") for block in made.project.root.all(kind)] for kind in ("tool", "task"))
        faults = [problem.message for problem in problems(made.project)]
        result |= {"project": str(project), "tools": tools, "tasks": tasks, "notices": made.notices, "problems": faults}
        if not as_json:
            out.print(f"Wrote {project}. Tools: {', '.join(tools) or 'none'}.", soft_wrap=True)
            for line in (*made.notices, *faults):
                out.print(f"- {line}", soft_wrap=True)


def _words(command_line: str) -> list[str]:
    try:
        return shlex.split(command_line)
    except ValueError as error:
        raise TeachbackError(f"The MCP server's command cannot be read: {str(error).lower()}.") from error


@app.command()
def spec(
    project: Annotated[str, typer.Argument(help="A project file or a template's name.")], as_json: Json = False
) -> None:
    """Print a project's spec, as authors get it."""
    from blocks.checks import require_complete
    from blocks.data import notes
    from blocks.spec import render
    from blocks.templates import open_project

    with command(as_json, spec=None) as result:
        require_complete(opened := open_project(project))
        result["spec"] = render(opened)
        for block in opened.root.walk():
            for note in notes(block.value("file")) if block.kind == "data" else ():
                err.print(f"{block.title}: {note}")
        if not as_json:
            sys.stdout.write(result["spec"])


@app.command()
def prompt(
    project: Annotated[str, typer.Argument(help="A project file, a template's name, or a contest file.")],
    as_json: Json = False,
) -> None:
    """Print all that an author is sent first. A project alone has the default limits."""
    from builder.contest.named import subject

    with command(as_json, prompt=None) as result:
        result["prompt"] = subject(project).prompt()
        if not as_json:
            sys.stdout.write(result["prompt"])
