"""One start or resume of a run of any kind: its lock, its cancel flag, its cap and its workers."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager, suppress

from blocks.support.errors import TeachbackError
from builder.engine import failures
from builder.engine.playing import Cancelled, check_cancelled
from builder.engine.settings import stored_settings
from builder.engine.shared_ledger import SharedLedger
from builder.engine.stages import ChildRun
from builder.engine.workers import Executor, Processes, Workers
from builder.store import locks, runs
from builder.store.tables import Run
from students.policies.hosted.spending import Cap, Ledger, Spend

SAVE_SECONDS = 0.25  # between writes of what has been spent, which would cost more than a duel's small requests
_SPENT_BY_WORKERS = ("user", "judge", "tinker")  # the settings under which a run's workers count against its cap too


class Together:
    """Threads of one run that stop together."""

    def __init__(self, run_id: str) -> None:
        self._run_id, self.stopped = run_id, threading.Event()

    def check(self) -> None:
        """Raise `Cancelled` if the user has cancelled or another thread has failed. Tasks call it between steps."""
        if self.stopped.is_set():
            raise Cancelled
        check_cancelled(self._run_id)

    def run(self, tasks: Sequence[Callable[[], object]], at_once: int) -> None:
        """The first failure, or Ctrl+C, stops the rest and is raised."""
        with ThreadPoolExecutor(at_once) as threads:
            try:
                for future in as_completed([threads.submit(task) for task in tasks]):
                    future.result()
            except BaseException:
                self.stopped.set()
                threads.shutdown(cancel_futures=True)
                raise


class Session:
    """What a plan runs with. Every request through `ledger` is counted, capped, and refused after a cancel."""

    def __init__(self, run: Run, owned: ExitStack) -> None:
        self.run, self.threads, self._owned = run, Together(run.id), owned
        self.ledger: Ledger
        if any(run.settings.get(key) for key in _SPENT_BY_WORKERS):
            self.ledger = SharedLedger(run.id, self.threads.check)
        else:
            self.ledger = owned.enter_context(ledger_of(run, Cap(**stored_settings(run)["cap"]), self.threads.check))
        owned.callback(self.threads.stopped.set)  # a request that outlives the session is not tried again

    def workers(self, count: int, threads: int | None = None, executor: Executor | None = None) -> Workers:
        """Processes that hold models, and that stop when the session ends or is cancelled."""
        return self._owned.enter_context(Workers(count, self.threads.check, executor or Processes(count, threads)))


def conduct(run_id: str, plan: Callable[[Session], str]) -> None:
    """Run `plan`, which returns the status to end in, after reopening what failed. An error is stored and raised."""
    if not has_work(runs.get(run_id)):
        return None
    with locks.hold(run_id):
        runs.change(run_id, status="running", error=None)
        try:
            with ExitStack() as owned:
                session = Session(runs.get(run_id), owned)
                session.threads.check()
                failures.reopen(run_id)
                status = plan(session)
            runs.change(run_id, status=status)
        except Cancelled:
            runs.change(run_id, status="cancelled", cancel_requested=False)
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
    stages = runs.stages(run.id)
    parts = [runs.get(ChildRun.of(stage).run or "") for stage in stages] if run.kind == "study" else []
    return bool(failures.failed_stages(stages)) or any(map(has_work, parts))


@contextmanager
def ledger_of(run: Run, cap: Cap, check: Callable[[], None] | None = None) -> Iterator[Ledger]:
    """The cap holds for every request. A kill forgets the last moment's spending, with the requests in flight."""
    changed, over, saving = threading.Event(), threading.Event(), threading.Lock()
    saved = Spend(run.tokens, run.cost)

    def save() -> None:
        nonlocal saved
        with saving:
            if (spent := ledger.spent) != saved:
                runs.change(run.id, tokens=spent.tokens, cost=spent.cost)
                saved = spent

    def keep_saved() -> None:
        while not over.is_set():
            changed.wait()
            changed.clear()
            with suppress(TeachbackError):  # the last save raises it
                save()
            over.wait(SAVE_SECONDS)

    def on_change(spent: Spend) -> None:
        changed.set()
        if over.is_set():
            save()

    ledger = Ledger(cap, saved, on_change, check)
    saver = threading.Thread(target=keep_saved, daemon=True)
    saver.start()
    try:
        yield ledger
    finally:
        over.set()
        changed.set()
        saver.join()
        save()
