"""From what the user names to an origin and the files that go with it."""

import re
from pathlib import Path

from blocks.errors import TeachbackError
from blocks.files import Strict, read_text, validate
from golden import hud
from golden.origins import MODULE, SIZE, Origin, questions_file
from golden.quiz import gym
from golden.quiz.benchmark import Scoring
from golden.quiz.files import SUFFIXES, read_questions
from students.environments.inspection import inspect
from students.environments.inspection.findings import errors

_IMPORTS_HUD = re.compile(r"^(from|import) hud\b", re.MULTILINE)


class Options(Strict):
    scoring: Scoring | None = None
    class_name: str | None = None  # naming a class is how the user says that the file is trusted
    tasks: tuple[str, ...] | None = None
    size: int | None = None
    writer: str | None = None
    hud: bool | None = None  # and so is this


def prepare(name: str, source: Path | None, options: Options) -> tuple[Origin, dict[str, str]]:
    def origin(what: str, *allowed: str, **values: object) -> Origin:
        given = options.model_dump(exclude_none=True)
        if extra := sorted(given.keys() - {*allowed, "writer"}):
            raise TeachbackError(f"The option {extra[0].removesuffix('_name')} does not apply to {what}.")
        return validate(Origin, {"size": SIZE} | values | given, name)

    if options.hud:
        if source is None or not (source.is_dir() or source.suffix in hud.SUFFIXES):
            raise TeachbackError("With --hud, --from names a taskset: a .py, .json or .jsonl file, or a folder.")
        return origin("a HUD taskset", "hud", kind="hud", file=str(source.resolve())), {}
    if source is None:
        return origin("Reasoning Gym", "tasks", "size", kind="gym", tasks=gym.TASKS), {}
    if source.suffix.lower() in SUFFIXES:
        read_questions(source, options.scoring, refuse_slips=True)  # here, so that an error names the user's file
        made = origin("a file of questions", "scoring", kind="questions", file=source.name)
        return made, {questions_file(made): read_text(source)}
    if source.suffix.lower() != ".py":
        raise TeachbackError(
            f"{source} is not a .csv, .tsv, .jsonl or .py file. For a paper, use: teachback golden from-paper"
        )
    if options.class_name:
        return origin("a class", "class_name", kind="class", file=str(source.resolve())), {}
    module = read_text(source)
    warnings = inspected(module, str(source))
    return origin("a module", "size", kind="module", file=source.name, warnings=warnings), {MODULE: module}


def inspected(module: str, where: str, tools: dict[str, list[str]] | None = None) -> tuple[str, ...]:
    """Inspection's warnings. An error is raised, since a grader that can be fooled makes a poor benchmark."""
    findings = inspect(module, tools=tools)
    if refused := errors(findings):
        advice = " If this is a trusted Benchmark class, name it with --class." * ("def mark(" in module)
        advice += " If this is a HUD taskset that you trust, pass --hud." * bool(_IMPORTS_HUD.search(module))
        raise TeachbackError(f"{where} fails inspection. {' '.join(f.message for f in refused[:3])}{advice}")
    return tuple(finding.message for finding in findings)
