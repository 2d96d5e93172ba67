"""The commands that start a contest, or a run made of contests."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from builder.cli import output, runs
from builder.cli.output import Json, command, out
from builder.study.creation import create_run

app = typer.Typer()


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

    with command(as_json, **runs.NO_RESULTS) as result:
        contest = demo_contest(placebo, exact, project)
        output.err.print(demo_note(contest))
        follow(create_run(contest, executor=executor).id, result, as_json)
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

    with command(as_json, **runs.NO_RESULTS) as result:
        follow(create_run(read_contest(contest), executor=executor).id, result, as_json)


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
