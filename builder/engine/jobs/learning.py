"""Trainability, training, held-out play and the general check. Nothing here can reach a benchmark."""

import gc
from dataclasses import replace
from typing import Any

from safetensors import SafetensorError

from blocks.support.errors import TeachbackError
from builder.engine import adapters
from builder.engine.environments import open_source
from builder.engine.jobs.backends import phase_of, train_phase
from builder.engine.jobs.shards import play_shard
from builder.engine.jobs.work import Work
from builder.engine.progress import Progress
from builder.engine.services import services_of
from builder.engine.stages import TrainabilityResult, TrainingResult
from builder.home import home
from builder.store import episodes
from students.environments.authored import assignments, grouped
from students.environments.contract import seeds
from students.environments.general import GENERAL_CHECK
from students.environments.outside.opening import Part
from students.environments.services import Services
from students.inspection.with_models import measure_trainability, trainable
from students.policies.hosted.chat import EndpointFailure, KeyRefused
from students.training.curriculum import Curriculum
from students.training.demonstrations import read_demonstrations
from students.training.memory import release_memory
from students.training.recipe import Step
from students.training.trackers import tracking
from students.types import EnvironmentFault, Episode

HINTED = "hinted "


def trainability(work: Work) -> None:
    setting, module = work.setting, open_source(work.source, services_of(work.run_id), work.outside)
    size = setting.recipe.group_size
    probe = seeds("trainability", work.total // (2 * size))
    hinted = [replace(a, key=HINTED + a.key) for a in grouped(module, probe, size, hinted=True)]

    def conclude() -> dict[str, Any]:
        played = [Episode.model_validate(row.body) for row in episodes.of_stage(work.stage())]
        measured = measure_trainability(
            *([e for e in played if e.key.startswith(HINTED) == hint] for hint in (False, True))
        )
        findings = list(trainable(measured, played[0]))
        result = TrainabilityResult(**dict(measured), ready_for_grpo=measured.ready_for_grpo, findings=findings)
        return result.as_stored()

    play_shard(work, grouped(module, probe, size) + hinted, conclude=conclude, temperature=setting.recipe.temperature)


def train(*stages: Work) -> None:
    """One student's stages in turn. A stage that was interrupted starts again from its beginning."""
    for work in stages:
        if not work.stage().finished:
            _train(work)
            gc.collect()  # its model hangs on in cycles
            release_memory()
        if work.stage().error:
            return


def held_out(work: Work) -> None:
    module = curriculum_of(work, services_of(work.run_id), part="held out").module
    tasks = len(getattr(module.runner, "tasks", ()))  # in a fixed list, none of which may count twice
    play_shard(work, assignments(module, range(min(tasks, work.total)) if tasks else seeds("held out", work.total)))


def general_check(work: Work) -> None:
    play_shard(work, GENERAL_CHECK)


def curriculum_of(work: Work, services: Services, climbing: bool = False, part: Part = "training") -> Curriculum:
    if work.demonstrations:
        return Curriculum([(read_demonstrations(work.demonstrations), 1)])
    weights = work.mixture or [(work.source, 1)]
    return Curriculum([(open_source(source, services, work.outside, part), w) for source, w in weights], climbing)


def _train(work: Work) -> None:
    progress = Progress(work.stage(), work.total)
    episodes.clear(progress.stage)
    steps: list[dict[str, float]] = []
    climbing = phase_of(work).reads_reward
    curriculum = curriculum_of(work, services_of(work.run_id, failure=None), climbing)

    def record(step: Step) -> None:
        for episode in step.episodes:
            episodes.add(progress.stage, episode)
        steps.append(
            step.metrics | curriculum.observe(step.episodes) | {"tokens": step.tokens, "episodes": len(step.episodes)}
        )
        progress.advance(step.tokens, steps[-1])
        track(step)

    folder = adapters.adapter_folder(work.run_id, work.lane, work.name)
    metrics = home("runs", work.run_id) / "metrics" / folder.parent.name / folder.name
    try:
        with tracking(work.setting.recipe.report_to, metrics) as track:
            drift = train_phase(work, curriculum.module, folder, record)
    except EnvironmentFault as fault:
        progress.end(TrainingResult(), str(fault))
        return
    except KeyRefused:
        raise
    except EndpointFailure as outage:
        progress.end(TrainingResult(retry=True), str(outage))
        return
    except (SafetensorError, OSError) as error:
        if not steps:
            raise
        raise TeachbackError(
            f"Cannot save the adapter in {folder}: {error}. If the disk is full, free some space and resume the run."
        ) from error
    adapters.publish(work.run_id, work.lane, work.name)
    flat = [step["flat_groups"] for step in steps if "flat_groups" in step]
    result = TrainingResult(
        tokens=steps[-1]["tokens"],
        steps=len(steps),
        episodes=sum(step["episodes"] for step in steps),
        flat_groups=sum(flat) / len(flat) if flat else None,
        had_gradient=any(step["gradient"] for step in steps),
        drift=drift,
        taken_back=round(sum(step.get("taken_back", 0) for step in steps)),
        source_hash=work.material_hash(),
    )
    progress.end(result)
