"""One phase of training on loaded weights, outside any run."""

from copy import deepcopy
from functools import partial

from students.policies.local.weights import Weights
from students.training.learner import Course
from students.training.local import LocalLearner
from students.training.methods import BRANCHING, GRPO, WARM_START
from students.training.movement import probed_rate


def train_phase(phase, weights, module, budget, recipe, limits, seed, folder, on_step, shuffle_rewards=False):
    """Train at the recipe's rate, or else at a measured one, and save the adapter in `folder`."""
    optimizer, chosen = phase.optimizer_in(recipe), phase.rate_in(recipe)
    if not (rate := chosen):
        spare = Weights(deepcopy(weights.model), weights.dialect)
        rate = phase.pace * probed_rate(LocalLearner(spare, recipe, 0, optimizer))
    learner = LocalLearner(weights, recipe, seed, optimizer)
    for step in phase.function()(
        learner, Course(module, budget, recipe, limits, seed, rate, not chosen, shuffle_rewards)
    ):
        on_step(step)
    learner.save(folder)


warm_start, grpo, branching = (partial(train_phase, phase) for phase in (WARM_START, GRPO, BRANCHING))


def flatten(tape):
    """A tape as one row: its segments end to end, and a mask that is 1 where the student chose a token."""
    ids, mask = [], []
    for segment in tape.segments:
        chosen = {target.position for target in segment.targets}
        ids += segment.ids
        mask += [int(position in chosen) for position in range(len(segment.ids))]
    return ids, mask
