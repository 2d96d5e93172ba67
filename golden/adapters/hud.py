"""A local HUD taskset as a benchmark that follows its files: its tasks are listed again whenever they change."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from blocks.support.errors import TeachbackError
from blocks.support.extras import require_extra
from blocks.support.files import read_text
from blocks.support.hashing import content_hash
from golden.adapters import outside
from golden.benchmark import Item, version_of
from students.environments.outside import Outside
from students.environments.outside.playing import OutsideEnvironment
from students.environments.outside.process import shared_worker
from students.types import Environment

SUFFIXES = (".py", ".json", ".jsonl")
NO_ORACLE = f"{outside.NO_ORACLE} Give each task validation, a list of calls, or a column named answer."


def fingerprint(source: Path) -> str:
    """Hash the source and the Python files beside it."""
    if not source.exists():
        raise TeachbackError(f"Cannot read {source}: there is no such file or folder.")
    files = {*source.glob("*.py")} if source.is_dir() else {source, *source.parent.glob("*.py")}
    return content_hash([(path.name, read_text(path)) for path in sorted(files)])


def draw(source: Path, limit: int) -> dict[str, Any]:
    """List the taskset's tasks, and return each one's `Listed` by its slug."""
    require_extra("hud", "hud", "A HUD taskset")
    runner = outside.started(Outside(framework="hud", name=str(source)))
    if len(runner.tasks) > limit:
        raise TeachbackError(f"{source} has {len(runner.tasks):,} HUD tasks. A benchmark takes from 2 to {limit:,}.")
    return {slug: outside.listed(runner, number) for number, slug in enumerate(runner.tasks)}


class Taskset(outside.ListedBenchmark):
    def __init__(self, name: str, source: Path, drawn: Mapping[str, Any]) -> None:
        super().__init__(name, version_of(fingerprint(source), list(drawn)), drawn)
        self._source = source

    def open(self, item: Item) -> Environment:
        require_extra("hud", "hud", "A HUD taskset")
        return outside.Rollout(lambda: OutsideEnvironment(shared_worker("hud", None), str(self._source), item.id))
