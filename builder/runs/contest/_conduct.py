"""A contest's plan: screen the spec, check the machine, admit environments, train, score, and play the references."""

import sys
from functools import partial

from blocks.errors import TeachbackError
from blocks.settings import train_settings
from blocks.tree import loads
from builder.runs import plan, preflight
from builder.runs._writing import until_written
from builder.runs.benchmarks import _as_begun, detectable_gain, transfer
from builder.runs.cluster import Cluster
from builder.runs.contest import BASELINE, CONTEST, Contest
from builder.runs.contest._admission import admit, screen_spec
from builder.runs.contest._training import Training
from builder.runs.golden_play import play_golden
from builder.runs.jobs.work import Setting
from builder.runs.playing import _end_play
from builder.runs.results.tally import keep_tally
from builder.runs.session import Session
from builder.runs.stages import PreflightResult, golden_stage
from builder.runs.workers import Workers, cores
from builder.store import runs
from golden.statistics import _looks
from students.policies.chat import Chat
from students.policies.hosted import HostedPolicy


def conduct(session: Session) -> str:
    """Take the contest as far as it goes, and return the status in which it ends."""
    run = session.run
    contest, train = Contest._of(run), train_settings(loads(run.project))
    for golden in contest.golden:
        _as_begun(golden, run.versions[golden.name], afresh=True)
    screen_spec(run, contest)
    workers = _workers(session, contest)
    setting = Setting(train.student, contest.decoding, contest.limits, contest.recipe, contest.tinker)
    machine = preflight._passed(run.id, CONTEST, partial(_preflight, session, contest, setting, workers)).machine
    assert machine is not None
    if not workers.executor.remote:
        workers.count = preflight.workers_that_fit(machine, workers.count, chosen=contest.workers is not None)
    admitted = partial(admit, run, contest, session.ledger, session.threads)
    if not until_written(run.id, lambda: admitted() is not None):
        return "waiting"
    sources = admitted() or {}
    if not any(entry.author and entry.name in sources for entry in plan.entries(contest)):
        raise TeachbackError("No author delivered an environment that passed inspection and the leak screen.")
    with workers:  # which free their memory before the references play
        Training(run, contest, train, machine, sources, workers).run()
    _play_references(session, contest)
    keep_tally(run.id)
    return "done"


def _workers(session: Session, contest: Contest) -> Workers:
    if contest.executor == "ray":  # it queues the jobs
        return session.workers(contest.workers or sys.maxsize, executor=Cluster(session.run.id, contest.resources))
    students, threads = plan.students(contest, [entry.name for entry in plan.entries(contest)]), contest.resources.cpus
    return session.workers(contest.workers or max(1, min(cores() // (threads or 1), max(2, len(students)))), threads)


def _preflight(session: Session, contest: Contest, setting: Setting, workers: Workers) -> PreflightResult:
    machine, checks = preflight.check_machine(setting, workers)
    run = session.run
    questions = {golden.label: len(_as_begun(golden, run.versions[golden.name])[1]) for golden in contest.golden}
    return PreflightResult(
        checks=checks + preflight.check_endpoints(contest, session.ledger),
        machine=machine,
        transfer={golden.label: transfer(golden, loads(run.project)) for golden in contest.golden},
        looks={label: _looks(count) for label, count in questions.items() if contest.stop_early},
        detectable={golden.label: detectable_gain(golden) for golden in contest.golden},
    )


def _play_references(session: Session, contest: Contest) -> None:
    """Scripted policies and hosted models play the questions that the baseline played."""
    run, taken = session.run, {entry.name for entry in (*contest.authors, *contest.hosted)}
    hosted = {model.name: model for model in contest.hosted}
    for golden in contest.golden:
        name, version = golden_stage(golden.label), run.versions[golden.name]
        questions = runs.stage(run.id, BASELINE, name).total
        golden = golden.model_copy(update={"sample": questions}) if contest.stop_early else golden
        scripted = {p: policy for p, policy in _as_begun(golden, version)[0].references().items() if p not in taken}
        for player in (*scripted, *hosted):
            stage = runs.stage(run.id, player, name)
            if not stage.finished or stage.total < questions:
                stage.finished = False
                policy = scripted.get(player) or HostedPolicy(Chat(hosted[player], session.ledger), contest.limits)
                progress = play_golden(stage, golden, policy, contest.limits, version)
                _end_play(progress, reference="hosted" if player in hosted else "scripted")
