"""Converting the drawn items and the reviews that releases c11443e and f9d2bdf stored, at a benchmark's first use.

Those releases keyed both by hashes of a `repr`. This module alone takes such hashes, and tests hold them equal to the
ones that the releases took.
"""

from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from blocks.support.files import digest, parse_json, read_text
from golden.benchmark import Benchmark
from golden.builtin.drawn.world import Drawn
from golden.builtin.orders import generated
from golden.builtin.orders.desk import OrderBenchmark
from golden.builtin.sql import SqlQuestions
from golden.catalog import decisions, origins
from golden.catalog.decisions import Decision
from golden.catalog.origins import Origin
from golden.catalog.revised import Revised
from golden.catalog.standing import Standing, assess, bases_of
from golden.quiz.benchmark import Question, Quiz


@dataclass(frozen=True)
class _Released:
    """The hashes that the releases took of a benchmark, before any review."""

    versions: set[str]
    bases: dict[str, str]  # by item id


def convert_items(folder: Path, origin: Origin) -> None:
    """Give the file of drawn items its present name. Draws from other seeds or code are dropped."""
    if stored := list(folder.glob("drawn-*.json")):
        key = _hash((_generator(folder, origin), origin.seed, origin.size, origin.tasks))
        with suppress(FileNotFoundError):  # its code has changed, or another process was first
            (folder / f"drawn-{key}.json").replace(origins.items_file(folder, origin))
        for path in stored:
            path.unlink(missing_ok=True)


def convert_reviews(log: Path, source: Benchmark, origin: Origin, folder: Path, memory: Path) -> None:
    """Rest each decision that still holds on its present basis. One that was void stays so."""

    def converted(made: list[Decision]) -> list[Decision]:
        bases = bases_of(source)
        made = _rebased(made, {old: bases[id] for id, old in _released(source, origin, folder).bases.items()})
        standing = assess(source, made, memory)
        made = _rebased(made, dict.fromkeys(released_versions(standing, origin, folder), standing.benchmark.version))
        return [decision.model_copy(update={"format": 2}) for decision in made]

    if any(decision.format == 1 for decision in decisions.read(log)):
        decisions.rewrite(log, converted)


def released_versions(standing: Standing, origin: Origin, folder: Path) -> set[str]:
    """Return the versions that the releases gave to a benchmark with these items and corrections."""
    versions = _released(standing.source, origin, folder).versions
    if standing.benchmark.version == standing.source.version:
        return versions
    corrections = sorted(standing.reworded.items()), sorted(standing.rekeyed.items())
    return {_hash((version, _kept(standing.benchmark), *corrections)) for version in versions}


def _rebased(made: list[Decision], bases: dict[str, str]) -> list[Decision]:
    return [decision.model_copy(update={"basis": bases.get(decision.basis, decision.basis)}) for decision in made]


def _released(source: Benchmark, origin: Origin, folder: Path) -> _Released:
    if isinstance(source, Quiz):
        shown = {id: _question_repr(question) for id, question in sorted(source.questions.items())}
        listed = f"[{', '.join(f'({id!r}, {text})' for id, text in shown.items())}]"
        versions = {digest(listed)[:12], digest(f"(2, {listed})")[:12]}
        return _Released(versions, {id: digest(text)[:16] for id, text in shown.items()})
    if isinstance(source, Drawn) and not isinstance(source, SqlQuestions):
        first, evened = _hash(source.first_draw), _scored(digest(repr(source.worlds)))
        contents = {id: first if world is source.first_draw[id] else evened for id, world in source.worlds.items()}
        versions = {evened} if evened in contents.values() else {first, evened}
    else:
        content = _content(source, origin, folder)
        contents = {item.id: content for item in source.items}
        versions = {content, _scored(content)} if isinstance(source, OrderBenchmark) else {content}
    return _Released(versions, {id: _hash((content, id), 16) for id, content in contents.items()})


def _content(source: Benchmark, origin: Origin, folder: Path) -> str:
    """Return the hash that the reviews of all a benchmark's items rested on."""
    if isinstance(source, SqlQuestions):
        return _scored(digest(repr((source.content, list(source.questions.values())))))
    if isinstance(source, OrderBenchmark):
        if source.name == generated.NAME:
            return _hash((source.tables, source.items, source.rows))
        return _hash((source.tables, [(item.question, source.rows[item.id]) for item in source.items], _kept(source)))
    if isinstance(source, Revised):  # a trusted class
        return _hash((read_text(Path(origin.file)), source.source.version, source.items))
    if origin.kind not in ("module", "paper", "gym", "hud", "inspect"):
        return source.version
    code, path = _generator(folder, origin), origins.items_file(folder, origin)
    drawn = parse_json(read_text(path), str(path))
    by_kind = {"hud": (code, list(drawn)), "inspect": (code, drawn), "gym": (code, origin.seed, drawn)}
    return _hash(by_kind.get(origin.kind, (code, origin.seed, drawn, origin.rules)))


def _generator(folder: Path, origin: Origin) -> str:
    if origin.kind == "hud":
        return _files_hash(Path(origin.file))
    present = origins.generator(folder, origin)  # it refuses a task whose file or package is missing
    if choice := origin.inspect:
        file, package = choice.task.partition("@")[0], choice.task.partition("/")[0]
        return _hash((choice, _files_hash(Path(file)) if file.endswith(".py") else metadata.version(package)), 64)
    return present


def _files_hash(source: Path) -> str:
    files = {*source.glob("*.py")} if source.is_dir() else {source, *source.parent.glob("*.py")}
    return _hash([(path.name, read_text(path)) for path in sorted(files)], 64)


def _question_repr(question: Question) -> str:
    names = ("id", "text", "answer", "scoring", "options", "several", "tolerance")
    return f"Question({', '.join(f'{name}={getattr(question, name)!r}' for name in names)})"


def _kept(benchmark: Benchmark) -> list[str]:
    return [item.id for item in benchmark.items if not item.excluded]


def _scored(content: str) -> str:
    return digest(f"{content} 2")[:12]


def _hash(value: object, length: int = 12) -> str:
    return digest(repr(value))[:length]
