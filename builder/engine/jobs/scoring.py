"""A student on a golden benchmark."""

from collections.abc import Sequence
from typing import Any

from builder.engine.benchmarks import PackedBenchmark, for_shard
from builder.engine.jobs.shards import play_shard
from builder.engine.jobs.work import Work
from golden.benchmark import LIKELIHOOD, Measure
from students.loop import play_one
from students.policies.local.policy import LocalPolicy
from students.training.likelihood import choice_likelihoods
from students.types import Assignment, Policy


def golden(work: Work, parcel: PackedBenchmark | None = None) -> None:
    assert work.golden is not None
    with for_shard(work.golden, work.version, parcel) as questions:

        def likelihood(policy: Policy, due: Sequence[Assignment]) -> dict[str, dict[str, Any]]:
            if not isinstance(policy, LocalPolicy):  # vLLM keeps the weights to itself
                return {}
            chosen, limits = questions.sample(work.likelihood), work.setting.limits
            due = [assignment for assignment in due if assignment.key in chosen]
            if not due or (oracle := questions.benchmark.references().get("oracle")) is None:
                return {}
            values = choice_likelihoods(policy.weights, [play_one(one, oracle, limits) for one in due], limits)
            return {key: {LIKELIHOOD: Measure(value=value).model_dump()} for key, value in values.items()}

        play_shard(
            work,
            questions.assignments,
            questions.mark,
            earlier=questions.sample(work.played),
            measure=likelihood,
            thoughts=work.golden.track == "react",
        )
