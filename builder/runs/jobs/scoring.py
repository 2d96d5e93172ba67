"""A student on a golden benchmark."""

from collections.abc import Sequence
from typing import Any

from builder.runs.benchmarks import Parcel, opened
from builder.runs.golden_play import marker
from builder.runs.jobs.shards import play_shard
from builder.runs.jobs.work import Work
from golden.benchmark import _LIKELIHOOD, Measure, assignments, verified
from students.loop import play_one
from students.policies.local import LocalPolicy
from students.training.likelihood import _choice_likelihoods
from students.types import Assignment, Policy


def golden(work: Work, parcel: Parcel | None = None) -> None:
    assert work.golden is not None
    track = work.golden.track
    with opened(work.golden, parcel) as (benchmark, items):

        def likelihood(policy: Policy, due: Sequence[Assignment]) -> dict[str, dict[str, Any]]:
            oracle, chosen = benchmark.references().get("oracle"), {i.id for i in verified(benchmark, work.likelihood)}
            if oracle is None or not isinstance(policy, LocalPolicy):  # vLLM keeps the weights to itself
                return {}
            solved = [
                play_one(assignment, oracle, work.setting.limits) for assignment in due if assignment.key in chosen
            ]
            values = _choice_likelihoods(policy._weights, solved, work.setting.limits)
            return {key: {_LIKELIHOOD: Measure(value=value).model_dump()} for key, value in values.items()}

        play_shard(
            work,
            assignments(benchmark, items, track),
            marker(benchmark, items),
            earlier={item.id for item in verified(benchmark, work.played)},
            measure=likelihood,
            thoughts=track == "react",
        )
