"""Time to a verdict: train three students on a sound environment and three on a narrowed copy, and compare them.

Every contender gets the same demonstrations and the same questions, from a development draw of `deliveries`. The tokens
double until it reaches a verdict, and only that last try is timed.
"""

import tempfile
import time
from pathlib import Path

from blocks.kinds import DEFAULT_STUDENT
from builder.authoring.recordings import recorded_module
from golden.benchmark import assignments, verified
from golden.builtin.drawn.parcels import deliveries
from students.environments.contract import load
from students.environments.flaws import FlawInjector
from students.loop import play_all
from students.policies.decoding import Decoding
from students.policies.local.policy import LocalPolicy
from students.policies.local.weights import load_weights
from students.training.recipe import Recipe
from students.training.warm_start import demonstrations
from tests.benchmarks.speed import stock
from tests.benchmarks.speed.workload import LIMITS, RECIPE
from tests.support.training import warm_start

FLAWS, SEEDS, BUDGETS, QUESTIONS, DRAW = (None, "narrow"), (0, 1, 2), (4_000, 8_000, 16_000), 32, 4242


def with_stock(flaw, seed, tokens):
    def work(weights, module):
        tapes = [tape for _, tape in demonstrations(weights.dialect, module, tokens, LIMITS, seed)]
        trainer = stock.sft(weights, tapes, learning_rate=RECIPE.warm_start_rate, seed=seed)
        weights.model = trainer.model.merge_and_unload().eval()
        return stock.GeneratePolicy(weights)

    return _timed(work, flaw)


def with_ours(flaw, seed, tokens):
    def work(weights, module):
        with tempfile.TemporaryDirectory() as scratch:
            warm_start(weights, module, tokens, Recipe(), LIMITS, seed, Path(scratch, "adapter"), id)
        return LocalPolicy(weights, LIMITS)

    return _timed(work, flaw)


def _timed(train, flaw):
    """Seconds, and the student's scores by question."""
    weights = load_weights(DEFAULT_STUDENT, Decoding(max_turn_tokens=48, max_idle_calls=2))
    module = load(FlawInjector(recorded_module("parcel-dispatch-a"), LIMITS).copy(flaw, 0.5))
    benchmark, start = deliveries(DRAW), time.perf_counter()
    played = play_all(assignments(benchmark, verified(benchmark, QUESTIONS)), train(weights, module), LIMITS)
    scores = {episode.key: episode.reward for episode in played}
    return time.perf_counter() - start, scores
