"""Scripts that play in the place of a contest's students, so that a test decides who solves what."""

from golden.builtin.orders.walks import oracle
from students.environments.general import GENERAL_CHECK
from students.policies.scripted import Scripted, recite
from tests.support.contests import Inline

KEYS = {one.open().task(): one.open().key for one in GENERAL_CHECK}


def scripted_students(monkeypatch):
    """The golden questions put to trained students. `solves` and `forgets` go by the folder of a student's adapters."""

    class Played(list):
        solves = staticmethod(lambda student, key: True)
        forgets = staticmethod(lambda student: False)

    def policy(student, decoding, limits, adapter, **manner):
        name = adapter.parent.name if adapter else None

        def script(episode):
            if episode.task in KEYS:
                return recite([], "" if name and asked.forgets(name) else KEYS[episode.task])
            if name and "locker" not in episode.task:
                asked.append((name, episode.key))
                return oracle(episode.task if asked.solves(name, int(episode.key)) else "")
            return recite([], "")

        return Scripted(script), None

    asked = Played()
    Inline.install(monkeypatch)
    monkeypatch.setattr("builder.engine.jobs.backends.student_policy", policy)
    return asked
