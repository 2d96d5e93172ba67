"""The golden benchmarks of this installation."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, Protocol

from blocks.project import Project
from blocks.settings import tool_inputs
from blocks.support.errors import RunCommand, TeachbackError
from blocks.support.files import suggest
from builder.authoring.recordings import recording
from builder.authoring.settings import AuthorSettings, EndpointAuthor, RecordedAuthor
from builder.engine.settings import Golden
from builder.home import home
from golden.benchmark import Benchmark, Item, assignments, verified
from golden.catalog.origins import GENERATED
from golden.catalog.registry import Catalog, require_items
from students.types import Episode


@dataclass(frozen=True)
class PackedBenchmark:
    """An installed benchmark on its way to a scoring job on another machine. No other job is given one."""

    version: str
    files: dict[str, bytes] = field(repr=False)  # by path within the catalog's folder


class GoldenItems:
    """A benchmark's chosen items, ready to be played and marked."""

    def __init__(self, benchmark: Benchmark, items: Sequence[Item], track: str) -> None:
        self.benchmark, self.assignments = benchmark, assignments(benchmark, items, track)
        self._items = {item.id: item for item in items}
        self.sample = cache(lambda size: frozenset(item.id for item in verified(benchmark, size)))

    def mark(self, episode: Episode) -> dict[str, Any]:
        return self.benchmark.mark(self._items[episode.key], episode).model_dump()


class _Authored(Protocol):
    @property
    def golden(self) -> Sequence[Golden]: ...

    @property
    def authors(self) -> Sequence[AuthorSettings]: ...


def catalog() -> Catalog:
    return Catalog(home("golden"))


def open_golden(choice: Golden) -> tuple[Benchmark, list[Item]]:
    """A benchmark as a contest uses it. One that a model drafted is refused until a person approves it."""
    benchmark = catalog().open(choice.name)
    require_items(benchmark)
    origin = catalog().origin(choice.name)
    if origin and origin.drafted and not (standing := catalog().standing(choice.name)).approval:
        state = "has changed since it was approved" if standing.approvals else "is a model's draft"
        raise TeachbackError(
            f"{choice.name} {state}, and cannot score a contest until a person approves it.",
            RunCommand(f"golden review {choice.name}"),
        )
    if choice.track not in benchmark.tracks:
        raise TeachbackError(
            f"{choice.name} has no track {choice.track!r}. {suggest(choice.track, list(benchmark.tracks))}"
        )
    return benchmark, verified(benchmark, choice.sample)


def own_benchmark(project: Project) -> Golden | None:
    """Find the benchmark that has the project's tools. An exam that was drafted for it comes first."""
    wanted = {name: set(inputs) for name, inputs in tool_inputs(project).items()}
    return benchmark_with(wanted, catalog().exams_of(project.name))


def benchmark_with(wanted: dict[str, set[str]], first: Sequence[str] = ()) -> Golden | None:
    """Find the first usable benchmark that has these tools, with these inputs. Built-in ones come first.

    Only a benchmark that matches is verified. A published one is nobody's own, so it is used only when it is named.
    """
    known = catalog()
    for name in dict.fromkeys([*first, *([*GENERATED, *known.names()] if wanted else ())]):
        with suppress(Exception):  # a trusted benchmark is the user's own code, and may raise anything
            if (origin := known.origin(name)) is None or origin.kind == "downloaded":
                continue
            if {tool.name: {p.name for p in tool.parameters} for tool in known.tools(name)} == wanted:
                open_golden(choice := Golden(name=name))
                return choice
    return None


def reopened(choices: Sequence[Golden], begun: Mapping[str, str]) -> dict[str, Benchmark]:
    """Open a run's benchmarks from their files, by name, and refuse one whose items are not those that it began with.

    A benchmark's version may differ from the one `begun`, since an earlier release hashed the same items otherwise.
    """
    _opened_once.cache_clear()
    found = {choice.name: _opened(choice) for choice in choices}
    for name, benchmark in found.items():
        if begun[name] != benchmark.version and begun[name] not in catalog().released_versions(name):
            raise _changed(name)
    return found


def _changed(name: str) -> TeachbackError:
    return TeachbackError(f"{name} has changed since this run began, so its scores would not be comparable.")


