"""Inspects every Reasoning Gym generator, single-player TextArena game and AgentDojo suite, for docs/survey.md.

    python -m tests.benchmarks.survey [FRAMEWORK or FRAMEWORK:NAME ...] [--python PATH] [--out FILE.jsonl]

Each finding's episode is played again by a direct call to its framework, and the two rewards are printed side by side.
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

from students.environments.outside import Outside
from students.environments.outside.inspecting import inspect_outside
from students.environments.outside.process import WorkerFailure, shared_worker
from students.environments.outside.worker.base import SEEDS
from students.inspection.findings import Finding, errors
from students.types import Limits
from tests.support.frameworks import framework_python
from tests.support.outside import directly

LIMITS = Limits(max_calls=500, max_tokens=100_000)  # so that nothing is refused for its length


def environments(named, python):
    if ":" in named:
        return [Outside.parse(named, python)]
    with shared_worker(named, python).line() as line:
        listed = line.ask("names")
    print(f"{listed['release']}: {len(listed['names'])} environments")
    return [Outside.parse(f"{named}:{name}", python) for name in listed["names"]]


def findings_of(outside):
    try:
        print(outside, file=sys.stderr)
        return errors(inspect_outside(outside, LIMITS))
    except WorkerFailure as failure:
        return [Finding(check="not_inspected", severity="error", message=str(failure))]


def survey(named, python):
    found = {outside: findings_of(outside) for outside in environments(named, python)}
    shown = [(outside, one) for outside, findings in found.items() for one in findings if one.evidence]
    keys = [one.task or int(one.evidence.key) % SEEDS for _, one in shown]
    own = iter(
        zip(
            keys,
            directly(python, [(o, key, one.evidence) for (o, one), key in zip(shown, keys, strict=True)]),
            strict=True,
        )
    )
    for outside, findings in found.items():
        for one in findings:
            key, reward = next(own) if one.evidence else (None, None)
            here = one.evidence and one.evidence.reward
            print(f"{outside} [{one.check}] on {key}: {here} here, {reward} by a direct call. {one.message[:300]}")
            yield {"environment": str(outside), "key": key, "direct": reward} | one.model_dump(mode="json")
    print(dict(Counter("refused" if findings else "accepted" for findings in found.values())), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["reasoning-gym", "textarena", "agentdojo"])
    parser.add_argument("--out", type=Path, help="Also write each finding here, with its episode.")
    parser.add_argument("--python", type=Path, help="An interpreter that has them. Without it, one is built.")
    arguments = parser.parse_args()
    python = arguments.python or framework_python("games")
    rows = [row for named in arguments.names for row in survey(named, python)]
    if arguments.out:
        arguments.out.write_text("".join(json.dumps(row) + "\n" for row in rows))


if __name__ == "__main__":
    main()
