"""What every contender is given: one student, one environment, the same episodes."""

import os
import time
from dataclasses import dataclass, field
from pathlib import Path

from blocks.kinds import DEFAULT_STUDENT
from builder.authoring.recordings import recording
from builder.authoring.replies import extract_module
from students.environments.authored import assignments
from students.environments.contract import load, seeds
from students.loop import play_all
from students.policies.decoding import Decoding
from students.policies.local.weights import load_weights
from students.training.recipe import Recipe
from students.training.warm_start import demonstrations
from students.types import Limits

ROLLOUTS, TRAINING_TOKENS = 8, 4_500
LIMITS = Limits()
# The same arithmetic as the peers do.
RECIPE = Recipe(backward_share=1, warm_start_optimizer="adam", warm_start_rate=1e-3, grpo_rate=5e-5)
# An untrained student answers at once, and has no turns to time. One is trained unless BENCH_ADAPTER names one.
ADAPTER = Path(os.environ.get("BENCH_ADAPTER", ".bench_cache/adapter"))


@dataclass
class Timing:
    episodes: int
    seconds: float
    work: list = field(default_factory=list)  # what was done, to check that contenders did the same


def module():
    return load(extract_module(recording("order-desk-a").replies[-1].reply))


def student(adapter=None, int8=False, trainable=False):
    decoding = Decoding(max_turn_tokens=192, max_idle_calls=3, int8=int8)
    return load_weights(DEFAULT_STUDENT, decoding, adapter, trainable=trainable)


def tapes(weights):
    return [tape for _, tape in demonstrations(weights.dialect, module(), TRAINING_TOKENS, LIMITS, 0)]


def transcripts(episodes):
    return [[turn.raw for turn in episode.turns] for episode in sorted(episodes, key=lambda episode: episode.key)]


def time_rollouts(policy):
    due, start = assignments(module(), seeds("held out", ROLLOUTS)), time.perf_counter()
    played = list(play_all(due, policy, LIMITS))
    return Timing(len(played), time.perf_counter() - start, transcripts(played))


def after_the_first(moments):
    """From when each step ended. The first pays for packing and warming up."""
    return Timing(len(moments) - 1, moments[-1] - moments[0])
