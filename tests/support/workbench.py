"""A stand-in for the student at an author's workbench."""

from builder.authoring.actions import Trial
from students.environments.contract import load
from students.inspection.with_models import Trainability
from students.types import Episode, Limits

LOST = Episode(key="1", task="What is in locker L1?", answer="No idea.", ending="answered", reward=0)


class StandIn:
    limits, load = Limits(), staticmethod(load)

    def __init__(self):
        self.trained = []

    def watch(self, source):
        return [LOST]

    def train(self, source):
        self.trained.append(source)
        return Trial([(100, 0.25), (200, 0.5)], [LOST])

    def trainability(self, source):
        return Trainability(reward=0.3, flat_groups=0.25 if "revised" in source else 0.75, hint_lift=0)
