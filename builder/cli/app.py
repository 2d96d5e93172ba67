"""The top-level commands."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from builder.cli import duel, golden, output, runs
from builder.cli.output import Json, command, out

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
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


@app.command()
def demo(
    placebo: Annotated[bool, typer.Option(help="Train a placebo in the order desk demo too.")] = False,
    as_json: Json = False,
    executor: runs.Executor = None,
    exact: Annotated[bool, typer.Option(help="Keep every token in the backward pass. It takes longer.")] = False,
    project: Annotated[
        Literal["parcel-dispatch", "order-desk"] | None,
        typer.Option(help="By default, order-desk if SupChain-Bench is installed."),
    ] = None,
) -> None:
    """Run a contest of recorded environments. It needs no key and no GPU."""
    from builder.cli.watch import follow
    from builder.contest.demo import demo_contest, demo_note
    from builder.engine import lifecycle

    with command(as_json, **runs.NO_RESULTS) as result:
        contest = demo_contest(placebo, exact, project)
        output.err.print(demo_note(contest))
        follow(lifecycle.create(contest, executor=executor).id, result, as_json)
        if not as_json:
            out.print(demo_note(contest), soft_wrap=True)


@app.command()
def run(
    contest: Annotated[Path, typer.Argument(metavar="CONTEST.toml")],
    as_json: Json = False,
    executor: runs.Executor = None,
) -> None:
    """Run the contest that a file describes."""
    from builder.cli.watch import follow
    from builder.contest import read_contest
    from builder.engine import lifecycle

    with command(as_json, **runs.NO_RESULTS) as result:
        follow(lifecycle.create(read_contest(contest), executor=executor).id, result, as_json)


@app.command()
def study(
    contests: Annotated[list[Path] | None, typer.Argument(metavar="[CONTEST.toml]...")] = None,
    as_json: Json = False,
    executor: runs.Executor = None,
) -> None:
    """Run contests as one study, over their students and budgets. With no file, repeat the README's study."""
    from builder.cli.watch import follow
    from builder.contest import read_contest
    from builder.study.creation import create, example

    with command(as_json, run=None, points=[], conclusions=[]) as result:
        entered = [(contest, None, None) for contest in (map(read_contest, contests) if contests else example())]
        follow(create(entered, "" if contests else "One shot against the workbench", executor).id, result, as_json)


@app.command()
def standings(as_json: Json = False) -> None:
    """Rank the authors over all finished contests that trained alike."""
    from builder.cli.studies import print_standings
    from builder.reports import standings as author_standings

    with command(as_json, tables=[]) as result:
        tables = author_standings.standings()
        result["tables"] = [table.model_dump(mode="json") for table in tables]
        if not as_json:
            print_standings(tables)


@app.command()
def calibrate(
    module: Annotated[
        Path | None, typer.Argument(metavar="[ENV.py]", help="A sound environment, or a recorded one.")
    ] = None,
    full: Annotated[bool, typer.Option(help="Four recorded environments in place of one.")] = False,
    project: Annotated[str | None, typer.Option(help="The module's project file or template.")] = None,
    golden: Annotated[str | None, typer.Option(help="The benchmark, in place of the project's own.")] = None,
    like: Annotated[str | None, typer.Option(metavar="RUN", help="Take this contest's student and settings.")] = None,
    seeds: Annotated[int, typer.Option(min=1, max=8, help="Students for each copy.")] = 3,
    questions: Annotated[int, typer.Option(min=2)] = 48,
    size: Annotated[list[float] | None, typer.Option(help="A flaw's size, up to 1. Repeat it for more.")] = None,
    as_json: Json = False,
) -> None:
    """Plant known flaws in copies of an environment, and measure how often training ranks them rightly."""
    from builder.calibration.creation import create, ladder
    from builder.cli.watch import follow

    with command(as_json, run=None, pairs=0, right=None, false_wins=None, rungs=[]) as result:
        planned = ladder(
            module,
            full=full,
            project=project,
            golden=golden,
            like=like,
            seeds=seeds,
            questions=questions,
            sizes=size or (),
        )
        follow(create(planned).id, result, as_json)


@app.command()
def inspect(
    module: Annotated[Path, typer.Argument(metavar="ENV.py")],
    project: Annotated[
        str | None, typer.Option(help="Check it against this project, template or contest file.")
    ] = None,
    evidence: Annotated[bool, typer.Option(help="Print the episode behind each finding.")] = False,
    as_json: Json = False,
) -> None:
    """Look for faults and reward hacks in an environment. Exits with 1 if it finds an error."""
    from blocks.support.files import read_text
    from builder.cli.subjects import subject
    from students.rendering.formats import TextFormat

    with command(as_json, ok=False, findings=[]) as result:
        found = subject(project).inspect(read_text(module))
        for finding in found if evidence and not as_json else ():
            if episode := finding.evidence:
                out.print(f"[{finding.check}] seed {episode.key}, reward {episode.reward}")
                for message in TextFormat(describe_tools=False).messages(episode)[1:]:
                    out.print(f"  {message['role']}: {message['content'][:400]}", soft_wrap=True)
        output.findings(found, result, as_json, "Accepted.")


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
    from builder.cli.subjects import subject
    from builder.reports.artifacts import environment_bundle

    with command(as_json, to=to, out=str(folder), package=None, files=[], findings=[]) as result:
        package = (
            environment_bundle(run, module, to)
            if run
            else subject(project).export(read_text(Path(module)), to, Path(module).stem)
        )
        package.write(folder)
        findings = [finding.model_dump(exclude={"evidence"}) for finding in package.findings]
        result |= {"package": package.name, "files": list(package.files), "findings": findings}
        if not as_json:
            for finding in package.findings:
                out.print(f"{finding.severity}: [{finding.check}] {finding.message}", soft_wrap=True)
            out.print(f"Wrote {package.name} to {folder}. Its README says how to run it.", soft_wrap=True)


@app.command()
def doctor(
    contest: Annotated[Path | None, typer.Argument(metavar="[CONTEST.toml]")] = None, as_json: Json = False
) -> None:
    """Check this machine, and the keys and endpoints of a contest file or of the models saved in the app."""
    from builder.contest import read_contest
    from builder.engine.doctor import examine

    with command(as_json, ok=False, checks=[]) as result:
        checks = examine(read_contest(contest) if contest else None)
        result |= {"ok": all(c.status != "error" for c in checks), "checks": [c.model_dump() for c in checks]}
        if not as_json:
            output.table(None, ("Check", "Status", "Detail"), ((c.name, c.status, c.message) for c in checks))
        raise typer.Exit(0 if result["ok"] else 1)


def main() -> None:
    app(prog_name="teachback")
