"""A local solver's round of a duel."""

from builder.runs.duels.creation import weights_of
from builder.runs.duels.record import Record
from builder.runs.duels.rounds import assignments
from builder.runs.duels.settings import LocalSolver, StudentSolver
from builder.runs.playing import play_stage
from students.policies.engines import student_policy


def play(run_id: str, solver: LocalSolver | StudentSolver, round: str) -> None:
    record, (model, adapter) = Record(run_id), weights_of(solver)
    stage, limits = record.stages[solver.name, round], record.duel.limits
    policy, effect = student_policy(model, record.duel.decoding, limits, adapter)
    play_stage(stage, assignments(record, round), policy, limits).finish(adapter_effect=effect)
