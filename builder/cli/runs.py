"""`teachback runs …`"""

import sys
import time
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from blocks.support.errors import SetOption, TeachbackError
from blocks.support.files import read_text, validate
from builder.cli import output
from builder.cli.output import Json, command, out

app = typer.Typer(
    help="List, show, resume, grow, cancel, export, import, rename and delete runs.", no_args_is_help=True
)

NO_RESULTS: dict[str, Any] = {"run": None, "leaderboard": [], "references": []}

Executor = Annotated[
    Literal["local", "ray"] | None, typer.Option(help="Where students train and play: this machine, or a Ray cluster.")
]


@app.command("list")
def list_runs(as_json: Json = False) -> None:
    """List every run, newest first."""
    from builder.engine.status import run_status
    from builder.store import runs

    with command(as_json, runs=[]) as result:
        result["runs"] = [
            {
                "run": run.id,
                "kind": run.kind,
                "name": run.name,
                "status": run_status(run),
                "started": time.strftime("%Y-%m-%d %H:%M", time.localtime(run.created_at)),
            }
            for run in runs.every()
        ]
        if not as_json and result["runs"]:
            columns = ("Run", "Kind", "Name", "Status", "Started")
            output.table(None, columns, (list(row.values()) for row in result["runs"]))
        elif not as_json:
            out.print("No runs yet. Try: teachback demo")


@app.command()
def show(run: str, as_json: Json = False) -> None:
    """A run's leaderboard, or as much of it as there is."""
    from builder.cli.watch import present

    with command(as_json, **NO_RESULTS) as result:
        present(run, result, as_json)


@app.command()
def resume(
    run: Annotated[str | None, typer.Argument(help="By default, the newest with work left.")] = None,
    max_cost: Annotated[float | None, typer.Option(min=0, help="A new cost cap.")] = None,
    max_tokens: Annotated[int | None, typer.Option(min=0, help="A new token cap.")] = None,
    as_json: Json = False,
    executor: Executor = None,
    no_cap: Annotated[bool, typer.Option("--no-cap", help="Lift the caps that are not given anew.")] = False,
    address: Annotated[
        list[str] | None, typer.Option(metavar="NAME=URL", help="An endpoint's corrected address.")
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME=MODEL", help="An endpoint's corrected model name.")
    ] = None,
) -> None:
    """Go on from where a run stopped, and try again what failed."""
    from builder.cli.watch import follow
    from builder.engine import lifecycle
    from builder.engine.session import has_work
    from builder.store import runs
    from students.policies.hosted.spending import Cap

    with command(as_json, **NO_RESULTS) as result:
        run = run or next((stored.id for stored in runs.every() if has_work(stored)), None)
        if run is None:
            raise TeachbackError("There is no unfinished run.")
        corrections: dict[str, dict[str, str]] = {}
        for key, pairs in (("base_url", address), ("model", model)):
            for name, _, value in (pair.partition("=") for pair in pairs or ()):
                corrections.setdefault(name, {})[key] = value
        lifecycle.correct_endpoints(run, corrections)
        if no_cap:
            lifecycle.replace_cap(run, Cap(cost=max_cost, tokens=max_tokens))
        else:
            lifecycle.change_cap(run, cost=max_cost, tokens=max_tokens)
        lifecycle.change_executor(run, executor)
        follow(run, result, as_json)


@app.command()
def grow(
    run: str,
    add: Annotated[
        Path | None,
        typer.Option(metavar="MORE.toml", help="More [[authors]] or golden benchmarks, as a contest names them."),
    ] = None,
    seeds: Annotated[int, typer.Option(min=0, help="How many more training seeds.")] = 0,
    environments: Annotated[int, typer.Option(min=0, help="How many more environments for each author.")] = 0,
    questions: Annotated[int, typer.Option(min=0, help="How many more questions of each benchmark.")] = 0,
    as_json: Json = False,
) -> None:
    """Add to a finished contest. The new run keeps all its work, and pays only for the rest."""
    from builder.cli.watch import follow
    from builder.contest import growth as contest_growth

    with command(as_json, **NO_RESULTS) as result:
        counts = {
            name: n for name, n in (("seeds", seeds), ("environments", environments), ("questions", questions)) if n
        }
        growth = validate(
            contest_growth.Growth, dict(contest_growth.read_growth(add) if add else {}) | counts, "The options"
        )
        follow(contest_growth.grow(run, growth).id, result, as_json)


