"""Run where Inspect is installed: adds tasks as benchmarks, and replays `inspect eval`'s logs through them.

Its argument is JSON: by name, the options of `golden add`. It prints, by name, the refusal or what was found.
"""

import json
import sys
from pathlib import Path

from blocks.support.errors import TeachbackError
from golden.benchmark import verified
from golden.catalog.adding import Options
from golden.catalog.registry import Catalog
from golden.catalog.verification import play
from students.policies.scripted import Scripted, recite
from students.types import Call


def replayed(benchmark, sample):
    """Our episode when the student says what the model of this logged sample said."""
    calls = [Call(name=e["function"], arguments=e["arguments"]) for e in sample["events"] if e["event"] == "tool"]
    item = next(item for item in benchmark.items if item.id == str(sample["id"]))
    episode, _ = play(benchmark, item, Scripted(lambda _: recite(calls, sample["output"]["completion"])))
    return episode.model_dump() | {"outputs": [call.output for call in episode.calls]}


def found(name, options):
    try:
        benchmark = Catalog(Path("golden")).add(name, None, Options(**options))
    except TeachbackError as error:
        return {"refused": str(error)}
    logged = [sample for log in Path("logs", name).glob("*.json") for sample in json.loads(log.read_text())["samples"]]
    return {
        "verified": len(verified(benchmark)),
        "excluded": {item.id: item.excluded for item in benchmark.items if item.excluded},
        "references": list(benchmark.references()),
        "pairs": [(sample, replayed(benchmark, sample)) for sample in logged],
    }


if __name__ == "__main__":
    print(json.dumps({name: found(name, options) for name, options in json.loads(sys.argv[1]).items()}))
