"""Any policy on a golden benchmark."""

from collections.abc import Callable, Sequence
from typing import Any

from builder.engine.benchmarks import GoldenItems, open_golden, open_pinned
from builder.engine.playing import play_stage
from builder.engine.progress import Progress
from builder.engine.settings import Golden
from builder.store.tables import Stage
from golden.benchmark import Benchmark, Item
from students.types import Episode, Limits, Policy


def play_golden(stage: Stage, choice: Golden, policy: Policy, limits: Limits, version: str | None = None) -> Progress:
    """With a `version`, it refuses a benchmark that has another."""
    questions = GoldenItems(*(open_pinned(choice, version) if version else open_golden(choice)), choice.track)
    return play_stage(stage, questions.assignments, policy, limits, questions.mark)


def marker(benchmark: Benchmark, items: Sequence[Item]) -> Callable[[Episode], dict[str, Any]]:
    return GoldenItems(benchmark, items, "bare").mark
