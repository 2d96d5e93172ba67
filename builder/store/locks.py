"""A run's lock, which is freed however its holder dies. PostgreSQL's counts on every machine; a file's, on this one."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from filelock import FileLock, Timeout
from sqlalchemy import func, select
from sqlalchemy.exc import OperationalError

from blocks.support.errors import TeachbackError
from builder.home import home
from builder.store.database import engine, is_shared, location, transaction

WAIT_SECONDS = 2  # `is_held` takes the lock for an instant


@contextmanager
def hold(run_id: str) -> Iterator[None]:
    with ExitStack() as held:
        try:
            if is_shared():
                connection = held.enter_context(engine(location()).connect())
                connection.detach()  # so that closing it ends the session, and the lock with it
                connection.exec_driver_sql(f"SET lock_timeout = '{WAIT_SECONDS}s'")
                connection.execute(select(func.pg_advisory_lock(func.hashtext(run_id))))
                connection.commit()
            else:
                held.enter_context(_file(run_id).acquire(timeout=WAIT_SECONDS))
        except (Timeout, OperationalError):
            if is_held(run_id):
                raise TeachbackError(f"Run {run_id} is already running.") from None
            raise TeachbackError(f"Could not lock run {run_id}. Try again.") from None
        yield


def is_held(run_id: str) -> bool:
    if is_shared():
        with transaction() as session:
            return not session.scalar(select(func.pg_try_advisory_xact_lock_shared(func.hashtext(run_id))))
    try:
        with _file(run_id).acquire(timeout=0.02, poll_interval=0.005):
            return False
    except Timeout:
        return True


def _file(run_id: str) -> FileLock:
    return FileLock(home("runs", run_id) / "worker.lock")
