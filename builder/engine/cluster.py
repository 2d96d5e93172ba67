"""Jobs as tasks on a Ray cluster. Teachback joins a cluster that is running, and never starts one."""

import logging
import os
import sys
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from typing import Any

from blocks.support.errors import TeachbackError
from builder.engine.playing import Cancelled
from builder.engine.reuse import code_digest
from builder.engine.settings import Resources
from builder.engine.status import require_executor
from builder.engine.workers import Job, run_job
from builder.store import runs
from builder.store.database import VARIABLE, is_shared

RETRIES = 3  # of a task whose process or node died

_QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite the name, on any system: do not connect a socket to a public address to learn this machine's own.
    # A process that joins a cluster is told its address by its node.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}


class Cluster:
    remote = True

    def __init__(self, run_id: str, resources: Resources) -> None:
        require_executor("ray")
        self._run_id, self._cpus = run_id, resources.cpus or 1
        self._tasks: dict[Future[Any], Any] = {}
        with ExitStack() as joined:
            joined.enter_context(_without_stdout())
            self._ray = ray = _join()
            joined.callback(ray.shutdown)
            nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
            gpus = int(any(node.get("GPU") for node in nodes)) if resources.gpus is None else resources.gpus
            if not any(node.get("CPU", 0) >= self._cpus and node.get("GPU", 0) >= gpus for node in nodes):
                raise TeachbackError(
                    f"No node of the Ray cluster has {self._cpus} CPU and {gpus:g} GPU for a task. Add one, or lower "
                    "resources.cpus or resources.gpus."
                )
            self._joined = joined.pop_all()
        self._task = ray.remote(num_cpus=self._cpus, num_gpus=gpus, max_retries=RETRIES)(_on_node)

    def submit(self, job: Job, at_once: int) -> Future[Any]:
        task = self._task.options(name=job[0]).remote(self._run_id, code_digest(), self._cpus, *job)
        self._tasks[future := task.future()] = task
        return future

    def result(self, future: Future[Any]) -> Any:
        errors = self._ray.exceptions
        try:
            return future.result()
        except errors.RayError as error:
            if isinstance(error, errors.RayTaskError):
                if isinstance(error.cause, TeachbackError | Cancelled | OSError):
                    raise error.cause from None
                raise
            raise TeachbackError(
                f"Ray lost a task ({type(error).__name__}), perhaps for lack of memory. Resume the run, or raise "
                "resources.cpus so that fewer share a node."
            ) from error

    def close(self, at_once: bool) -> None:
        with self._joined:
            for future, task in self._tasks.items():
                if not future.done():
                    self._ray.cancel(task, force=True)


@contextmanager
def _without_stdout() -> Iterator[None]:
    """Ray reports a lost worker on standard output, which belongs to --json."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(kept, 1)
        os.close(kept)


def _join() -> Any:
    for name, value in _QUIET.items():
        os.environ.setdefault(name, value)
    import ray

    address = os.environ.get("RAY_ADDRESS") or "auto"
    try:
        if address == "local":  # Ray would start one, with its own defaults
            raise ConnectionError
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        raise TeachbackError(
            f"Cannot join a Ray cluster at {address}. Start this machine as one of its nodes, as docs/clusters.md "
            f"shows. {error}".strip()
        ) from error
    return ray


def _on_node(run_id: str, code: str, threads: int, target: str, arguments: tuple[Any, ...]) -> Any:
    """The database's address comes from the node's own environment, since Ray stores and logs what it carries."""
    import ray

    node = f"The node {ray.util.get_node_ip_address()}"
    if code != code_digest():
        raise TeachbackError(f"{node} has another version of Teachback. Install the same one everywhere.")
    if not is_shared() or not runs.exists(run_id):
        raise TeachbackError(f"{node} does not use this run's database. Set {VARIABLE} there, and start Ray again.")
    return run_job(threads, target, arguments)
