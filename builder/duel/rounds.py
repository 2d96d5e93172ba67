"""A round: every solver plays every seed of its environments twice."""

from dataclasses import replace
from functools import partial

from builder.duel.plan import episode_key, world_seed
from builder.duel.record import Record
from builder.duel.settings import EndpointSolver
from builder.engine.playing import end_play, play_stage
from builder.engine.session import Together
from builder.engine.workers import Job, Workers
from builder.store import runs
from builder.store.keys import Lane, StageKey, StageKind
from builder.store.tables import Stage
from students.environments import authored
from students.environments.contract import load
from students.policies.hosted.chat import Chat
from students.policies.hosted.policy import HostedPolicy
from students.policies.hosted.spending import Ledger
from students.types import Assignment


def play_round(record: Record, round: StageKind, ledger: Ledger, workers: Workers, together: Together) -> None:
    """Endpoints play in threads of this process and local weights in workers, all at once."""
    run_id, limits, due = record.run.id, record.duel.limits, assignments(record, round)
    tasks, jobs = [], list[Job]()

    def stage_of(solver: str) -> Stage:
        return runs.stage_at(run_id, StageKey(Lane(solver), round))

    def hosted(solver: EndpointSolver) -> None:
        policy = HostedPolicy(Chat(solver, ledger), limits)
        end_play(play_stage(stage_of(solver.name), due, policy, limits))

    for solver in record.duel.players() if due else ():
        stage = stage_of(solver.name)
        if not stage.finished or stage.total < len(due):  # a late author's environments add to a finished round
            stage.finished, stage.total, stage.started_at = False, len(due), None
            runs.put(stage)
            if isinstance(solver, EndpointSolver):
                tasks.append(partial(hosted, solver))
            else:
                jobs.append(("builder.duel.job:play", (run_id, solver, round)))
    together.run([*tasks, partial(workers.run, jobs)], len(tasks) + 1)


def assignments(record: Record, round: str) -> list[Assignment]:
    """A pair's two plays are neighbours, so a run that stops leaves few of them half done."""
    due = []
    for name, version in record.versions(round).items():
        module = load(version.source)
        for seed in range(1, record.duel.seeds + 1):
            for hinted in (False, True):
                [one] = authored.assignments(module, [world_seed(seed)], hinted=hinted)
                due.append(replace(one, key=episode_key(name, seed, hinted)))
    return due
