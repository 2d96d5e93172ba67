"""How often inspection refuses sound environments, and copies of them with a flaw in the reward.

    python tests/benchmarks/inspector.py [FOLDER]

Each JSON file of the folder has a sound module's `source`, and its `flaws`. A flaw has a `kind` and a `note`, and
is planted by replacing its `old` text with its `new`.
"""

import json
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import median

from blocks.requirements import SpecRequirements
from students.inspection import inspect
from students.inspection.findings import errors

FIXTURES = Path(__file__).parents[1] / "fixtures" / "inspector"


def cases(folder):
    """Yield each module's name, the kind of its flaw or "sound", a note and its source."""
    for path in sorted(folder.glob("*.json")):
        case = json.loads(path.read_text(encoding="utf-8"))
        yield path.stem, "sound", "", case["source"]
        for flaw in case["flaws"]:
            assert case["source"].count(flaw["old"]) == 1, (path, flaw["kind"])
            yield path.stem, flaw["kind"], flaw["note"], case["source"].replace(flaw["old"], flaw["new"])


def measure(modules):
    total, refused, seconds = Counter(), Counter(), []
    for name, kind, note, source in modules:
        began = time.perf_counter()
        found = errors(inspect(source, demands=SpecRequirements()))  # as `teachback inspect` does with no project
        seconds.append(time.perf_counter() - began)
        total[kind] += 1
        refused[kind] += bool(found)
        if bool(found) == (kind == "sound"):
            print(f"{name}, {kind}: {f'refused. {found[0].message}' if found else f'accepted. {note}'}", flush=True)
    for kind in sorted(total):
        print(f"{kind:16} {refused[kind]:3} of {total[kind]:3} refused")
    print(f"{'all flaws':16} {refused.total() - refused['sound']:3} of {total.total() - total['sound']:3} refused")
    print(f"Seconds for a module: median {median(seconds):.1f}, longest {max(seconds):.1f}")


if __name__ == "__main__":
    measure(cases(Path(sys.argv[1]) if sys.argv[1:] else FIXTURES))
