"""Running a run of any kind from wherever it stopped. The app starts this module, with a run's id, as its worker."""

import sys
from contextlib import suppress
from functools import partial

from blocks.errors import TeachbackError
from blocks.settings import train_settings
from blocks.tree import loads
from builder.runs import lifecycle, plan, preflight
from builder.runs.admission import admit, retry_unanswered, screen_spec
from builder.runs.benchmarks import detectable_gain, open_golden, transfer
from builder.runs.calibration.conduct import conduct as calibrate
from builder.runs.cluster import Cluster
from builder.runs.contest import BASELINE, CONTEST, Contest
from builder.runs.duels.conduct import conduct
from builder.runs.golden_play import play_golden
from builder.runs.jobs.work import Setting
from builder.runs.playing import Cancelled, check_cancelled
from builder.runs.preflight import Machine
from builder.runs.progress import Progress
from builder.runs.results.tally import keep_tally
from builder.runs.schooling import Schooling
from builder.runs.workers import Processes, Workers, cores
from builder.store import runs
from builder.store.tables import Run
from golden.statistics import _looks
from students.policies.chat import Chat
from students.policies.hosted import HostedPolicy
from students.policies.spending import Ledger, Spend


def execute(run_id: str) -> None:
    """Returns when the run is done, cancelled or waiting for a reply. A failure is stored and then raised."""
    if runs.get(run_id).status == "done":
        return
    with lifecycle.sole_worker(run_id):
        runs.change(run_id, status="running", error=None)
        try:
            run = runs.get(run_id)
            runs.change(run_id, status=_conduct(run))
        except Cancelled:
            runs.change(run_id, status="cancelled", cancel_requested=False)
        except Exception as error:
            known = isinstance(error, TeachbackError | OSError)
            with suppress(TeachbackError):  # the database may be what failed; the run then shows as interrupted
                runs.change(run_id, status="failed", error=str(error) if known else f"{type(error).__name__}: {error}")
            raise


def _conduct(run: Run) -> str:
    """The status in which it ends."""
    if run.kind == "calibration":
        return calibrate(run.id, execute)
    return _contest(run) if run.kind == "contest" else conduct(run.id)


def _contest(run: Run) -> str:
    contest, train = Contest.model_validate(run.settings), train_settings(loads(run.project))
    check_cancelled(run.id)
    for golden in contest.golden:
        if open_golden(golden)[0].version != run.versions[golden.name]:
            raise TeachbackError(
                f"{golden.name} has changed since this run began, so its scores would not be comparable."
            )
    ledger = Ledger(
        contest.cap,
        Spend(run.tokens, run.cost),
        lambda spent: runs.change(run.id, tokens=spent.tokens, cost=spent.cost),
    )
    screen_spec(run, contest)
    retry_unanswered(run, contest)
    with _workers(run, contest) as workers:
        machine = _preflight(
            run, contest, Setting(train.student, contest.decoding, contest.limits, contest.recipe), ledger, workers
        )
        if not workers.executor.remote:
            workers.count = preflight.workers_that_fit(machine, workers.count, chosen=contest.workers is not None)
        while (sources := admit(run, contest, ledger)) is None:
            if lifecycle.awaited_replies(run.id):  # otherwise they were pasted in the meantime
                return "waiting"
        if not any(entry.author and entry.name in sources for entry in plan.entries(contest)):
            raise TeachbackError("No author delivered an environment that passed inspection and the leak screen.")
        Schooling(run, contest, train, machine, sources, workers).run()
    _play_references(run, contest, ledger)
    keep_tally(run.id)
    return "done"


def _workers(run: Run, contest: Contest) -> Workers:
    check = partial(check_cancelled, run.id)
    if contest.executor == "ray":
        return Workers(contest.workers or sys.maxsize, check, Cluster(run.id, contest.resources))  # Ray queues them
    students, threads = plan.students(contest, [entry.name for entry in plan.entries(contest)]), contest.resources.cpus
    count = contest.workers or max(1, min(cores() // (threads or 1), max(2, len(students))))
    return Workers(count, check, Processes(count, threads))


def _preflight(run: Run, contest: Contest, setting: Setting, ledger: Ledger, workers: Workers) -> Machine:
    stage = runs.stage(run.id, CONTEST, plan.PREFLIGHT)
    if not stage.finished or stage.error:
        stage.finished, stage.error = False, None
        progress = Progress(stage)
        machine, checks = preflight.check_machine(setting, workers)
        checks += preflight.check_endpoints(contest, ledger)
        progress.finish(
            " ".join(f"{check.name}: {check.message}" for check in checks if check.status == "error") or None,
            checks=[check.model_dump() for check in checks],
            machine=machine.model_dump(),
            transfer={golden.label: transfer(golden, loads(run.project)) for golden in contest.golden},
            looks={
                golden.label: _looks(len(open_golden(golden)[1])) for golden in contest.golden if contest.stop_early
            },
            detectable={golden.label: detectable_gain(golden) for golden in contest.golden},
        )
    if stage.error:
        raise TeachbackError(f"The preflight failed. {stage.error}")
    return Machine.model_validate(stage.result["machine"])


def _play_references(run: Run, contest: Contest, ledger: Ledger) -> None:
    taken = {entry.name for entry in (*contest.authors, *contest.hosted)}
    for golden in contest.golden:
        name = plan.golden_stage(golden.label)
        if contest.stop_early:
            golden = golden.model_copy(update={"sample": runs.stage(run.id, BASELINE, name).total})
        for player, policy in open_golden(golden)[0].references().items():
            if player not in taken and not (stage := runs.stage(run.id, player, name)).finished:
                play_golden(stage, golden, policy, contest.limits).finish(reference="scripted")
        for model in contest.hosted:
            if not (stage := runs.stage(run.id, model.name, name)).finished:
                play_golden(stage, golden, HostedPolicy(Chat(model, ledger), contest.limits), contest.limits).finish(
                    reference="hosted"
                )


if __name__ == "__main__":
    execute(sys.argv[1])
