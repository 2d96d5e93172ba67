"""The benchmarks by name. Their data, verdicts and reviews live in a folder of the caller's choice."""

import re
import secrets
import shutil
import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from pathlib import Path

from blocks.support.errors import RunCommand, SetOption, TeachbackError
from blocks.support.files import suggest
from golden.benchmark import Benchmark, verified
from golden.catalog import decisions, origins, upgrade
from golden.catalog.adding import Options, Reading, is_saved_dataset, prepare
from golden.catalog.decisions import Decision
from golden.catalog.origins import DOWNLOADED, GENERATED, Origin
from golden.catalog.standing import Standing, assess
from golden.catalog.storage import staging
from golden.quiz import gym
from students.types import Tool

FEWEST_ITEMS = 2  # one gives no interval

DESCRIPTIONS = {
    "supply-chain": "Generated order investigations with SupChain-Bench's eight tools. Built in.",
    "word-problems": "Generated sums of one or two steps, for the calculator template. Built in.",
    "secret-word": "Generated guessing games, for the word game template. Built in.",
    "help-desk": "Generated tickets to file, for the ticket triage template. It changes state. Built in.",
    "deliveries": "Generated parcels to book, for the parcel dispatch template. It changes state. Built in.",
    "sql-questions": "Generated questions on a zoo's database, for the text-to-SQL template. Built in.",
    "returns-desk": "Generated returns with a scripted customer, for the returns template. It changes state. Built in.",
    "supchain-bench": "SupChain-Bench's tool track (Guan, Liu and Cao; Apache 2.0).",
    "supchain-knowledge": "SupChain-Bench's knowledge track, as a check on forgetting (Apache 2.0).",
    "gsm8k": "GSM8K's 1,319 test problems of grade-school mathematics (Cobbe and others; MIT).",
    "bfcl": "The Berkeley Function Calling Leaderboard's single-turn Python categories (Patil and others; Apache 2.0).",
    "reasoning-gym": "Tasks from the Reasoning Gym library, which is an extra (Apache 2.0).",
}
_OWN = {
    "gym": "Reasoning Gym's {tasks}.",
    "questions": "Your questions, from {file}.",
    "cases": "Your tool test cases, from {file}.",
    "module": "Your module, from {file}.",
    "database": "Generated questions on your database, from {file}.",
    "class": "Your trusted class {class_name}, in {file}.",
    "hud": "Your trusted HUD taskset, in {file}. It runs with no sandbox.",
    "inspect": "Your trusted Inspect task {file}. It runs with no sandbox.",
    "paper": "Drafted from {file} by {writer}.",
    "exam": "An exam for the project {file}, drafted from its spec by {writer}.",
    "outside": "Your trusted environment {file}. It runs with no sandbox.",
}
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,47}")
_TOOLS: dict[tuple[Path, str], tuple[Tool, ...]] = {}  # by folder and version, since an item may start a process


