"""A local solver's round of a duel."""

from builder.duel.creation import weights_of
from builder.duel.record import Record
from builder.duel.rounds import assignments
from builder.duel.settings import KIND, LocalSolver, StudentSolver
from builder.engine.jobs.revisions import require_revision
from builder.engine.playing import end_play, play_stage
from builder.engine.stages import PreflightResult
from builder.store.keys import StageKind
from students.policies.local.engines import student_policy


def play(run_id: str, solver: LocalSolver | StudentSolver, round: str) -> None:
    record, (model, adapter) = Record(run_id), weights_of(solver)
    stage, limits = record.stages[solver.name, round], record.duel.limits
    policy, effect = student_policy(model, record.duel.decoding, limits, adapter)
    require_revision(
        model, PreflightResult.of(record.stages.get((KIND, StageKind.PREFLIGHT))).revisions.get(solver.name)
    )
    end_play(play_stage(stage, assignments(record, round), policy, limits), adapter_effect=effect)
