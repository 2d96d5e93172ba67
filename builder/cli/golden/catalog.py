"""`teachback golden list`, `add`, `redraw`, `remove`, `grade` and `screen`"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from blocks.support.errors import SetOption, TeachbackError
from blocks.support.files import read_text, validate
from builder.cli import output
from builder.cli.golden import paper
from builder.cli.output import Json, command, out

if TYPE_CHECKING:
    from golden.benchmark import Benchmark
    from golden.catalog.adding import Reading

app = typer.Typer(help="Manage the golden benchmarks.", no_args_is_help=True)


@app.command("list")
def list_benchmarks(as_json: Json = False) -> None:
    """The benchmarks, and how many verified questions each has."""
    from builder.curation import drafts
    from builder.curation.summary import summarise
    from builder.engine.benchmarks import catalog

    with command(as_json, benchmarks=[], imports=[]) as result:
        every = [summarise(name) for name in catalog().names()]
        result |= {"benchmarks": [summary.model_dump() for summary in every], "imports": drafts.names()}
        if not as_json:
            states = {"awaited": "needs approval", "void": "needs approval again"}
            rows = (
                (
                    b.name,
                    states.get(b.approval, "yes") if b.installed else "no",
                    b.verified,
                    b.version,
                    b.problem or b.about,
                )
                for b in every
            )
            output.table(None, ("Name", "Installed", "Verified", "Version", "About"), rows)
            for name in result["imports"]:
                out.print(f"{name} is being drafted. Continue with: teachback golden from-paper --name {name}")


@app.command()
def add(
    name: str,
    from_: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="PATH",
            help="Your questions, test cases, saved data set, SQLite database or .py file; a download's data; "
            "or FRAMEWORK:NAME, an outside environment that you trust.",
        ),
    ] = None,
    python: Annotated[
        str | None, typer.Option(metavar="PATH", help="The interpreter that has an outside environment's framework.")
    ] = None,
    scoring: Annotated[
        str | None, typer.Option(help="exact, numeric, math or choice. By default, as the keys suggest.")
    ] = None,
    class_name: Annotated[
        str | None, typer.Option("--class", help="Trust the .py file, and run this Benchmark class with no sandbox.")
    ] = None,
    tasks: Annotated[str | None, typer.Option(help="Reasoning Gym's tasks, separated by commas.")] = None,
    size: Annotated[
        int | None, typer.Option(help="How many items to draw from a module, database, task or Reasoning Gym.")
    ] = None,
    writer: Annotated[str | None, typer.Option(help="The model that wrote it, if one did.")] = None,
    as_json: Json = False,
    hud: Annotated[
        bool, typer.Option("--hud", help="Trust --from as a HUD taskset, and run its code with no sandbox.")
    ] = False,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE=NAME,...",
            help="The columns of the question, answer, options, wrong, context, id, calls, tools, results or state.",
        ),
    ] = None,
    sheet: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A sheet to read. Repeat it for more.")
    ] = None,
    tools: Annotated[Path | None, typer.Option(help="A JSON list of the tools that test cases only name.")] = None,
    answer_is: Annotated[str | None, typer.Option(help="A choice's key: letter, text, index0 or index1.")] = None,
    dataset: Annotated[str | None, typer.Option(help="A data set on the Hugging Face Hub.")] = None,
    subset: Annotated[str | None, typer.Option(help="That data set's configuration.")] = None,
    split: Annotated[str | None, typer.Option(help="A data set's split. By default, test.")] = None,
    preview: Annotated[
        bool, typer.Option("--preview", help="Show the first questions as read, and add nothing.")
    ] = False,
    inspect: Annotated[
        str | None,
        typer.Option(
            metavar="TASK", help="Trust this Inspect task, package/task or file.py, and run it with no sandbox."
        ),
    ] = None,
    task_arg: Annotated[
        list[str] | None, typer.Option("--task-arg", "-T", metavar="NAME=VALUE", help="An argument of that task.")
    ] = None,
    score: Annotated[
        str | None, typer.Option(help="Which of that task's scores counts. By default, the first.")
    ] = None,
    project: paper.ExamOf = None,
    model: paper.Model = None,
    base_url: paper.BaseUrl = None,
    key_variable: paper.KeyVariable = None,
    reply: paper.Reply = None,
) -> None:
    """Install a benchmark, add your own under a new name, or have a model draft an exam for a project."""
    from builder.engine.benchmarks import catalog
    from golden.catalog.adding import Options, read
    from golden.catalog.origins import DOWNLOADED
    from students.environments.outside import Outside, is_outside

    with command(as_json, name=name, installed=False) as result:
        outside = Outside.parse(from_, python) if from_ and is_outside(from_) else None
        source = Path(from_) if from_ and not outside else None
        if python and not outside:
            raise TeachbackError(
                "An interpreter is only for an outside environment.", SetOption("from", "FRAMEWORK:NAME")
            )
        named = tasks and tuple(dict.fromkeys(tasks.replace(",", " ").split())) or None
        given: dict[str, Any] = {
            "scoring": scoring,
            "class_name": class_name,
            "tasks": named,
            "size": size,
            "writer": writer,
        }
        given |= {"answer_is": answer_is, "dataset": dataset, "subset": subset, "split": split}
        given |= {"inspect": inspect, "task_arg": tuple(task_arg or ()) or None, "score": score}
        given |= {"columns": _by_role(column or []) or None, "sheets": sheet or None, "tools": tools}
        options = validate(Options, given | {"hud": hud or None, "outside": outside}, "The options")
        if project and (source or preview or options.model_dump(exclude_none=True, exclude={"size", "writer"})):
            raise TeachbackError("An exam is drafted from its project alone. It takes only a writer and a size.")
        if project:
            paper.draft_exam(name, project, (model, base_url, key_variable, writer), reply, size, result, as_json)
            return
        if model or base_url or key_variable or reply:
            raise TeachbackError("A model drafts a benchmark only for a project.", SetOption("project"))
        if trusted := inspect or (hud and source):
            output.err.print(f"Running {trusted} as your own trusted code, with your rights and no sandbox.")
        if outside and not preview:
            output.err.print(outside.notice)
        show = partial(_show_first, result=result, as_json=as_json)
        if not preview:
            _announce("Added", catalog().add(name, source, options, show), result, as_json)
        elif reading := None if name in DOWNLOADED else read(source, options):
            show(reading)
        else:
            raise TeachbackError("Only your own questions and test cases can be previewed.")


@app.command()
def redraw(
    name: str,
    seed: Annotated[int | None, typer.Option(help="Without it, a random one. 0 restores the public draw.")] = None,
    as_json: Json = False,
) -> None:
    """Draw a generated benchmark again from a private seed, so that no model can have seen its items."""
    from builder.engine.benchmarks import catalog

    with command(as_json, name=name, installed=False) as result:
        _announce("Redrew", catalog().redraw(name, seed), result, as_json)


@app.command()
def remove(name: str, as_json: Json = False) -> None:
    """Remove a benchmark, or an import that is under way. Runs keep their scores."""
    from builder.curation import drafts
    from builder.engine.benchmarks import catalog

    with command(as_json, name=name, removed=False) as result:
        if name in drafts.names() and name not in catalog().names():
            drafts.discard(name)
        else:
            catalog().remove(name)
        result["removed"] = True
        if not as_json:
            out.print(f"Removed {name}.")


@app.command()
def grade(name: str, traces: Annotated[Path, typer.Argument(metavar="TRACES.jsonl")], as_json: Json = False) -> None:
    """Replay tool traces and count the answer rows that each retrieves."""
    from builder.engine.benchmarks import catalog
    from golden.builtin.orders.traces import grade_traces

    with command(as_json, traces=[]) as result:
        result["traces"] = grade_traces(catalog().open(name), traces)
        if not as_json:
            rows = [
                (t["question_line"], len(t["calls"]), t["matched_lines"], t["total_lines"]) for t in result["traces"]
            ]
            output.table(None, ("Question", "Calls", "Matched", "Rows"), rows)
            out.print(f"{sum(row[2] for row in rows)} of {sum(row[3] for row in rows)} rows matched.")


@app.command()
def screen(file: Annotated[Path, typer.Argument(help="A spec's text, or a module.")], as_json: Json = False) -> None:
    """Look for questions copied from the installed benchmarks. Exits with 1 if it finds any."""
    from builder.engine.benchmarks import catalog
    from golden.leaks import LeakScreen

    with command(as_json, ok=False, findings=[]) as result:
        output.findings(
            LeakScreen(catalog().open_installed()).screen(read_text(file)), result, as_json, "No leak found."
        )


def _by_role(pairs: list[str]) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for role, equals, name in (pair.partition("=") for pair in pairs):
        if not equals:
            raise TeachbackError(f"--column takes ROLE=NAME, such as question={role}.")
        columns.setdefault(role, []).append(name)
    return columns


def _show_first(reading: "Reading", result: dict[str, Any], as_json: bool) -> None:
    first = reading.first(3)
    result |= {"first": first, "inferred": reading.notes}
    if not as_json:
        output.table("The first questions, as read", ("Question", "Key", "Scoring"), (list(q.values()) for q in first))
        for note in (reading.summary(), *reading.notes):
            out.print(note, soft_wrap=True)


def _announce(verb: str, benchmark: "Benchmark", result: dict[str, Any], as_json: bool) -> None:
    from builder.engine.benchmarks import catalog
    from golden.adapters import hud, outside
    from golden.adapters import inspect as inspect_tasks
    from golden.benchmark import verified

    origin = catalog().origin(benchmark.name)
    result |= {"installed": True, "verified": len(verified(benchmark)), "version": benchmark.version}
    result["warnings"] = origin.warnings if origin else ()
    if "oracle" not in benchmark.references():
        by_kind = {"inspect": inspect_tasks.NO_ORACLE, "hud": hud.NO_ORACLE}
        result["warnings"] += (by_kind.get(origin.kind if origin else "", outside.NO_ORACLE),)
    if not as_json:
        out.print(
            f"{verb} {benchmark.name}, version {benchmark.version}: {result['verified']} of {len(benchmark.items)} "
            "questions are verified."
        )
        for warning in result["warnings"]:
            out.print(f"warning: {warning}", soft_wrap=True)