@app.command()
def rename(run: str, name: str, as_json: Json = False) -> None:
    """Give a run another name."""
    from builder.engine import housekeeping

    with command(as_json, run=run):
        housekeeping.rename(run, name)


@app.command()
def delete(run: str, as_json: Json = False) -> None:
    """Delete a run with its replies, episodes and adapters. Runs that reused its work keep their copies."""
    from builder.engine import housekeeping

    with command(as_json, run=run, deleted=False) as result:
        size = housekeeping.disk_use(run)
        housekeeping.delete(run)
        result["deleted"] = True
        output.err.print(f"Deleted run {run}, with {size / 1e6:,.0f} MB of files.")


@app.command()
def reply(run: str, lane: str, file: Path) -> None:
    """Give a waiting run a pasted author's reply, from a file."""
    from builder.engine import lifecycle

    with command():
        lifecycle.paste_reply(run, lane, read_text(file))
        out.print(f"Stored. Go on with: teachback runs resume {run}")


@app.command()
def cancel(run: str, as_json: Json = False) -> None:
    """Stop a run. It can be resumed."""
    from builder.engine import lifecycle

    with command(as_json, run=run):
        lifecycle.cancel(run)
        output.err.print(f"Cancelled. To go on later: teachback runs resume {run}")


@app.command()
def export(
    run: str,
    form: Annotated[
        str,
        typer.Option(
            "--format",
            help="json, csv, html, episodes, chat, golden-chat, bundle, a duel's plays, a study's svg, or merged "
            "with --student.",
        ),
    ] = "json",
    path: Annotated[Path | None, typer.Option("--out", help="By default, standard output.")] = None,
    as_json: Json = False,
    student: Annotated[
        str | None, typer.Option(help="Write this student to the folder --out, as a PEFT adapter with a model card.")
    ] = None,
    golden: Annotated[bool, typer.Option("--with-golden", help="Put the golden items in a bundle too.")] = False,
) -> None:
    """Write a run's results, its episodes or all of it to a file, or one of its students to a folder."""
    from builder.bundles.writing import write_bundle
    from builder.engine.formats import to_text

    own_json = path is None and form == "json" and student is None
    with command(as_json and not own_json, run=run, out=path and str(path)) as result:
        if (form == "merged" and student is None) or (student is not None and form not in ("json", "merged")):
            raise TeachbackError("--student takes no --format but merged, and merged needs a --student.")
        if golden and form != "bundle":
            raise TeachbackError("--with-golden goes with --format bundle.")
        if student is not None or form == "bundle":
            if path is None:
                raise TeachbackError("A student or a bundle needs a place to be written.", SetOption("out"))
            write_bundle(run, path, golden) if student is None else _write_student(run, student, path, form)
            output.err.print(f"Wrote {student or run} to {path}.")
            return
        text = to_text(run, form)
        if path:
            path.write_text(text, encoding="utf-8", newline="")
        elif as_json and form != "json":
            result["text"] = text
        else:
            sys.stdout.write(text)


def _write_student(run: str, student: str, folder: Path, form: str) -> None:
    from builder.reports.artifacts import student_bundle

    if form != "merged":
        return student_bundle(run, student).write(folder)

    from builder.serving import write_merged  # it imports PyTorch

    return write_merged(run, student, folder)


@app.command("import")
def import_run(bundle: Annotated[Path, typer.Argument(metavar="FILE")], as_json: Json = False) -> None:
    """Take in a run that another machine exported as a bundle. No code is run."""
    from builder.bundles.reading import import_bundle

    with command(as_json, run=None) as result:
        result["run"] = import_bundle(bundle)
        output.err.print(f"Imported run {result['run']}. To read it: teachback runs show {result['run']}")
