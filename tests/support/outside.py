"""Playing fixed actions in an outside environment, and the same actions by a direct call to its framework."""

import json
import subprocess
from pathlib import Path

from students.environments.authored import assignments
from students.environments.outside.process import VARIABLES
from students.loop import play_one
from students.policies.scripted import Scripted, recite
from students.types import Limits
from tests.support.frameworks import environment


def play(module, seed, calls=(), answer="", limits=None):
    return play_one(assignments(module, [seed])[0], Scripted(lambda _: recite(calls, answer)), limits or Limits())


def directly(python, cases):
    """Return the framework's own reward for each case: an `Outside`, a seed or a task's name, and an episode."""
    lines = [
        [outside.framework, outside.name, key, [[call.name, call.arguments] for call in episode.calls], episode.answer]
        for outside, key, episode in cases
    ]
    ran = subprocess.run(
        [python, "-P", Path(__file__).with_name("direct_calls.py")],
        input=json.dumps(lines),
        env=environment(**VARIABLES),
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr[-3000:]
    return json.loads(ran.stdout.splitlines()[-1])
