"""From what the user names to an origin and the files that go with it."""

import re
from collections.abc import Callable
from pathlib import Path

from blocks.data import DATABASES, pack
from blocks.requirements import SpecRequirements
from blocks.support.errors import TeachbackError
from blocks.support.files import Strict, read_text, validate
from golden.adapters import hud
from golden.adapters import inspect as inspect_tasks
from golden.catalog.origins import _DATABASE, MAX_SIZE, MODULE, SIZE, Origin
from golden.quiz import gym, sources
from golden.quiz.benchmark import Scoring
from golden.quiz.files import SUFFIXES, _read, _Reading
from golden.quiz.layouts import AnswerIs
from students.inspection import inspect
from students.inspection.findings import errors

_IMPORTS_HUD = re.compile(r"^(from|import) hud\b", re.MULTILINE)


class Options(Strict):
    scoring: Scoring | None = None
    class_name: str | None = None  # naming a class is how the user says that the file is trusted
    tasks: tuple[str, ...] | None = None
    size: int | None = None
    writer: str | None = None
    hud: bool | None = None  # and so is this
    columns: dict[str, str] | None = None  # the file's own, by role
    answer_is: AnswerIs | None = None
    dataset: str | None = None  # on the Hugging Face Hub
    subset: str | None = None
    split: str | None = None
    inspect: str | None = None  # a task, which is trusted too
    task_arg: tuple[str, ...] | None = None  # its arguments, as NAME=VALUE
    score: str | None = None  # which of its scores counts


def _reading(source: Path | None, options: Options) -> _Reading | None:
    """The questions that adding would install. None if it is another kind of benchmark."""
    if options.dataset and source:
        raise TeachbackError("Give a file or a data set's name, not both.")
    if options.dataset:
        records = sources.from_dataset(options.dataset, options.subset, options.split)
    elif source and not options.hud and (source.suffix.lower() in SUFFIXES or _is_saved_dataset(source)):
        records = sources.records(source, options.columns or {}, options.split)
    else:
        return None
    return _read(options.dataset or source or "", records, options.scoring, options.columns, options.answer_is)


def _is_saved_dataset(source: Path) -> bool:
    return any((source / name).is_file() for name in ("dataset_dict.json", "dataset_info.json"))


def prepare(
    name: str, source: Path | None, options: Options, on_read: Callable[[_Reading], None] = lambda _: None
) -> tuple[Origin, dict[str, str]]:
    """The origin, and the text of each file by its name. `on_read` is shown a file's questions as they were read."""

    def origin(what: str, *allowed: str, **values: object) -> Origin:
        given = options.model_dump(exclude_none=True)
        if extra := sorted(given.keys() - {*allowed, "writer"}):
            raise TeachbackError(
                f"The option {extra[0].removesuffix('_name').replace('_arg', '-arg')} does not apply to {what}."
            )
        return validate(Origin, {"size": SIZE} | values | {k: v for k, v in given.items() if k != "inspect"}, name)

    if options.inspect:
        if source:
            raise TeachbackError("With --inspect, name the task's file there and leave out --from.")
        task = inspect_tasks.located(options.inspect)
        choice = inspect_tasks.TaskChoice(task=task, arguments=options.task_arg or (), score=options.score)
        known = {"kind": "inspect", "file": task, "inspect": choice, "size": MAX_SIZE}
        return origin("an Inspect task", "inspect", "task_arg", "score", "size", **known), {}
    if options.hud:
        if source is None or not (source.is_dir() or source.suffix in hud.SUFFIXES):
            raise TeachbackError("With --hud, --from names a taskset: a .py, .json or .jsonl file, or a folder.")
        return origin("a HUD taskset", "hud", kind="hud", file=str(source.resolve())), {}
    if reading := _reading(source, options):
        on_read(reading)
        allowed = ("scoring", "columns", "answer_is", "dataset", "subset", "split")
        file, stored = options.dataset or (source.name if source else ""), "questions.jsonl"
        made = origin("a file of questions", *allowed, kind="questions", file=file, stored_as=stored)
        return made, {stored: reading.as_stored()}
    if source is None:
        return origin("Reasoning Gym", "tasks", "size", kind="gym", tasks=gym.TASKS), {}
    if source.suffix.lower() in DATABASES:
        return origin("a database", "size", kind="database", file=source.name), {_DATABASE: pack(source)}
    if source.suffix.lower() != ".py":
        raise TeachbackError(
            f"{source} is not a {', '.join((*SUFFIXES, *DATABASES))} or .py file. "
            "For a paper, use: teachback golden from-paper"
        )
    if options.class_name:
        return origin("a class", "class_name", kind="class", file=str(source.resolve())), {}
    module = read_text(source)
    warnings = inspected(module, str(source))
    return origin("a module", "size", kind="module", file=source.name, warnings=warnings), {MODULE: module}


def inspected(module: str, where: str, tools: dict[str, list[str]] | None = None) -> tuple[str, ...]:
    """Inspect a module and return the warnings. An error is raised, since such a grader makes a poor benchmark."""
    findings = inspect(module, tools=tools, demands=SpecRequirements())  # no spec requires lookups
    if refused := errors(findings):
        advice = " If this is a trusted Benchmark class, name it with --class." * ("def mark(" in module)
        advice += " If this is a HUD taskset that you trust, pass --hud." * bool(_IMPORTS_HUD.search(module))
        raise TeachbackError(f"{where} fails inspection. {' '.join(f.message for f in refused[:3])}{advice}")
    return tuple(finding.message for finding in findings)
