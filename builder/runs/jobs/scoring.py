"""A student on a golden benchmark."""

from builder.runs.benchmarks import Parcel, opened
from builder.runs.golden_play import marker
from builder.runs.jobs.shards import play_shard
from builder.runs.jobs.work import Work
from golden.benchmark import assignments


def golden(work: Work, parcel: Parcel | None = None) -> None:
    assert work.golden is not None
    track = work.golden.track
    with opened(work.golden, parcel) as (benchmark, items):
        play_shard(work, assignments(benchmark, items, track), marker(benchmark, items), thoughts=track == "react")
