"""A student's several sampled tries at each golden question, from which pass@k is worked out."""

from dataclasses import replace
from typing import Any

from builder.engine.benchmarks import PackedBenchmark, for_shard
from builder.engine.jobs.shards import play_shard
from builder.engine.jobs.work import Work
from students.types import Episode


def golden(work: Work, parcel: PackedBenchmark | None = None) -> None:
    """Play several sampled tries of each golden question. A try's key is the question's id, a slash and its number."""
    assert work.golden is not None and work.sampling is not None
    tries = range(work.sampling.tries)
    with for_shard(work.golden, work.version, parcel) as questions:

        def mark(episode: Episode) -> dict[str, Any]:
            return questions.mark(episode.model_copy(update={"key": episode.key.rpartition("/")[0]}))

        play_shard(
            work,
            [replace(one, key=f"{one.key}/{n}") for one in questions.assignments for n in tries],
            mark,
            earlier={f"{key}/{n}" for key in questions.sample(work.played) for n in tries},
            temperature=work.sampling.temperature,
            thoughts=work.golden.track == "react",
        )
