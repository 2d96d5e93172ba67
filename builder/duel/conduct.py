"""A duel's plan: check the solvers, write the environments, play, revise, and play again."""

from collections.abc import Callable
from functools import partial

from blocks.support.errors import TeachbackError
from builder.authoring.settings import EndpointAuthor
from builder.duel.creation import weights_of
from builder.duel.plan import PLAY, REPLAY
from builder.duel.record import Record
from builder.duel.rounds import play_round
from builder.duel.settings import KIND, Duel, EndpointSolver
from builder.duel.writing import Writing
from builder.engine import preflight
from builder.engine.jobs.work import Setting
from builder.engine.session import Session, checked
from builder.engine.stages import PreflightResult
from builder.engine.workers import Workers, cores
from builder.engine.writing import until_written
from builder.store.keys import Lane
from students.policies.hosted.spending import Ledger
from students.training.recipe import Recipe


def conduct(session: Session) -> str:
    """Take the duel as far as it goes, and return the status in which it ends."""
    run_id, ledger, threads = session.run.id, session.ledger, session.threads
    duel = Record(run_id).duel

    def written(turn: Callable[[Writing], bool]) -> bool:
        return until_written(run_id, lambda: turn(Writing(Record(run_id), ledger, threads)))

    local = sum(not isinstance(solver, EndpointSolver) for solver in duel.solvers)
    workers = session.workers(duel.workers or max(1, min(cores(), local)))
    room = checked(run_id, Lane(KIND), partial(_preflight, duel, ledger, workers)).room
    workers.count = duel.workers or min(workers.count, room)
    if not written(Writing.environments):
        return "waiting"
    if not (record := Record(run_id)).versions(PLAY):
        raise TeachbackError("No author delivered an environment that passed inspection and review.")
    play_round(record, PLAY, ledger, workers, threads)
    if duel.counter_move:
        if not written(Writing.counter_moves):
            return "waiting"
        play_round(Record(run_id), REPLAY, ledger, workers, threads)
    return "done"


def _preflight(duel: Duel, ledger: Ledger, workers: Workers) -> PreflightResult:
    only_write = [a for a in duel.authors if a.name in {solver.name for solver in duel.solvers}]
    checks = [preflight.check_endpoint(a, ledger) for a in only_write if isinstance(a, EndpointAuthor)]
    room, revisions = workers.count, {}
    for solver in duel.players():
        if isinstance(solver, EndpointSolver):
            checks.append(preflight.check_endpoint(solver, ledger, tools=True))
            continue
        setting = Setting(weights_of(solver)[0], duel.decoding, duel.limits, Recipe())
        machine, found = preflight.check_machine(setting, workers)
        checks += [check.model_copy(update={"name": f"{solver.name}, {check.name}"}) for check in found]
        room, revisions[solver.name] = preflight.workers_that_fit(machine, room, chosen=False), machine.revision
    return PreflightResult(checks=checks, room=room, revisions=revisions)
