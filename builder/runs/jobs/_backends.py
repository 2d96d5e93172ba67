"""A student's training and play, on the back end that its contest names: this machine, or a Tinker service."""

from pathlib import Path
from typing import TYPE_CHECKING

from blocks.files import digest
from builder.runs._shared_ledger import SharedLedger
from builder.runs.jobs._revisions import require_revision
from builder.runs.jobs.work import Work
from students.environments.contract import Module
from students.policies.engines import student_policy
from students.policies.weights import _load_dialect, load_weights
from students.training.methods import GRPO, PHASES, Phase
from students.training.recipe import OnStep
from students.types import Policy

if TYPE_CHECKING:  # it imports openai, which is slow, so only a job on Tinker does
    from students._tinker.service import Service


def train_phase(work: Work, module: Module, folder: Path, on_step: OnStep) -> None:
    """Train on `module` for the work's tokens, and save the adapter in `folder`."""
    setting, phase = work.setting, work.phase or PHASES[work.name]
    if setting.tinker:
        return _train_on_tinker(work, phase, module, folder, on_step)
    weights = load_weights(setting.student, setting.decoding, work.adapter_here(), trainable=True)
    require_revision(setting.student, work.revision)
    options = {"shuffle_rewards": work.shuffle_rewards} if phase.reads_reward else {}
    phase.function()(weights, module, work.total, setting.recipe, setting.limits, work.seed, folder, on_step, **options)
    return None


def policy_for(work: Work, temperature: float = 0.0, thoughts: bool = False) -> tuple[Policy, float | None]:
    """The work's student as a policy, and its adapter's effect."""
    setting, adapter = work.setting, work.adapter_here()
    if not setting.tinker:
        return student_policy(
            setting.student, setting.decoding, setting.limits, adapter, temperature=temperature, thoughts=thoughts
        )
    from students._tinker.policy import student_on_tinker

    service = _service(work)
    dialect = _load_dialect(setting.student, setting.decoding)[1]
    return student_on_tinker(service, dialect, setting.limits, adapter, temperature, thoughts)


def _train_on_tinker(work: Work, phase: Phase, module: Module, folder: Path, on_step: OnStep) -> None:
    from students._tinker.checkpoints import train_with_checkpoints
    from students._tinker.training import Training

    setting, start = work.setting, work.adapter_here()
    service = _service(work, phase)
    dialect = _load_dialect(setting.student, setting.decoding)[1]
    require_revision(setting.student, work.revision)
    training = Training(dialect, module, work.total, setting.recipe, setting.limits, work.seed, work.shuffle_rewards)
    steps = training.grpo if phase == GRPO else training.warm_start
    train_with_checkpoints(service, steps, digest(repr(work)), setting.recipe.rank, work.seed, start, folder, on_step)


def _service(work: Work, *phases: Phase) -> "Service":
    from students._tinker.service import Service

    setting, ledger = work.setting, SharedLedger(work.run_id)
    assert setting.tinker is not None
    setting.tinker.require(setting.decoding, setting.recipe, phases, ledger._cap)
    return Service(setting.tinker, setting.student, ledger)
