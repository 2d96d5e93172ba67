"""Where a benchmark comes from: the record kept in its folder, and loading it from there."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from blocks.data import merged
from blocks.project import Project, loads
from blocks.support.atomic import write_atomically
from blocks.support.errors import TeachbackError
from blocks.support.files import digest, parse_json, read_text, validate
from blocks.support.hashing import content_hash
from golden import cases
from golden.adapters import hud, module, outside, trusted
from golden.adapters import inspect as inspect_tasks
from golden.benchmark import Benchmark
from golden.builtin import bfcl, sql
from golden.builtin.drawn import calculator, parcels, returns, tickets, word_game
from golden.builtin.orders import generated, supchain, supchain_files
from golden.builtin.sql.questions import Question
from golden.quiz import gsm8k, gym, knowledge
from golden.quiz.benchmark import Quiz, Scoring
from golden.quiz.files import read_stored
from students.environments.outside import Outside

RECORD, MODULE, PROJECT = "origin.json", "environment.py", "project.json"
DATABASE = "database.txt"  # the user's database, packed as a Data block holds it
SIZE, MAX_SIZE = 200, 5000

GENERATED: dict[str, Callable[[int], Benchmark]] = {
    generated.NAME: generated.supply_chain,
    calculator.NAME: calculator.word_problems,
    word_game.NAME: word_game.secret_word,
    tickets.NAME: tickets.help_desk,
    parcels.NAME: parcels.deliveries,
    sql.NAME: sql.sql_questions,
    returns.NAME: returns.returns_desk,
}
DOWNLOADED = {supchain.NAME: supchain, knowledge.NAME: knowledge, gsm8k.NAME: gsm8k, bfcl.NAME: bfcl}
DOWNLOADED_FILES = {  # what a user who has the data gives in place of each download
    supchain.NAME: supchain_files.FILES,
    knowledge.NAME: tuple(knowledge.FILES.values()),
    gsm8k.NAME: (gsm8k.FILE,),
    bfcl.NAME: (bfcl.WHEEL,),
}

Kind = Literal[
    "generated",
    "downloaded",
    "gym",
    "questions",
    "cases",
    "module",
    "class",
    "paper",
    "exam",
    "outside",
    "hud",
    "database",
    "inspect",
]


class Rule(BaseModel, frozen=True):
    """Something that a drafted benchmark does, and the passage of the paper that it rests on."""

    rule: str
    passage: str
    tools: tuple[str, ...] = ()  # those that it concerns; none if it concerns every item
    page: int | None = None
    before: str = ""  # the paper's text around the passage
    after: str = ""


class Origin(BaseModel, frozen=True):
    kind: Kind
    file: str = (
        ""  # the name of the user's file; for a class or a HUD taskset, its whole path; for an exam, its project's
    )
    seed: int = 0
    size: int = Field(default=SIZE, ge=2, le=MAX_SIZE)
    scoring: Scoring | None = None
    stored_as: str = ""  # the file that holds its questions in our layout. Without one, the user's is kept as it was
    tasks: tuple[str, ...] = ()  # Reasoning Gym's
    class_name: str = ""
    inspect: inspect_tasks.TaskChoice | None = None
    outside: Outside | None = None
    writer: str | None = None  # the model that wrote it
    warnings: tuple[str, ...] = ()  # from inspection
    rules: tuple[Rule, ...] = ()
    departures: tuple[str, ...] = ()  # where its writer says that it differs from the paper
    project_id: str | None = None  # the saved project that was drafted with it, or that it examines

    @property
    def redrawable(self) -> bool:
        return self.kind in ("generated", "gym", "module", "paper", "exam", "outside", "database")

    @property
    def drafted(self) -> bool:
        """Whether a model drafted it here, so that a person must approve it before it scores a contest."""
        return self.kind in ("paper", "exam")


def read(folder: Path) -> Origin | None:
    path = folder / RECORD
    return validate(Origin, parse_json(read_text(path), str(path)), str(path)) if path.is_file() else None


def write(folder: Path, origin: Origin) -> None:
    write_atomically(folder / RECORD, origin.model_dump_json(indent=2, exclude_defaults=True))


def load(name: str, origin: Origin, folder: Path) -> Benchmark:
    if origin.kind == "generated":
        return GENERATED[name](origin.seed)
    if origin.kind == "downloaded":
        return DOWNLOADED[name].load(folder)
    if origin.kind == "questions":
        return Quiz(name, read_stored(folder / questions_file(origin), origin.scoring))
    if origin.kind == "cases":
        return cases.load(name, folder / origin.stored_as)
    if origin.kind == "class":
        return trusted.load(name, Path(origin.file), origin.class_name)
    if origin.kind == "hud":
        path = Path(origin.file)
        return hud.Taskset(name, path, _drawn(folder, origin, lambda: hud.draw(path, MAX_SIZE)))
    if choice := origin.inspect:
        samples = _drawn(folder, origin, lambda: inspect_tasks.draw(choice, origin.size))
        return inspect_tasks.InspectTask(name, choice, samples)
    if named := origin.outside:
        drawn = _drawn(folder, origin, lambda: outside.draw(named, origin.size, origin.seed))
        return outside.OutsideBenchmark(name, named, drawn)
    if origin.kind == "database":
        return _on_database(name, origin, folder)
    if origin.kind == "gym":
        questions = _drawn(folder, origin, lambda: gym.draw(origin.tasks, origin.size, origin.seed))
        return gym.Gym(name, origin.seed, questions)
    source = read_text(folder / MODULE)
    data = data_of(loads(read_text(folder / PROJECT))) if origin.kind == "exam" else b""
    tasks = _drawn(folder, origin, lambda: module.draw(source, origin.size, origin.seed, data))
    return module.ModuleBenchmark(name, source, origin.seed, tasks, data)


def data_of(project: Project) -> bytes:
    """Return a project's Data blocks as one SQLite image, which is empty if it has none."""
    packed = [block.value("file") for block in project.root.walk() if block.kind == "data"]
    return merged(*packed) if packed else b""


