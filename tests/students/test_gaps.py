"""The list of what the sandbox lacks, against the installed Monty."""

import re
from contextlib import suppress

import pytest

from students.environments.contract import load
from students.environments.sandbox import Sandbox
from students.inspection import CHECKS, inspect
from students.inspection.bench import Bench
from students.inspection.gaps import GAPS, advice, uses_hash
from students.types import EnvironmentFault, Limits
from tests.support.modules import LOCKERS, lockers


@pytest.mark.parametrize("gap", GAPS, ids=lambda gap: gap.advice)
def test_each_gap_is_real_and_is_named_in_the_repair(gap):
    in_sandbox = False
    with suppress(EnvironmentFault), Sandbox("import re") as sandbox:
        in_sandbox = sandbox.value(gap.example)
    assert (eval(gap.example, {"re": re}), in_sandbox) == (True, False)
    [crash, *_] = inspect(lockers("        looked =", f"        assert {gap.example}\n        looked ="))
    assert gap.advice in crash.message and not advice(LOCKERS, crash.message)


def test_an_error_gets_no_hint_about_another_line():
    source = lockers(
        "import re\n", "import re\nimport socket\n", "any([c[", "any(c[", "for c in calls])", "for c in calls)"
    )
    [finding] = inspect(source)
    assert "socket" in finding.message and "generator" not in finding.message


@pytest.mark.parametrize(
    ("code", "refused"),
    [
        ("N = hash('a') % 3", True),
        ("NAMES = sorted('ab', key=hash)", True),
        ("def short(hash):\n    return hash[:7]", False),
        ("def hash(text):\n    return len(text)\nN = hash('a')", False),
    ],
)
def test_the_built_in_hash_is_refused(code, refused):
    assert bool(list(uses_hash(Bench(load(f"{LOCKERS}\n{code}"), Limits())))) == refused
    assert uses_hash in CHECKS


def test_a_generator_that_would_act_past_where_python_stops_is_refused():
    acting = '    any(call("open_locker", {"locker": one}) for one in re.findall(r"L\\d+", task))\n    return call('
    found = {finding.check: finding.message for finding in inspect(lockers("    return call(", acting))}
    assert "so call() would run for every item" in found["stops_early"]
    assert inspect(lockers("any([c[", "any(c[", "for c in calls])", "for c in calls)")) == inspect(LOCKERS)