def open_pinned(choice: Golden, version: str) -> tuple[Benchmark, list[Item]]:
    """The benchmark that a run began with. A process opens it once, and refuses another version."""
    if (benchmark := _opened(choice)).version != version:  # it may have been opened for another run
        benchmark = reopened([choice], {choice.name: version})[choice.name]
    return benchmark, verified(benchmark, choice.sample)


def _opened(choice: Golden) -> Benchmark:
    return _opened_once(home("golden"), choice.model_copy(update={"sample": None}))


@lru_cache(8)
def _opened_once(folder: Path, choice: Golden) -> Benchmark:
    return open_golden(choice)[0]


@lru_cache(8)
def _questions_once(folder: Path, choice: Golden, version: str) -> GoldenItems:
    return GoldenItems(*open_pinned(choice, version), choice.track)


@contextmanager
def for_shard(choice: Golden, version: str | None, parcel: PackedBenchmark | None) -> Iterator[GoldenItems]:
    """Open a shard's benchmark. The run's own machine keeps it for the next shard; a cluster's node keeps nothing."""
    if version and parcel is None:
        if (origin := catalog().origin(choice.name)) and origin.kind == "hud":  # it runs from its files
            reopened([choice], {choice.name: version})
        yield _questions_once(home("golden"), choice, version)
        return
    with opened(choice, parcel) as (benchmark, items):
        yield GoldenItems(benchmark, items, choice.track)


def pack(name: str, version: str) -> PackedBenchmark:
    """Pack a benchmark's folder, reviews and verdicts for a cluster's node."""
    root = home("golden")
    paths = [*catalog().folder(name).rglob("*"), *root.glob(f".*/{name}.json*")]
    return PackedBenchmark(
        version, {path.relative_to(root).as_posix(): path.read_bytes() for path in paths if path.is_file()}
    )


@contextmanager
def opened(choice: Golden, parcel: PackedBenchmark | None) -> Iterator[tuple[Benchmark, list[Item]]]:
    """Open a benchmark, from the parcel if there is one. A parcel's files are removed when the block ends."""
    if parcel is None:
        yield open_golden(choice)
        return
    with TemporaryDirectory(prefix="teachback-golden-") as folder:
        for name, content in parcel.files.items():
            (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        benchmark = Catalog(Path(folder)).open(choice.name)
        if benchmark.version != parcel.version:
            raise TeachbackError(f"{choice.name} is not the same on a node as it was when this run began.")
        yield benchmark, verified(benchmark, choice.sample)


def detectable_gain(choice: Golden) -> float:
    """What the run could detect at best, to be stated before it starts."""
    from golden.statistics import smallest_detectable_gain  # SciPy is slow to import

    return smallest_detectable_gain(len(open_golden(choice)[1]))


def transfer(choice: Golden, project: Project) -> Literal["near", "far"]:
    """Near, if the benchmark is played with the project's own tools."""
    return transfer_to(*open_golden(choice), project)


def transfer_to(benchmark: Benchmark, items: Sequence[Item], project: Project) -> Literal["near", "far"]:
    tools = _first_tools(benchmark, items)
    return "near" if tools and tools <= tool_inputs(project).keys() else "far"


def tools_of(choice: Golden) -> set[str]:
    return _first_tools(*open_golden(choice))


def _first_tools(benchmark: Benchmark, items: Sequence[Item]) -> set[str]:
    """The names of the first item's tools."""
    with closing(benchmark.open(items[0])) as environment:
        return {tool.name for tool in environment.tools}


def writer_warnings(contest: _Authored) -> list[str]:
    """A model that wrote a benchmark may favour its own habits when it writes an environment."""
    warnings = []
    for name in dict.fromkeys(golden.name for golden in contest.golden):
        if not (origin := catalog().origin(name)) or not origin.writer:
            continue
        for author in contest.authors:
            models = [author.name]
            models += [author.model] if isinstance(author, EndpointAuthor) else []
            models += [recording(author.recording).writer] if isinstance(author, RecordedAuthor) else []
            if _model(origin.writer) in map(_model, models):
                warnings.append(
                    f"{origin.writer} wrote the benchmark {name} and is also the author {author.name}, whose students "
                    "may have an edge on it."
                )
    return warnings


def _model(name: str) -> str:
    """Providers differ in case, punctuation and prefix: `openai/GPT-5` is `gpt 5`."""
    return "".join(filter(str.isalnum, name.rpartition("/")[2].casefold()))
