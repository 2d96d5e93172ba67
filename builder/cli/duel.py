"""`teachback duel …`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from blocks.support.errors import TeachbackError
from builder.cli import output, runs
from builder.cli.output import Json, command, out

app = typer.Typer(help="Rank authors by how solvers fare on their environments. No training.", no_args_is_help=True)

NO_RESULTS: dict[str, Any] = {"run": None, "models": []}


@app.command()
def run(
    duel: Annotated[Path, typer.Argument(metavar="DUEL.toml", help="Or `example`, which needs no key and no GPU.")],
    as_json: Json = False,
) -> None:
    """Run the duel that a file describes."""
    from builder.cli.watch import follow
    from builder.duel.creation import create
    from builder.duel.settings import EXAMPLE, read_duel

    with command(as_json, **NO_RESULTS) as result:
        path = EXAMPLE if str(duel) == "example" and not duel.is_file() else duel
        follow(create(read_duel(path)).id, result, as_json)


@app.command()
def score(plays: Annotated[Path, typer.Argument(metavar="PLAYS.jsonl")], as_json: Json = False) -> None:
    """Score plays: lines of author, environment, solver, seed, hinted and won."""
    from builder.cli.reports import print_document
    from builder.duel import scores
    from builder.duel.plays import read_plays

    with command(as_json, models=[]) as result:
        scored = scores.score(read_plays(plays))
        result |= scored.model_dump(mode="json")
        if not as_json:
            print_document(scored.document())


@app.command()
def review(
    run: str,
    environment: Annotated[str | None, typer.Argument()] = None,
    exclude: Annotated[list[int] | None, typer.Option(help="A seed to leave out of every score.")] = None,
    keep: Annotated[list[int] | None, typer.Option(help="A seed to count.")] = None,
    as_json: Json = False,
) -> None:
    """List the instances that nobody won in some condition, or decide on those of one environment."""
    from builder.duel.record import Record
    from builder.duel.review import decide, queue

    with command(as_json, run=run, review=[]) as result:
        if environment:
            Record(run).entry(environment)
            for seed in keep or ():
                decide(run, environment, seed, "kept")
            for seed in exclude or ():
                decide(run, environment, seed, "excluded")
        elif exclude or keep:
            raise TeachbackError("Name the environment that the seed belongs to.")
        found = [one.model_dump() for one in queue(Record(run)) if environment in (None, one.environment)]
        result["review"] = found
        if found and not as_json:
            output.table(None, ("Environment", "Seed", "Nobody won", "Decision"), (list(one.values()) for one in found))
        elif not as_json:
            out.print("Nothing to review.")


@app.command()
def train(
    run: str,
    author: str,
    student: Annotated[str | None, typer.Option(help="A Hugging Face name or a folder.")] = None,
    golden: Annotated[list[str] | None, typer.Option(help="A benchmark to score on.")] = None,
    budget: Annotated[int | None, typer.Option(min=1, help="Training tokens for each student.")] = None,
    as_json: Json = False,
) -> None:
    """Run a contest on one author's duel environments. Training uses no hints."""
    from builder.cli.watch import follow
    from builder.duel.training import send

    with command(as_json, **runs.NO_RESULTS) as result:
        student = str(Path(student).resolve()) if student and Path(student).is_dir() else student
        follow(send(run, author, student=student, golden=golden or None, budget=budget).id, result, as_json)
