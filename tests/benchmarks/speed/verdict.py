"""Time to a verdict: train a student on a sound environment and one on a narrowed copy, play both, and compare them.

Every contender gets the same demonstrations and the same questions, from a development draw of `deliveries`.
"""

import tempfile
import time
from pathlib import Path

from blocks.kinds import DEFAULT_STUDENT
from builder.authoring.recordings import _recorded_module
from builder.runs.demo import SMALL_STUDENT
from golden.benchmark import assignments, verified
from golden.drawn._parcels import deliveries
from students.environments.contract import load
from students.environments.flaws import Specimen
from students.loop import play_all
from students.policies.decoding import Decoding
from students.policies.local import LocalPolicy
from students.policies.weights import load_weights
from students.training.recipe import Recipe
from students.training.warm_start import demonstrations, warm_start
from tests.benchmarks.speed import stock
from tests.benchmarks.speed.workload import LIMITS, RECIPE

FLAWS, TOKENS, QUESTIONS, DRAW = (None, "narrow"), 6_000, 24, 4242


def with_stock(flaw):
    def work(weights, module):
        tapes = [tape for _, tape in demonstrations(weights.dialect, module, TOKENS, LIMITS, 0)]
        trainer = stock.sft(weights, tapes, learning_rate=RECIPE.warm_start_rate)
        weights.model = trainer.model.merge_and_unload().eval()
        return stock.GeneratePolicy(weights)

    return _timed(work, flaw, int8=False)


def with_ours(flaw, lossy):
    def work(weights, module):
        with tempfile.TemporaryDirectory() as scratch:
            recipe = Recipe(**SMALL_STUDENT["recipe"]) if lossy else RECIPE
            warm_start(weights, module, TOKENS, recipe, LIMITS, 0, Path(scratch, "adapter"), id)
        return LocalPolicy(weights, LIMITS)

    return _timed(work, flaw, int8=lossy)


def _timed(train, flaw, int8):
    """Seconds, and the student's scores by question."""
    weights = load_weights(DEFAULT_STUDENT, Decoding(**SMALL_STUDENT["decoding"] | {"int8": int8}))
    module = load(Specimen(_recorded_module("parcel-dispatch-a"), LIMITS).copy(flaw, 0.5))
    benchmark, start = deliveries(DRAW), time.perf_counter()
    played = play_all(assignments(benchmark, verified(benchmark, QUESTIONS)), train(weights, module), LIMITS)
    scores = {episode.key: episode.reward for episode in played}
    return time.perf_counter() - start, scores
