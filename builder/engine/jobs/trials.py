"""The student on a draft, for its author's workbench or the choice between drafts. No stage or episode is stored."""

import gc
import shutil
from collections.abc import Sequence
from dataclasses import replace

from builder.authoring.actions import Trial
from builder.engine import adapters
from builder.engine.jobs.backends import course_of, policy_for, train_phase
from builder.engine.jobs.work import Work
from builder.engine.services import services_of
from students.environments.authored import assignments, grouped
from students.environments.contract import Module, load, seeds
from students.inspection.bench import mean_reward
from students.inspection.with_models import Trainability, measure_trainability
from students.loop import play_all
from students.training.methods import Phase
from students.training.recipe import Step
from students.types import Assignment, EnvironmentFault, Episode

WATCHED, HELD_OUT, GROUPS = 4, 8, 4  # seeds


def watch(work: Work) -> list[Episode]:
    return _play(work, assignments(_module(work), seeds("workbench", WATCHED)))


def trainability(work: Work) -> Trainability:
    module, recipe, probe = _module(work), work.setting.recipe, seeds("trainability", GROUPS)
    plain, hinted = (grouped(module, probe, recipe.group_size, hinted=hint) for hint in (False, True))
    return measure_trainability(*(_play(work, due, recipe.temperature) for due in (plain, hinted)))


def train(work: Work, phases: Sequence[tuple[Phase, int]]) -> Trial:
    """Run a trial training. Each phase has two halves, each followed by play on seeds that the contest does not use."""
    module, curve, played = _module(work), list[tuple[int, float]](), list[Episode]()
    halves = [(phase, max(1, tokens // 2)) for phase, tokens in phases for _ in range(2)]
    rates = {phase: course_of(replace(work, phase=phase), module).rate for phase, _ in phases}
    try:
        for number, (phase, tokens) in enumerate(halves):
            key, steps = replace(work.key, phase=f"part {number}"), list[Step]()
            work = replace(work, key=key, phase=phase, total=tokens, seed=number, rate=rates[phase])
            folder = adapters.adapter_folder(work.run_id, work.lane, work.name)
            train_phase(work, module, folder, steps.append)
            gc.collect()  # its model hangs on in cycles
            played = _play(work := replace(work, adapter=folder), assignments(module, seeds("workbench", HELD_OUT)))
            curve.append((steps[-1].tokens + (curve[-1][0] if curve else 0), mean_reward(played)))
    except EnvironmentFault as fault:
        return Trial(curve, played, str(fault))
    finally:
        shutil.rmtree(folder.parent, ignore_errors=True)
    return Trial(curve, played)


def _module(work: Work) -> Module:
    return load(work.source, services_of(work.run_id, failure=None))


def _play(work: Work, due: Sequence[Assignment], temperature: float = 0.0) -> list[Episode]:
    policy, _ = policy_for(work, temperature)
    return sorted(play_all(due, policy, work.setting.limits), key=lambda episode: episode.key)
