"""The golden benchmarks of this installation."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from blocks.errors import TeachbackError
from blocks.files import suggest
from blocks.settings import tool_inputs
from blocks.tree import Project
from builder.authoring.recordings import recording
from builder.authoring.settings import EndpointAuthor, RecordedAuthor
from builder.home import home
from builder.runs.contest import Contest, Golden
from golden.benchmark import Benchmark, Item, verified
from golden.catalog import Catalog, require_items


@dataclass(frozen=True)
class Parcel:
    """An installed benchmark on its way to a scoring job on another machine. No other job is given one."""

    version: str
    files: dict[str, bytes] = field(repr=False)  # by path within the catalog's folder


def catalog() -> Catalog:
    return Catalog(home("golden"))


def open_golden(choice: Golden) -> tuple[Benchmark, list[Item]]:
    """A benchmark as a contest uses it. One that was drafted from a paper is refused until a person approves it."""
    benchmark = catalog().open(choice.name)
    require_items(benchmark)
    origin = catalog().origin(choice.name)
    if origin and origin.kind == "paper" and not (standing := catalog().standing(choice.name)).approval:
        state = "has changed since it was approved" if standing.approvals else "is a draft from a paper"
        raise TeachbackError(
            f"{choice.name} {state}, and cannot score a contest until a person approves it. "
            f"Review it on the Benchmarks page, or with: teachback golden review {choice.name}"
        )
    if choice.track not in benchmark.tracks:
        raise TeachbackError(
            f"{choice.name} has no track {choice.track!r}. {suggest(choice.track, list(benchmark.tracks))}"
        )
    return benchmark, verified(benchmark, choice.sample)


def pack(name: str, version: str) -> Parcel:
    """Its own folder, and its reviews and verdicts."""
    root = home("golden")
    paths = [*catalog().folder(name).rglob("*"), *root.glob(f".*/{name}.json*")]
    return Parcel(version, {path.relative_to(root).as_posix(): path.read_bytes() for path in paths if path.is_file()})


@contextmanager
def opened(choice: Golden, parcel: Parcel | None) -> Iterator[tuple[Benchmark, list[Item]]]:
    """From the parcel if there is one, whose files are on this machine only for as long as the block lasts."""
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
    benchmark, items = open_golden(choice)
    with closing(benchmark.open(items[0])) as environment:
        tools = {tool.name for tool in environment.tools}
    return "near" if tools and tools <= tool_inputs(project).keys() else "far"


def writer_warnings(contest: Contest) -> list[str]:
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
