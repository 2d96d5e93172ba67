"""Putting a contest's student to use: served on loopback as it was scored, or as merged weights."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from blocks.project import loads
from blocks.settings import tool_inputs, train_settings
from blocks.support.atomic import replacing
from blocks.support.errors import TeachbackError
from blocks.support.files import suggest
from builder.contest import CONTEST
from builder.contest.recipe import applied
from builder.contest.stored import StoredContest
from builder.engine import adapters
from builder.engine.jobs.revisions import require_revision
from builder.engine.jobs.work import Setting
from builder.engine.kinds import run_of_kind
from builder.engine.stages import MethodResult, PreflightResult
from builder.reports.artifacts import trained_students
from builder.store import runs
from builder.store.keys import BASELINE, StageKind
from students.policies.local.engines import student_policy
from students.serving.batching import Batcher
from students.serving.merging import require_fit, save_merged
from students.serving.server import ChatServer
from students.types import INSTRUCTION, Episode


@contextmanager
def serving(run_id: str, name: str, port: int = 0) -> Iterator[ChatServer]:
    """Serve one of a run's students, or its baseline, with the run's own prompt format, decoding and token limit."""
    setting, adapter = _setting(run_id), None if name == BASELINE else _adapter(run_id, name)
    run = runs.get(run_id)
    own_tools = tool_inputs(loads(run.project)).keys()
    measured, usual = setting.decoding.turn_tokens, StoredContest.of(run).decoding.turn_tokens

    def turn_tokens(episode: Episode) -> int:
        """As in scoring, the measured limit on a turn is for the project's own tasks alone."""
        tools = {tool.name for tool in episode.tools}
        return measured if tools and tools <= own_tools and episode.instruction == INSTRUCTION else usual

    decoding = setting.decoding.model_copy(update={"max_turn_tokens": max(measured, usual)})
    policy, _ = student_policy(setting.student, decoding, setting.limits, adapter)
    _require_same_base(run_id, setting.student)
    with Batcher(policy, turn_tokens) as respond, ChatServer(respond, name, port) as server:
        yield server


def write_merged(run_id: str, name: str, folder: Path) -> None:
    """Write a trained student as a whole model that needs no PEFT. Nothing is overwritten."""
    student, adapter = _setting(run_id).student, _adapter(run_id, name)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise TeachbackError(f"{folder} already exists and is not an empty folder. Remove it, or choose another.")
    with replacing(folder.resolve()) as new:
        save_merged(student, adapter, new)
        _require_same_base(run_id, student)


def _setting(run_id: str) -> Setting:
    """Return the setting in which the run's students played, with the limits that the run measured."""
    run = run_of_kind(run_id, "contest")
    contest, student = StoredContest.of(run), train_settings(loads(run.project)).student
    setting = Setting(student, contest.decoding, contest.limits, contest.recipe, contest.tinker)
    return applied(MethodResult.of(runs.stage(run_id, CONTEST, StageKind.METHOD)), setting)


def _adapter(run_id: str, name: str) -> Path:
    contest = StoredContest.of(runs.get(run_id))
    last = {student.name: stages[-1] for student, stages in trained_students(contest, runs.stages(run_id)).items()}
    if name not in last:
        raise TeachbackError(f"Run {run_id} has no trained student {name!r}. {suggest(name, list(last))}")
    if (folder := adapters.fetch(run_id, name, last[name].name)) is None:
        raise TeachbackError(f"The adapter of {name} is no longer stored.")
    if contest.tinker:
        require_fit(_setting(run_id).student, folder)
    return folder


def _require_same_base(run_id: str, student: str) -> None:
    """Call this once the model is loaded, since one from the hub has no revision until then."""
    machine = PreflightResult.of(runs.stage(run_id, CONTEST, StageKind.PREFLIGHT)).machine
    require_revision(student, machine.revision if machine else None)
