"""One phase of a student's training, on the back end that its contest names."""

from pathlib import Path

from builder.runs.jobs._revisions import require_revision
from builder.runs.jobs.work import Work
from students.environments.contract import Module
from students.policies.weights import load_weights
from students.training.methods import PHASES
from students.training.recipe import OnStep


def train_phase(work: Work, module: Module, folder: Path, on_step: OnStep) -> None:
    """Train on `module` for the work's tokens, and save the adapter in `folder`."""
    setting, phase = work.setting, work.phase or PHASES[work.name]
    weights = load_weights(setting.student, setting.decoding, work.adapter_here(), trainable=True)
    require_revision(setting.student, work.revision)
    options = {"shuffle_rewards": work.shuffle_rewards} if phase.reads_reward else {}
    phase.function()(weights, module, work.total, setting.recipe, setting.limits, work.seed, folder, on_step, **options)
