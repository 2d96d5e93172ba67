"""The commands that start a contest, or a run made of contests."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from blocks.support.errors import TeachbackError
from builder.cli import output, runs
from builder.cli.output import Json, command, out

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
    from builder.study.creation import create_run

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
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with 1 if an environment is refused, or teaches worse than none.")
    ] = False,
) -> None:
    """Run the contest that a file describes."""
    from builder.cli.watch import follow
    from builder.contest import read_contest
    from builder.study.creation import create_run

    with command(as_json, **runs.NO_RESULTS) as result:
        read = read_contest(contest)
        if strict and (read.students or read.budgets):
            raise TeachbackError("A study has many verdicts, so it cannot be strict. Give one student and one budget.")
        follow(create_run(read, executor=executor).id, result, as_json)
        if strict:
            faulty = {failure["author"] for failure in result["failures"]}
            faulty |= {arm["first"] for arm in result["arms"] if arm["verdict"] == "worse"}
            if names := [author.name for author in read.authors if author.name in faulty]:
                raise TeachbackError(f"Refused, lost or worse than the baseline: {', '.join(names)}.")


@app.command()
def compare(
    old: Annotated[str, typer.Argument(help="A module, or your own trusted code as FRAMEWORK:NAME.")],
    new: Annotated[str, typer.Argument(help="The same, after your edit.")],
    golden: Annotated[str | None, typer.Option(help="By default, the benchmark that has the same tools.")] = None,
    project: Annotated[
        str | None, typer.Option(help="Hold both to this project or template, or take a contest file's settings.")
    ] = None,
    python: Annotated[str | None, typer.Option(help="The interpreter that has the framework.")] = None,
    as_json: Json = False,
) -> None:
    """Say whether an edit teaches better. Exits with 1 if NEW is worse or refused."""
    from builder.cli.watch import follow
    from builder.contest import comparing
    from builder.reports.report import report

    with command(as_json, verdict=None, **runs.NO_RESULTS) as result:
        stored = comparing.create(comparing.planned(old, new, golden, project, python))
        follow(stored.id, result, as_json)
        if (verdict := comparing.verdict(stored.id, report(stored.id))) is None:
            raise TeachbackError(f"The two could not be compared. Run {stored.id} says why.")
        result["verdict"] = verdict
        if not as_json:
            out.print(f"{new} against {old}: {verdict}.", soft_wrap=True)
        raise typer.Exit(int(verdict in ("worse", "refused")))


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
    from builder.cli.reports import print_document
    from builder.reports import standings as author_standings

    with command(as_json, tables=[]) as result:
        tables = author_standings.standings()
        result["tables"] = [table.model_dump(mode="json") for table in tables]
        if not as_json:
            print_document(author_standings.document(tables))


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
