"""A contest's plan: screen the spec, check the machine, admit environments, train, score, and play the references."""

import sys
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from blocks import data
from blocks.project import loads
from blocks.settings import train_settings
from blocks.support.errors import TeachbackError
from builder.contest import CONTEST, Contest, plan
from builder.contest.admission import admit, demonstrations_of, screen_spec
from builder.contest.lab import StudentLab
from builder.contest.overlap import note_overlap
from builder.contest.regrading import pin_benchmarks
from builder.contest.stored import StoredContest
from builder.contest.training import Training
from builder.contest.waiting import next_look
from builder.engine import preflight
from builder.engine.benchmarks import open_pinned, transfer_to
from builder.engine.cards import workers_for
from builder.engine.cluster import Cluster
from builder.engine.golden_play import play_golden
from builder.engine.jobs.work import Setting
from builder.engine.playing import end_play
from builder.engine.session import Session, checked
from builder.engine.stages import Check, Machine, PreflightResult
from builder.engine.status import HELD, awaited_replies
from builder.engine.workers import Workers, cores
from builder.store import runs
from builder.store.keys import BASELINE, Lane, StageKey, StageKind
from builder.store.tables import Run
from golden.statistics import smallest_detectable_gain
from students.policies.hosted.chat import Chat
from students.policies.hosted.policy import HostedPolicy
from students.training.demonstrations import read_demonstrations


def conduct(
    session: Session, until: Literal["written", "trained", "scored"] = "scored", yardsticks: Sequence[str] = ()
) -> str:
    """Take the contest as far as it goes, and return the status in which it ends. A study stops it part of the way.

    `yardsticks` name the environments that the rest are measured against. If all are refused, nothing trains.
    """
    run, began = session.run, time.monotonic()
    pin_benchmarks(run)
    contest, train = StoredContest.of(run), train_settings(loads(run.project))
    screen_spec(run, contest)
    workers = _workers(session, contest)
    setting = Setting(train.student, contest.decoding, contest.limits, contest.recipe, contest.tinker)
    plays = not contest.draft_only or contest.workbench or contest.drafts > 1
    machine = _checked_machine(session, contest, setting, workers) if plays else None
    lab = StudentLab(run.id, contest, train, setting, workers)
    while (sources := admit(run, contest, session.ledger, session.threads, lab)) is None:
        if awaited_replies(run.id):  # otherwise they were pasted in the meantime
            return "waiting"
    if contest.reference and len(sources) < len(plan.entries(contest)):
        return "done"  # one of two versions was refused, so there is nothing to compare
    if yardsticks and sources.keys().isdisjoint(yardsticks):
        reason = next(stage.error for stage in runs.stages(run.id) if stage.lane == yardsticks[0] and stage.error)
        raise TeachbackError(f"With {' and '.join(yardsticks)} refused, there is nothing to compare with. {reason}")
    if not any(entry.author and entry.name in sources for entry in plan.entries(contest)):
        raise TeachbackError("No author delivered an environment that passed inspection and the leak screen.")
    if machine is None or contest.draft_only or until == "written":
        return "done" if contest.draft_only else HELD
    with workers:  # which free their memory before the references play
        Training(run, contest, train, machine, sources, workers).run(score=until == "scored")
        contest = note_overlap(run.id) if until == "scored" else contest
        at_once = min(workers.count, len(plan.students(contest, list(sources))))
        while larger := next_look(contest, runs.stages(run.id), began + 60 * contest.wait - time.monotonic(), at_once):
            _store_size(run.id, larger)
            Training(run, larger, train, machine, sources, workers).run()
            contest = note_overlap(run.id)
    if until == "trained":
        return HELD
    _play_references(session, contest)
    return "done"


def _store_size(run_id: str, larger: StoredContest) -> None:
    """Store the size of the next look, and leave alone what the user has changed meanwhile, such as the cap."""
    size = {"seeds": larger.seeds, "golden": larger.golden, "looks": larger.looks}
    runs.change(run_id, **StoredContest.of(runs.get(run_id)).model_copy(update=size).columns())


def _checked_machine(session: Session, contest: StoredContest, setting: Setting, workers: Workers) -> Machine:
    machine = checked(session.run.id, Lane(CONTEST), partial(_preflight, session, contest, setting, workers)).machine
    assert machine is not None
    if contest.grown and contest.grown.revision not in ("", machine.revision):
        raise TeachbackError(
            f"The files of {setting.student} have changed since run {contest.grown.run}, so it cannot grow."
        )
    if not workers.executor.remote:
        workers.count = workers_for(machine, workers, chosen=contest.workers is not None)
    return machine


def _workers(session: Session, contest: Contest) -> Workers:
    if contest.executor == "ray":  # it queues the jobs
        return session.workers(contest.workers or sys.maxsize, executor=Cluster(session.run.id, contest.resources))
    students, threads = plan.students(contest, [entry.name for entry in plan.entries(contest)]), contest.resources.cpus
    return session.workers(contest.workers or max(1, min(cores() // (threads or 1), max(2, len(students)))), threads)


def _preflight(session: Session, contest: Contest, setting: Setting, workers: Workers) -> PreflightResult:
    machine, checks = preflight.check_machine(setting, workers)
    run = session.run
    opened = {golden.label: open_pinned(golden, run.versions[golden.name]) for golden in contest.golden}
    return PreflightResult(
        checks=checks + _notes_on_files(run) + preflight.check_endpoints(contest, session.ledger),
        machine=machine,
        transfer={label: transfer_to(*one, loads(run.project)) for label, one in opened.items()},
        detectable={label: smallest_detectable_gain(len(items)) for label, (_, items) in opened.items()},
    )


def _notes_on_files(run: Run) -> list[Check]:
    """What was changed or left out when the project's data and the user's demonstrations were read."""
    files = [block.value("file") for block in loads(run.project).root.walk() if block.kind == "data"]
    read = [("data", note) for file in files for note in data.notes(file)]
    if text := demonstrations_of(run.id):
        read += [("demonstrations", note) for note in read_demonstrations(text).notes]
    return [Check(name=name, status="warning", message=note) for name, note in read]


def _play_references(session: Session, contest: Contest) -> None:
    """Scripted policies and hosted models play the questions that the baseline played."""
    run, taken = session.run, {entry.name for entry in (*contest.authors, *contest.hosted)}
    hosted = {model.name: model for model in contest.hosted}
    for golden in contest.golden:
        key, version = StageKey(Lane(BASELINE), StageKind.GOLDEN, golden=golden.label), run.versions[golden.name]
        questions = runs.stage_at(run.id, key).total
        scripted = {p: policy for p, policy in open_pinned(golden, version)[0].references().items() if p not in taken}
        for player in (*scripted, *hosted):
            stage = runs.stage_at(run.id, replace(key, lane=Lane(player)))
            if not stage.finished or stage.total < questions:
                stage.finished = False
                policy = scripted.get(player) or HostedPolicy(Chat(hosted[player], session.ledger), contest.limits)
                progress = play_golden(stage, golden, policy, contest.limits, version)
                end_play(progress, reference="hosted" if player in hosted else "scripted")
