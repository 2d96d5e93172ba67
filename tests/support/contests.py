"""A contest that takes seconds."""

from concurrent.futures import Future

import pytest

from blocks.project import dumps
from builder.contest import Contest
from builder.engine.execution import execute
from builder.engine.workers import job_function
from tests.support.modules import LOCKERS, fenced, lockers_project


def tiny_contest(folder, student, **changes):
    """One file author on the lockers project, scored on four questions. Its files go in `folder`."""
    (folder / "lockers.json").write_text(dumps(lockers_project()))
    (folder / "reply.md").write_text(fenced(LOCKERS))
    settings = {
        "project": str(folder / "lockers.json"),
        "student": student,
        "method": "warm_start_grpo",
        "budget": 1200,
        "authors": [{"kind": "file", "name": "filed", "path": str(folder / "reply.md")}],
        "golden": [{"name": "supply-chain", "sample": 4}],
        "seeds": [0],
        "workers": 1,
        "controls": {"placebo": False},
        "decoding": {"max_turn_tokens": 32},
        "recipe": {"held_out": 4, "group_size": 2, "warm_start_share": 0.75},
    }
    return Contest.model_validate(settings | changes)


class Inline:
    """An executor that runs each job in the test's own process, which spares a worker its imports."""

    def __init__(self, remote):
        self.remote, self.jobs = remote, []

    @classmethod
    def install(cls, monkeypatch, remote=False):
        executor = cls(remote)
        monkeypatch.setattr("builder.engine.session.Processes", lambda *_: executor)
        return executor

    def submit(self, job, at_once):
        self.jobs.append(job)
        future = Future()
        future.set_result(job_function(job[0])(*job[1]))
        return future

    def result(self, future):
        return future.result()

    def close(self, at_once):
        pass


def execute_inline(run_id):
    with pytest.MonkeyPatch.context() as patch:
        Inline.install(patch)
        execute(run_id)
    return run_id
