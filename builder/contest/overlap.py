"""Noting the golden items that a run's students met in training, so that its report leaves them out of every score."""

from builder.contest.stored import StoredContest
from builder.engine.benchmarks import open_pinned
from builder.store import episodes, runs
from builder.store.keys import StageKind
from golden.overlap import seen_in_training
from students.types import Episode


def note_overlap(run_id: str) -> StoredContest:
    """Store those items in the run's history, and return the contest as it then stands. Training must be over."""
    run, stages = runs.get(run_id), runs.stages(run_id, StageKind.TRAINING)
    trained_on = [Episode.model_validate(played.body) for stage in stages for played in episodes.of_stage(stage)]
    seen = {}
    for golden in StoredContest.of(run).golden:
        if found := seen_in_training(open_pinned(golden, run.versions[golden.name])[0], trained_on):
            seen[golden.label] = sorted(found)
    run.history = run.history | {"seen_in_training": seen}
    runs.change(run_id, history=run.history)
    return StoredContest.of(run)
