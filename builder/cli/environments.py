"""The commands that take one environment."""

from pathlib import Path
from typing import Annotated

import typer

from builder.cli import output
from builder.cli.output import Json, command, out

app = typer.Typer()


@app.command()
def inspect(
    environment: Annotated[
        str, typer.Argument(metavar="ENV", help="A module, or your own trusted code as FRAMEWORK:NAME.")
    ],
    python: Annotated[
        str | None, typer.Option(help="The interpreter or virtual environment that has the framework.")
    ] = None,
    project: Annotated[
        str | None, typer.Option(help="Check it against this project, template or contest file.")
    ] = None,
    evidence: Annotated[bool, typer.Option(help="Print the episode behind each finding.")] = False,
    strict: Annotated[bool, typer.Option(help="Exit with 1 on a warning too.")] = False,
    as_json: Json = False,
) -> None:
    """Look for faults and reward hacks in an environment. Exits with 1 if it finds an error."""
    from builder.contest.named import inspect_named
    from students.rendering.formats import TextFormat

    with command(as_json, ok=False, findings=[]) as result:
        found = inspect_named(environment, project, python, output.err.print)
        for finding in found if evidence and not as_json else ():
            if episode := finding.evidence:
                out.print(f"[{finding.check}] seed {episode.key}, reward {episode.reward}")
                for message in TextFormat(describe_tools=False).messages(episode)[1:]:
                    out.print(f"  {message['role']}: {message['content'][:400]}", soft_wrap=True)
        warned = strict and bool(found)
        output.findings(found, result, as_json, "Refused, for its warnings." if warned else "Accepted.")
        if warned:
            result["ok"] = False
            raise typer.Exit(1)


@app.command()
def export(
    module: Annotated[str, typer.Argument(metavar="ENV.py", help="A module; with --run, an environment's name.")],
    to: Annotated[str, typer.Option(help="hud, trl, inspect, verifiers or openenv.")],
    folder: Annotated[Path, typer.Option("--out", help="A new or empty folder.")],
    run: Annotated[str | None, typer.Option(help="Take it from this contest or duel, with its limits.")] = None,
    as_json: Json = False,
    project: Annotated[
        str | None, typer.Option(help="The project, template or contest file whose data and rubrics ENV.py needs.")
    ] = None,
) -> None:
    """Write an environment as a package for another framework. It needs no Teachback, and keeps the sandbox."""
    from blocks.support.files import read_text
    from builder.contest.named import subject
    from builder.reports.artifacts import environment_bundle

    with command(as_json, to=to, out=str(folder), package=None, files=[], findings=[]) as result:
        if run:
            package = environment_bundle(run, module, to)
        else:
            if cost := (against := subject(project)).cost():
                output.err.print(cost)
            package = against.export(read_text(Path(module)), to, Path(module).stem)
        package.write(folder)
        findings = [finding.model_dump(exclude={"evidence"}) for finding in package.findings]
        result |= {"package": package.name, "files": list(package.files), "findings": findings}
        if not as_json:
            for finding in package.findings:
                out.print(f"{finding.severity}: [{finding.check}] {finding.message}", soft_wrap=True)
            out.print(f"Wrote {package.name} to {folder}. Its README says how to run it.", soft_wrap=True)
