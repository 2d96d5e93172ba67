"""One start or resume of a run of any kind: its lock, its cancel flag, its cap and its workers."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, suppress

from blocks.support.errors import TeachbackError
from builder.engine import failures
from builder.engine.estimates import completed
from builder.engine.kinds import kind_of
from builder.engine.playing import Cancelled, check_cancelled
from builder.engine.progress import Progress
from builder.engine.shared_ledger import SharedLedger, cap_of, spent_by
from builder.engine.stages import PreflightResult, is_done
from builder.engine.workers import Executor, Processes, Workers
from builder.store import locks, runs
from builder.store.keys import Lane, StageKey, StageKind
from builder.store.tables import Run
from students.policies.hosted.spending import CapReached

GRACE_SECONDS = 5  # that a cancelled run gives its requests in flight, whose replies are paid for


class Together:
    """Threads of one run that stop together."""

    def __init__(self, run_id: str) -> None:
        self._run_id, self.stopped = run_id, threading.Event()
        self.give_up_at = math.inf  # when requests in flight are abandoned, on the monotonic clock

    def check(self) -> None:
        """Raise `Cancelled` if the user has cancelled or another thread has failed. Tasks call it between steps."""
        if self.stopped.is_set():
            raise Cancelled
        check_cancelled(self._run_id)

    def interrupt(self) -> None:
        """Raise `Cancelled` if a request in flight is to be abandoned. Another thread's failure is no reason to."""
        if self.give_up_at == math.inf and runs.cancel_requested(self._run_id):
            self.give_up_at = time.monotonic() + GRACE_SECONDS
        if time.monotonic() >= self.give_up_at:
            raise Cancelled

    def stop_now(self) -> None:
        self.give_up_at = 0
        self.stopped.set()

    def run(self, tasks: Sequence[Callable[[], object]], at_once: int) -> None:
        """The first failure, or Ctrl+C, stops the rest and is raised."""
        with ThreadPoolExecutor(at_once) as threads:
            try:
                for future in as_completed([threads.submit(task) for task in tasks]):
                    future.result()
            except BaseException as error:
                self.stopped.set()
                if not isinstance(error, Exception):
                    self.give_up_at = time.monotonic() + GRACE_SECONDS
                threads.shutdown(cancel_futures=True)
                raise


class Session:
    """What a plan runs with. Every request through `ledger` is counted, capped, and refused after a cancel."""

    def __init__(self, run: Run, owned: ExitStack) -> None:
        self.run, self.threads, self._owned = run, Together(run.id), owned
        self.ledger = SharedLedger(run.id, self.threads.check, self.threads.interrupt)
        owned.callback(self.threads.stop_now)  # a request that outlives the session is not tried again

    def workers(self, count: int, threads: int | None = None, executor: Executor | None = None) -> Workers:
        """Processes that hold models, and that stop when the session ends or is cancelled."""
        return self._owned.enter_context(Workers(count, self.threads.check, executor or Processes(count, threads)))


def conduct(run_id: str, plan: Callable[[Session], str]) -> None:
    """Run `plan`, which returns the status to end in, after reopening what failed. An error is stored and raised."""
    if not has_work(runs.get(run_id)):
        return None
    with locks.hold(run_id):
        runs.change(run_id, status="running", error=None, in_flight=0)
        try:
            fix_cap(run_id)
            with ExitStack() as owned:
                session = Session(runs.get(run_id), owned)
                session.threads.check()
                failures.reopen(run_id)
                status = plan(session)
            runs.change(run_id, status=status)
        except Cancelled:
            runs.change(run_id, status="cancelled", cancel_requested=False)
        except CapReached as error:
            runs.change(run_id, status="paused", error=str(error))
            raise
        except Exception as error:
            known = isinstance(error, TeachbackError | OSError)
            with suppress(TeachbackError):  # the database may be what failed; the run then shows as interrupted
                if known and runs.cancel_requested(run_id):  # it failed while it was stopping
                    return runs.change(run_id, status="cancelled", cancel_requested=False)
                runs.change(run_id, status="failed", error=str(error) if known else f"{type(error).__name__}: {error}")
            raise


def has_work(run: Run) -> bool:
    """Whether a resume would do anything: the run has not finished, or it finished with failures to try again."""
    if run.status != "done":
        return True
    return bool(failures.failed_stages(runs.stages(run.id))) or any(map(has_work, runs.children(run.id)))


def checked(run_id: str, lane: Lane, examine: Callable[[], PreflightResult]) -> PreflightResult:
    """The run's preflight, which `examine` carries out unless it has passed before. An error in it stops the run."""
    stage = runs.stage_at(run_id, StageKey(lane, StageKind.PREFLIGHT))
    if not is_done(stage):
        stage.finished, stage.error = False, None
        progress, result = Progress(stage), examine()
        faults = " ".join(f"{check.name}: {check.message}" for check in result.checks if check.status == "error")
        progress.end(result, faults or None)
    if stage.error:
        raise TeachbackError(f"The preflight failed. {stage.error}")
    return PreflightResult.of(stage)


def fix_cap(run_id: str) -> None:
    """Give the run's whole the cap that it keeps from its first start: the user's, completed from its high estimate."""
    if (whole := runs.whole(run_id)).cap is None:
        cap = completed(cap_of(whole), kind_of(whole).uses(whole), spent_by(whole))
        runs.change(whole.id, cap=cap.model_dump())
