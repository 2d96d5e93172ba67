"""How often the diagnosis names a planted flaw, and how often it names one in a sound copy.

Run: python -m tests.benchmarks.diagnosis [--size 0.9] [RECORDING ...]

No student plays. The episodes are those that a diagnosis plays itself: the copy's own solution on newly drawn tasks,
and that solution with one thing changed. The copies are a calibration's, with the same draws.
"""

import argparse
import time

from blocks.requirements import demands
from blocks.support.files import digest
from blocks.templates import TEMPLATES, template
from builder.authoring.recordings import recorded_module
from builder.calibration.creation import RECORDINGS, SIZE, SOUND_COPIES
from builder.calibration.settings import SOUND, Rung
from builder.engine.services import offered
from students.diagnosis import diagnose
from students.environments.contract import load
from students.environments.flaws import FLAWS, FlawInjector
from students.types import Limits

NAMED_AS = {
    "narrow": "never_drawn",
    "leaky": "shortcut",
    "mislabelled": "unstable",
    "ignores a field": "ignores_a_choice",
    "pays for length": "pays_for_length",
    "noisy": "noisy",
}


def diagnosed_copies(recording, size):
    """Yield each copy, with the kinds of flaw that are named in it. One that lacks its flaw is left out."""
    services = offered(demands(template(next(key for key in TEMPLATES if recording.startswith(key)))))
    injector = FlawInjector(recorded_module(recording), Limits(), services)
    rungs = [Rung(number=number + 1) for number in range(SOUND_COPIES)]
    for rung in rungs + [Rung(flaw=flaw, size=size) for flaw in FLAWS if not injector.why_not(flaw, size)]:
        source = injector.copy(None if rung.flaw == SOUND else rung.flaw, rung.size, int(digest(rung.name)[:12], 16))
        yield rung, [flaw.kind for flaw in diagnose(load(source, services), Limits()).flaws]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("recordings", nargs="*", default=RECORDINGS)
    parser.add_argument("--size", type=float, default=SIZE)
    options, named, alarms, others = parser.parse_args(), [], [], 0
    for recording in options.recordings:
        began = time.monotonic()
        for rung, kinds in diagnosed_copies(recording, options.size):
            print(
                f"{recording}, {rung.name}: {', '.join(kinds) or 'nothing'} ({time.monotonic() - began:.1f} s)",
                flush=True,
            )
            began = time.monotonic()
            if rung.flaw == SOUND:
                alarms.append(bool(kinds))
            else:
                named.append(NAMED_AS[rung.flaw] in kinds)
                others += any(kind != NAMED_AS[rung.flaw] for kind in kinds)
    print(f"The planted flaw was named in {sum(named)} of {len(named)} copies, and another in {others} of them.")
    print(f"A flaw was named in {sum(alarms)} of {len(alarms)} sound copies.")