def questions_file(origin: Origin) -> str:
    return origin.stored_as or f"questions{Path(origin.file).suffix.lower()}"


def _on_database(name: str, origin: Origin, folder: Path) -> Benchmark:
    packed = read_text(folder / DATABASE)
    content, databases = digest(packed), sql.Databases(merged(packed), origin.seed)

    def draw() -> dict[str, Any]:
        return {"questions": [vars(one) for one in sql.draw_questions(databases, origin.size, origin.seed)]}

    questions = [Question(**one) for one in _drawn(folder, origin, draw)["questions"]]
    if not questions:
        raise TeachbackError(
            f"No question can be drawn from {origin.file}. It needs a table with several rows, and a column of numbers "
            "or short texts that is not an id."
        )
    return sql.SqlQuestions(name, databases, content, questions)


def generator(folder: Path, origin: Origin) -> str:
    """Return the text or the hash of what draws a benchmark's items."""
    if origin.kind == "hud":
        return hud.fingerprint(Path(origin.file))
    if origin.outside:
        return origin.outside.model_dump_json()
    if origin.inspect:
        return inspect_tasks.fingerprint(origin.inspect)
    if origin.kind == "database":
        return digest(read_text(folder / DATABASE))
    return gym.release() if origin.kind == "gym" else read_text(folder / MODULE)


def items_file(folder: Path, origin: Origin) -> Path:
    """Items are slow to draw, so they are kept in this file, which is named by a hash of all that decides them."""
    return (
        folder / f"items-{content_hash((generator(folder, origin), origin.seed, origin.size, origin.tasks))[:12]}.json"
    )


def _drawn(folder: Path, origin: Origin, draw: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    path = items_file(folder, origin)
    if not path.is_file():
        write_atomically(path, json.dumps(draw()))
    return dict(parse_json(read_text(path), str(path)))
