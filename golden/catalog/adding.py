"""From what the user names to an origin and the files that go with it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from blocks import data
from blocks.requirements import SpecRequirements
from blocks.support.errors import RunCommand, SetOption, TeachbackError
from blocks.support.files import Strict, read_text, validate
from blocks.support.tables import SUFFIXES, Table, read_tables, table_names
from golden.adapters import hud
from golden.adapters import inspect as inspect_tasks
from golden.cases.reading import Cases, read_cases
from golden.catalog.origins import DATABASE, MAX_SIZE, MODULE, SIZE, Origin
from golden.quiz import gym, sources
from golden.quiz.benchmark import Scoring
from golden.quiz.files import Questions, read_questions
from golden.quiz.layouts import AnswerIs
from students.environments.outside import Outside
from students.inspection import inspect
from students.inspection.findings import errors

Reading = Questions | Cases

_IMPORTS_HUD = re.compile(r"^(from|import) hud\b", re.MULTILINE)


class Options(Strict):
    scoring: Scoring | None = None
    class_name: str | None = None  # naming a class is how the user says that the file is trusted
    tasks: tuple[str, ...] | None = None
    size: int | None = None
    writer: str | None = None
    hud: bool | None = None  # and so is this
    columns: dict[str, tuple[str, ...]] | None = None  # the file's own, by role. With none, a role is switched off
    sheets: tuple[str, ...] | None = None
    tools: Path | None = None  # describes the tools that test cases only name
    answer_is: AnswerIs | None = None
    dataset: str | None = None  # on the Hugging Face Hub
    subset: str | None = None
    split: str | None = None
    inspect: str | None = None  # a task, which is trusted too
    task_arg: tuple[str, ...] | None = None  # its arguments, as NAME=VALUE
    score: str | None = None  # which of its scores counts
    outside: Outside | None = None  # an environment of another framework, which is trusted too


@dataclass(frozen=True)
class Outline:
    """What a file offers to choose from, even where it cannot be read yet."""

    sheets: list[str]
    columns: dict[str, str]  # each heading, by its column's name
    roles: dict[str, tuple[str, ...]]  # the columns that are taken for each role now


def outline(source: Path, options: Options) -> Outline:
    sheets = []
    try:
        sheets = table_names(source)
        table = sources.from_file(source, options.columns or {}, options.sheets or ())[0]
        return Outline(sheets, dict(table.columns), sources.roles_of(table, options.columns or {}))
    except TeachbackError:  # `read` says why
        return Outline(sheets, {}, {})


def read(source: Path | None, options: Options) -> Reading | None:
    """Return the questions or the test cases that adding would install, or None for another kind of benchmark."""
    columns = options.columns or {}
    if options.dataset and source:
        raise TeachbackError("Give a file or a data set's name, not both.")
    if options.dataset or (source and not options.hud and is_saved_dataset(source)):
        tables = [sources.from_dataset(options.dataset or source or "", options.subset, options.split)]
    elif source and not options.hud and source.suffix.lower() in SUFFIXES:
        tables = sources.from_file(source, columns, options.sheets or ())
    else:
        return None
    if sources.roles_of(tables[0], columns).get("calls"):
        return read_cases(tables, columns, _tool_list(source, options))
    return read_questions(tables, columns, options.scoring, options.answer_is)


def _tool_list(source: Path | None, options: Options) -> Table | None:
    """The file of tools that the user gave, or else a list or a sheet of them beside the cases."""
    path = options.tools or source
    if path and path.is_file() and path.stem != sources.TOOL_LIST and sources.TOOL_LIST in table_names(path):
        return next(iter(read_tables(path, only=[sources.TOOL_LIST])), None)
    found = read_tables(options.tools) if options.tools else []
    if options.tools and not (found and found[0].rows):
        raise TeachbackError(f"{options.tools} lists no tools.")
    return next(iter(found), None)


def is_saved_dataset(source: Path) -> bool:
    return any((source / name).is_file() for name in ("dataset_dict.json", "dataset_info.json"))


def prepare(
    name: str, source: Path | None, options: Options, on_read: Callable[[Reading], None] = lambda _: None
) -> tuple[Origin, dict[str, str]]:
    """The origin, and the text of each file by its name. `on_read` is shown a file's questions as they were read."""

    def origin(what: str, *allowed: str, **values: object) -> Origin:
        given = options.model_dump(exclude_none=True)
        if extra := sorted(given.keys() - {*allowed, "writer"}):
            shown = extra[0].removesuffix("_name").replace("_", "-")
            raise TeachbackError(f"The option {shown} does not apply to {what}.")
        return validate(Origin, {"size": SIZE} | values | {k: v for k, v in given.items() if k != "inspect"}, name)

    if options.outside:
        return origin("an outside environment", "outside", "size", kind="outside", file=str(options.outside)), {}
    if options.inspect:
        if source:
            raise TeachbackError("An Inspect task's name holds its file, so no other file can be given with it.")
        task = inspect_tasks.located(options.inspect)
        choice = inspect_tasks.TaskChoice(task=task, arguments=options.task_arg or (), score=options.score)
        known = {"kind": "inspect", "file": task, "inspect": choice, "size": MAX_SIZE}
        return origin("an Inspect task", "inspect", "task_arg", "score", "size", **known), {}
    if options.hud:
        if source is None or not (source.is_dir() or source.suffix in hud.SUFFIXES):
            raise TeachbackError(
                "A HUD taskset is a .py, .json or .jsonl file, or a folder.", SetOption("from", "PATH")
            )
        return origin("a HUD taskset", "hud", kind="hud", file=str(source.resolve())), {}
    if reading := read(source, options):
        on_read(reading)
        kind, own = ("cases", ["tools"]) if isinstance(reading, Cases) else ("questions", ["scoring", "answer_is"])
        allowed = ("columns", "sheets", "dataset", "subset", "split", *own)
        file, stored = options.dataset or (source.name if source else ""), f"{kind}.jsonl"
        made = origin(f"a file of {kind}", *allowed, kind=kind, file=file, stored_as=stored)
        return made, {stored: reading.as_stored()}
    if source is None:
        return origin("Reasoning Gym", "tasks", "size", kind="gym", tasks=gym.TASKS), {}
    if source.suffix.lower() in data.DATABASES:
        packed = data.pack(source)
        made = origin("a database", "size", kind="database", file=source.name, warnings=data.notes(packed))
        return made, {DATABASE: packed}
    if source.suffix.lower() != ".py":
        cause = f"{source} is not a {', '.join((*SUFFIXES, *data.DATABASES))} or .py file."
        if source.suffix.lower() in (".pdf", ".md", ".txt"):
            raise TeachbackError(f"{cause} A paper must be imported.", RunCommand("golden from-paper"))
        raise TeachbackError(cause)
    if options.class_name:
        return origin("a class", "class_name", kind="class", file=str(source.resolve())), {}
    module = read_text(source)
    warnings = inspected(module, str(source))
    return origin("a module", "size", kind="module", file=source.name, warnings=warnings), {MODULE: module}


def inspected(module: str, where: str, tools: dict[str, list[str]] | None = None) -> tuple[str, ...]:
    """Inspect a module and return the warnings. An error is raised, since such a grader makes a poor benchmark."""
    findings = inspect(module, tools=tools, demands=SpecRequirements())  # no spec requires lookups
    if refused := errors(findings):
        cause = f"{where} fails inspection. {' '.join(f.message for f in refused[:3])}"
        if "def mark(" in module:
            raise TeachbackError(
                f"{cause} It may be a Benchmark class, which must be trusted.", SetOption("class", "NAME")
            )
        if _IMPORTS_HUD.search(module):
            raise TeachbackError(f"{cause} It may be a HUD taskset, which must be trusted.", SetOption("hud"))
        raise TeachbackError(cause)
    return tuple(finding.message for finding in findings)
