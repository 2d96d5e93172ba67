"""Where a contest's authors try their drafts on its real student."""

import secrets
import threading
from typing import Any

from blocks.settings import Train
from builder.authoring.actions import Trial
from builder.authoring.authors import Outage
from builder.contest import Contest
from builder.engine.jobs.work import Setting, Work
from builder.engine.services import services_of
from builder.engine.workers import Workers
from builder.store.keys import Lane, StageKey, StageKind
from students.environments.contract import Module, load
from students.inspection.with_models import Trainability
from students.policies.hosted.chat import EndpointFailure, KeyRefused
from students.training.methods import METHODS, automatic
from students.types import Episode


class StudentLab:
    """Authors' threads take turns at the workers."""

    def __init__(self, run_id: str, contest: Contest, train: Train, setting: Setting, workers: Workers) -> None:
        self._run_id, self._contest, self._setting, self._workers = run_id, contest, setting, workers
        self._method = METHODS.get(train.method) or automatic(False, can_branch=not contest.tinker)
        self._turns = threading.Semaphore(min(workers.count, 1024))
        self.limits = contest.limits

    def load(self, source: str) -> Module:
        return load(source, services_of(self._run_id, failure=Outage))

    def watch(self, source: str) -> list[Episode]:
        return list(self._job("watch", source))

    def train(self, source: str) -> Trial:
        assert self._contest.workbench is not None
        phases = self._method.split(self._contest.workbench.trial_budget, self._contest.recipe)
        trial: Trial = self._job("train", source, phases)
        return trial

    def trainability(self, source: str) -> Trainability:
        measured: Trainability = self._job("trainability", source)
        return measured

    def _job(self, name: str, source: str, *more: Any) -> Any:
        key = StageKey(Lane(f"trial {secrets.token_hex(4)}"), StageKind.TRAINING)
        work = Work(self._run_id, key, self._setting, 0, source=source)
        try:
            with self._turns:
                return self._workers.run([(f"trials:{name}", (work, *more))])[0]
        except KeyRefused:
            raise
        except EndpointFailure as failure:
            raise Outage(str(failure)) from failure
