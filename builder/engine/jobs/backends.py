"""A student's training and play, on the back end that its contest names: this machine, or a Tinker service."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from blocks.support.hashing import content_hash
from builder.engine.jobs.revisions import require_revision
from builder.engine.jobs.work import Work
from builder.engine.shared_ledger import SharedLedger
from students.environments.contract import Module
from students.policies.local.engines import student_policy
from students.policies.local.weights import load_renderer, load_weights
from students.training.learner import Course, Learner
from students.training.local import LocalLearner
from students.training.methods import PHASES, Phase
from students.training.movement import drift, probed_rate
from students.training.recipe import OnStep
from students.types import Policy

if TYPE_CHECKING:  # it imports openai, which is slow, so only a job on Tinker does
    from students.backends.tinker.service import Service


def train_phase(work: Work, module: Module, folder: Path, on_step: OnStep) -> float:
    """Train on `module` for the work's tokens, save the adapter in `folder`, and return the student's drift."""
    setting, phase, course = work.setting, phase_of(work), course_of(work, module)
    if setting.tinker:
        return drift(_train_on_tinker(work, course, folder, on_step))
    learner = _local_learner(work)
    for step in phase.function()(learner, course):
        on_step(step)
    learner.save(folder)
    return drift(learner)


def phase_of(work: Work) -> Phase:
    return work.phase or PHASES[work.name]


def course_of(work: Work, module: Module) -> Course:
    """The rate is the user's, or else the run's measured one, or else measured here."""
    setting, phase = work.setting, phase_of(work)
    chosen = phase.rate_in(setting.recipe)
    rate = chosen or work.rate or phase.pace * probed_rate(new_learner(replace(work, seed=0)))
    return Course(module, work.total, setting.recipe, setting.limits, work.seed, rate, not chosen, work.shuffle_rewards)


def new_learner(work: Work) -> Learner:
    """Start a new adapter for the work's phase, which is not saved."""
    if not work.setting.tinker:
        return _local_learner(replace(work, adapter=None))
    from students.backends.tinker.learner import TinkerLearner

    setting, service = work.setting, _service(work)
    dialect = load_renderer(setting.student, setting.decoding)[1]
    return TinkerLearner(service, service.new_trainer(setting.recipe.rank, work.seed), dialect)


def policy_for(work: Work, temperature: float = 0.0, thoughts: bool = False) -> tuple[Policy, float | None]:
    """The work's student as a policy, and its adapter's effect."""
    setting, adapter = work.setting, work.adapter_here()
    if not setting.tinker:
        return student_policy(
            setting.student, setting.decoding, setting.limits, adapter, temperature=temperature, thoughts=thoughts
        )
    from students.backends.tinker.policy import student_on_tinker

    service = _service(work)
    dialect = load_renderer(setting.student, setting.decoding)[1]
    return student_on_tinker(service, dialect, setting.limits, adapter, temperature, thoughts)


def _local_learner(work: Work) -> LocalLearner:
    setting = work.setting
    weights = load_weights(setting.student, setting.decoding, work.adapter_here(), trainable=True)
    require_revision(setting.student, work.revision)
    return LocalLearner(weights, setting.recipe, work.seed, phase_of(work).optimizer_in(setting.recipe))


def _train_on_tinker(work: Work, course: Course, folder: Path, on_step: OnStep) -> Learner:
    from students.backends.tinker.checkpoints import train_with_checkpoints

    setting, phase, start = work.setting, phase_of(work), work.adapter_here()
    service, dialect = _service(work), load_renderer(setting.student, setting.decoding)[1]
    require_revision(setting.student, work.revision)
    key = content_hash(work)
    return train_with_checkpoints(service, dialect, phase.function(), course, key, start, folder, on_step)


def _service(work: Work) -> "Service":
    from students.backends.tinker.service import Service

    setting, ledger = work.setting, SharedLedger(work.run_id)
    assert setting.tinker is not None
    return Service(setting.tinker, setting.student, ledger)
