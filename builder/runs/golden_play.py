"""Any policy on a golden benchmark."""

from collections.abc import Callable, Sequence
from typing import Any

from builder.runs.benchmarks import open_golden
from builder.runs.contest import Golden
from builder.runs.playing import play_stage
from builder.runs.progress import Progress
from builder.store.tables import Stage
from golden.benchmark import Benchmark, Item, assignments
from students.types import Episode, Limits, Policy


def play_golden(stage: Stage, choice: Golden, policy: Policy, limits: Limits) -> Progress:
    benchmark, items = open_golden(choice)
    return play_stage(stage, assignments(benchmark, items, choice.track), policy, limits, marker(benchmark, items))


def marker(benchmark: Benchmark, items: Sequence[Item]) -> Callable[[Episode], dict[str, Any]]:
    by_id = {item.id: item for item in items}
    return lambda episode: benchmark.mark(by_id[episode.key], episode).model_dump()