class Catalog:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def names(self) -> list[str]:
        own = sorted(path.parent.name for path in self._folder.glob(f"*/{origins.RECORD}"))
        return list(dict.fromkeys([*DESCRIPTIONS, *filter(_NAME.fullmatch, own)]))

    def exams_of(self, project_name: str) -> list[str]:
        """Return the names of the exams that were drafted for a project of this name, the latest first."""
        found = []
        for name in self.names():
            with suppress(TeachbackError):  # a damaged record is shown where the benchmarks are listed
                if (origin := self.origin(name)) and (origin.kind, origin.file) == ("exam", project_name):
                    found.append(name)
        return sorted(found, key=lambda name: -(self.folder(name) / origins.PROJECT).stat().st_mtime)

    def describe(self, name: str) -> str:
        if name in DESCRIPTIONS and not (name in DOWNLOADED and origins.read(self.folder(name))):
            return DESCRIPTIONS[name]
        origin = self._installed_origin(name)
        return _OWN[origin.kind].format(**dict(origin) | {"tasks": ", ".join(origin.tasks)})

    def folder(self, name: str) -> Path:
        if not _NAME.fullmatch(name):
            raise TeachbackError(f"{name!r} cannot name a benchmark. Use up to 48 small letters, digits, - and _.")
        return self._folder / name

    def origin(self, name: str) -> Origin | None:
        """Where the benchmark comes from, or None if no such benchmark is installed."""
        recorded = origins.read(self.folder(name)) if _NAME.fullmatch(name) else None
        if name in DOWNLOADED and not recorded:  # a user's own may have had the name first
            return Origin(kind="downloaded") if self.folder(name).is_dir() else None
        return recorded or (Origin(kind="generated") if name in GENERATED else None)

    def installed(self, name: str) -> bool:
        if name not in self.names():
            raise TeachbackError(f"There is no golden benchmark {name!r}. {suggest(name, self.names())}")
        return self.origin(name) is not None

    def standing(self, name: str, *, again: bool = False) -> Standing:
        """The benchmark with its verdicts and reviews. It verifies whatever has changed, or with `again` everything."""
        origin = self._installed_origin(name)
        source = self._load(name, origin)
        upgrade.convert_reviews(self._reviews(name), source, origin, self.folder(name), self._memory(name))
        return assess(source, self.decisions(name), self._memory(name), again)

    def released_versions(self, name: str) -> set[str]:
        """Return the versions that releases c11443e and f9d2bdf gave to the items that this benchmark has now."""
        return upgrade.released_versions(self.standing(name), self._installed_origin(name), self.folder(name))

    def open(self, name: str) -> Benchmark:
        return self.standing(name).benchmark

    def tools(self, name: str) -> tuple[Tool, ...]:
        """Return the tools of a benchmark's first item, without verifying the benchmark."""
        origin = self._installed_origin(name)
        if origin.kind in ("questions", "gym"):
            return ()
        source = self._load(name, origin)
        if (key := (self.folder(name), source.version)) not in _TOOLS:
            with closing(source.open(source.items[0])) as environment:
                _TOOLS[key] = environment.tools
        return _TOOLS[key]

    def open_installed(self) -> list[Benchmark]:
        return [self.open(name) for name in self.names() if self.installed(name)]

    def add(
        self,
        name: str,
        source: Path | None = None,
        options: Options | None = None,
        on_read: Callable[[Reading], None] = lambda _: None,
    ) -> Benchmark:
        """Download a known benchmark or copy it from `source`; or under a new name, add the user's own.

        `on_read` is shown a file's questions as they were read, before they are verified.
        """
        options = options or Options()
        if name in GENERATED or name in DOWNLOADED:
            if options != Options() or (name in GENERATED and source):
                raise TeachbackError(f"{name} is built in and reads no files or options of yours. Choose another name.")
            if name in DOWNLOADED:
                self._start_afresh(name)
                DOWNLOADED[name].install(self.folder(name), source)
            return self.open(name)
        if name == gym.NAME and source:
            raise TeachbackError(f"{name} reads no files. Choose another name.")
        if source and source.is_dir() and not options.hud and not is_saved_dataset(source):
            raise TeachbackError(
                f"{source} is a folder. Only {', '.join(DOWNLOADED)} and saved data sets are added from one, or a "
                "HUD taskset.",
                SetOption("hud"),
            )
        if (
            name != gym.NAME
            and source is None
            and not (options.tasks or options.hud or options.dataset or options.inspect or options.outside)
        ):
            return self.open(name)
        if (earlier := origins.read(self.folder(name))) and earlier.drafted:
            raise TeachbackError(f"{name} was drafted by a model. Remove it first, or choose another name.")
        return self.put(name, *prepare(name, source, options, on_read))

    def put(self, name: str, origin: Origin, files: Mapping[str, str]) -> Benchmark:
        """Install these files if enough of their items verify. Otherwise what was there stays."""
        self._start_afresh(name)
        with staging(self.folder(name)) as staged:
            for file, text in files.items():
                (staged / file).write_text(text, encoding="utf-8")
            origins.write(staged, origin)
            require_items(assess(origins.load(name, origin, staged), [], self._memory(name)).benchmark)
        return self.open(name)

    def redraw(self, name: str, seed: int | None = None) -> Benchmark:
        """New items from `seed`, or from a random one that stays in this folder. Seed 0 is the public draw."""
        origin = self._installed_origin(name)
        if not origin.redrawable:
            raise TeachbackError(f"{name} is not generated, so it cannot be redrawn.")
        seed = secrets.randbits(62) if seed is None else seed
        origins.write(self.folder(name), origin.model_copy(update={"seed": seed}))
        return self.open(name)

    def remove(self, name: str) -> None:
        """Remove a benchmark. Its reviews are set aside, so that a later one of this name starts with none."""
        if name in GENERATED:
            raise TeachbackError(f"{name} is built in, so it cannot be removed.")
        if name in DESCRIPTIONS or name not in self.names():  # otherwise even a damaged record may go
            self._installed_origin(name)
        shutil.rmtree(self.folder(name))
        self._memory(name).unlink(missing_ok=True)
        self._retire_reviews(name)

    def decisions(self, name: str) -> list[Decision]:
        return decisions.read(self._reviews(name))

    def record(self, name: str, decision: Decision) -> None:
        decisions.append(self._reviews(name), decision)

    def _load(self, name: str, origin: Origin) -> Benchmark:
        upgrade.convert_items(self.folder(name), origin)
        return origins.load(name, origin, self.folder(name))

    def _reviews(self, name: str) -> Path:
        return self._folder / ".reviews" / f"{name}.jsonl"

    def _retire_reviews(self, name: str) -> None:
        if (log := self._reviews(name)).is_file():
            log.rename(log.with_name(f"{name}.removed-{time.time_ns()}.jsonl"))

    def _start_afresh(self, name: str) -> None:
        """A log with no benchmark beside it was left by a removal, and is not about the one being added."""
        if not self.folder(name).exists():
            self._retire_reviews(name)

    def _memory(self, name: str) -> Path:
        return self._folder / ".verdicts" / f"{name}.json"

    def _installed_origin(self, name: str) -> Origin:
        if not self.installed(name) or (origin := self.origin(name)) is None:
            raise TeachbackError(f"{name} is not installed.", RunCommand(f"golden add {name}"))
        return origin


def name_for(file: str) -> str:
    """A valid name for a benchmark, made from a file's name."""
    return re.sub(r"[^a-z0-9]+", "-", Path(file).stem.lower()).strip("-")[:48] or "benchmark"


def require_items(benchmark: Benchmark) -> None:
    if (count := len(verified(benchmark))) < FEWEST_ITEMS:
        steps = Counter(item.excluded_by for item in benchmark.items if item.excluded)
        typical = sorted((item for item in benchmark.items if item.excluded), key=lambda i: -steps[i.excluded_by])[:1]
        raise TeachbackError(
            f"Only {count} of the {len(benchmark.items)} items of {benchmark.name} can be used, and a benchmark needs "
            f"{FEWEST_ITEMS}.{''.join(f' The commonest reason: {i.excluded} (item {i.id})' for i in typical)}"
        )
