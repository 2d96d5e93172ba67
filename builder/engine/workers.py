"""The processes that hold models. They die with the run's own process, however that ends."""

import gc
import importlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, ThreadPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import cache, partial
from multiprocessing.connection import Connection
from typing import Any, Protocol, Self

import psutil

from blocks.support.errors import TeachbackError

# "module:function", and its arguments. A module with no package is in `jobs`.
# It goes by name so that only workers import PyTorch.
Job = tuple[str, tuple[Any, ...]]

_ENVIRONMENT = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "TOKENIZERS_PARALLELISM": "false",
    "TRANSFORMERS_VERBOSITY": "error",
    "TQDM_DISABLE": "1",
    "OMP_WAIT_POLICY": "PASSIVE",  # threads that spin are many times slower once another program wants a core
    "THP_MEM_ALLOC_ENABLE": "1",  # huge pages for large tensors, which spares page faults
}
_BAR_LOCK = threading.RLock()  # tqdm's own is a semaphore, which a worker that is cut off leaks, with a warning
_number = 0  # of this process among the workers, which decides its card


def cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(allowed, psutil.cpu_count(logical=False) or allowed)


class Executor(Protocol):
    """Where jobs run."""

    remote: bool  # on machines that cannot read this one's disk

    def submit(self, job: Job, at_once: int) -> Future[Any]: ...

    def result(self, future: Future[Any]) -> Any: ...

    def close(self, at_once: bool) -> None: ...


class Processes:
    """Small models scale badly across threads, so a core each to several processes beats all cores to one.

    A job goes to the first idle process, and the processes take the GPUs in turn. So no two jobs share a card until
    there are more jobs than cards.
    """

    remote = False

    def __init__(self, count: int, threads: int | None = None) -> None:
        context = multiprocessing.get_context("spawn")
        lifeline, self._held = context.Pipe(duplex=False)
        self._start = partial(ProcessPoolExecutor, 1, context, _prepare)
        self._lifeline, self._count, self._threads = lifeline, count, threads
        self._jobs: dict[ProcessPoolExecutor, list[Future[Any]]] = {}  # the unfinished ones of each process

    def submit(self, job: Job, at_once: int) -> Future[Any]:
        self._jobs = {process: [f for f in futures if not f.done()] for process, futures in self._jobs.items()}
        if all(self._jobs.values()) and len(self._jobs) < self._count:
            self._jobs[self._start((self._lifeline, len(self._jobs)))] = []
        process = min(self._jobs, key=lambda process: len(self._jobs[process]))
        with _surviving():
            self._jobs[process].append(process.submit(run_job, self._threads or max(1, cores() // at_once), *job))
        return self._jobs[process][-1]

    def result(self, future: Future[Any]) -> Any:
        with _surviving():
            return future.result()

    def close(self, at_once: bool) -> None:
        if at_once:
            self._held.close()  # rather than finish the jobs in hand
        with ThreadPoolExecutor(len(self._jobs) or 1) as threads:  # each takes a while to exit
            list(threads.map(lambda process: process.shutdown(cancel_futures=True), self._jobs))
        self._held.close()


class Workers:
    """Keeps up to `count` jobs going, by default in processes on this machine."""

    def __init__(
        self, count: int, check_cancelled: Callable[[], None] = lambda: None, executor: Executor | None = None
    ) -> None:
        self.executor = executor or Processes(count)
        self._check_cancelled, self._closed = check_cancelled, False
        self.count = count  # may be lowered, when the machine turns out to have room for fewer

    def run(self, jobs: Sequence[Job]) -> list[Any]:
        futures: list[Future[Any]] = []
        going: set[Future[Any]] = set()
        while going or len(futures) < len(jobs):
            for job in jobs[len(futures) : len(futures) + self.count - len(going)]:
                futures.append(self.executor.submit(job, self.count))
                going.add(futures[-1])
            done, going = wait(going, timeout=0.25, return_when=FIRST_COMPLETED)
            for future in done:
                self.executor.result(future)
            self._check_cancelled()
        return [self.executor.result(future) for future in futures]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *error: object) -> None:
        if not self._closed:
            self._closed = True
            self.executor.close(at_once=kind is not None)


@contextmanager
def _surviving() -> Iterator[None]:
    try:
        yield
    except BrokenProcessPool as error:
        raise TeachbackError(
            "A worker process was killed, perhaps for lack of memory. Resume the run, or lower workers "
            "or decoding.batch."
        ) from error


def _prepare(lifeline: Connection, number: int) -> None:
    global _number
    _number = number
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # standard output belongs to --json

    def exit_when_cut() -> None:
        lifeline.poll(None)  # nothing is ever sent: this returns when the other end closes
        os._exit(0)

    threading.Thread(target=exit_when_cut, daemon=True).start()


@cache
def take_card() -> int:
    """Hide every GPU but this worker's, and return how many there were.

    A trainer that sees several splits each batch across them, and crashes. Counting them does not start CUDA, which
    reads the variable only when it starts.
    """
    import torch

    if (count := torch.cuda.device_count()) > 1:
        named = os.environ.get("CUDA_VISIBLE_DEVICES")
        os.environ["CUDA_VISIBLE_DEVICES"] = str((named.split(",") if named else range(count))[_number % count]).strip()
    return count


def job_function(target: str) -> Any:
    module, function = target.split(":")
    return getattr(importlib.import_module(module if "." in module else f"builder.engine.jobs.{module}"), function)


def run_job(threads: int, target: str, arguments: tuple[Any, ...]) -> Any:
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    import torch
    from tqdm import tqdm

    tqdm.set_lock(_BAR_LOCK)
    take_card()
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # they make attention's backward pass slow
    try:
        return job_function(target)(*arguments)
    except torch.OutOfMemoryError as error:
        raise TeachbackError(
            "The GPU ran out of memory. Lower decoding.batch, limits.max_tokens, recipe.layers or workers, or "
            "choose a smaller student."
        ) from error
    finally:
        gc.collect()  # the job's model hangs on in cycles, and the next job may go to another process
        torch.cuda.empty_cache()
