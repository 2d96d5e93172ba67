"""BFCL from its makers' wheel, and our matching beside their own checker."""

import importlib
import random
import sys
import zipfile
from collections import Counter
from types import SimpleNamespace

import pytest

from blocks.support.errors import SetOption, TeachbackError
from golden.benchmark import verified
from golden.builtin import bfcl
from golden.builtin.bfcl.matching import are_expected, example
from golden.catalog.registry import Catalog
from golden.catalog.verification import play
from students.policies.scripted import Scripted, do_nothing, recite
from students.types import Call

AREA = {"name": "shape.area", "parameters": {"properties": {"side": {"type": "float"}, "unit": {"type": "string"}}}}


@pytest.mark.parametrize(
    ("arguments", "right"),
    [
        ({"side": 2}, True),
        ({"side": 2.0, "unit": "Square-Feet"}, True),
        ({"side": "2"}, False),
        ({"unit": "square feet"}, False),
        ({"side": 2, "colour": "red"}, False),
    ],
)
def test_matching(arguments, right):
    keys = [{"shape.area": {"side": [2.0], "unit": ["square feet", ""]}}]
    assert are_expected([("shape.area", arguments)], keys, [AREA]) == right
    assert not are_expected([("shape.area", arguments)] * 2, keys, [AREA])


def test_another_file_is_refused(tmp_path):
    (path := tmp_path / bfcl.WHEEL).write_text("Something else.")
    with pytest.raises(TeachbackError, match="SHA-256 differs"):
        Catalog(tmp_path / "golden").add("bfcl", path)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return bfcl._download(tmp_path_factory.mktemp("wheel"))


def test_a_failed_download_says_how_to_do_without(tmp_path, monkeypatch):
    monkeypatch.setattr(bfcl.subprocess, "run", lambda *_, **__: SimpleNamespace(returncode=1, stderr="No route.\n"))
    with pytest.raises(TeachbackError, match="No route") as failed:
        Catalog(tmp_path).add("bfcl")
    assert failed.value.remedy == SetOption("from")
    assert not Catalog(tmp_path).installed("bfcl")


@pytest.mark.slow
def test_it_verifies_and_only_silence_is_right_where_no_tool_fits(tmp_path):
    benchmark = Catalog(tmp_path).add("bfcl")
    kept = {item.id: item for item in verified(benchmark)}
    assert len(kept) > 0.97 * len(benchmark.items) > 3000
    calling = Scripted(lambda episode: recite([Call(name=episode.tools[0].name)]))
    scores = [
        play(benchmark, kept[id], p)[1] for id in ("irrelevance_0", "simple_python_1") for p in (do_nothing(), calling)
    ]
    assert scores == [1, 0, 0, 0]


def damaged(rng, calls):
    calls = [(name, dict(arguments)) for name, arguments in calls]
    name, arguments = rng.choice(calls)
    field = rng.choice([*arguments] or ["absent"])
    value = arguments.get(field)
    others = [str(value), str(value).upper().replace(" ", "_"), [value], None, True, 1, 1.5, [], {}]
    others += [value[::-1], value[:-1], [*value, 1]] if isinstance(value, list) else []
    others += [dict(list(value.items())[1:]), value | {"extra": 1}] if isinstance(value, dict) else []
    others += [float(value), int(value), value + 1] if isinstance(value, int | float) else []
    changes = [
        lambda: calls.pop(),
        lambda: calls.append((name, arguments)),
        calls.reverse,
        lambda: arguments.pop(field, 0),
    ]
    changes += [lambda: arguments.update(extra=1)] + [lambda: arguments.update({field: rng.choice(others)})] * 6
    rng.choice(changes)()
    return calls


@pytest.mark.slow
def test_we_agree_with_upstream_on_right_and_damaged_calls(tmp_path, wheel, monkeypatch):
    zipfile.ZipFile(wheel).extractall(tmp_path / "upstream")
    monkeypatch.syspath_prepend(tmp_path / "upstream")
    models = SimpleNamespace(MODEL_CONFIG_MAPPING={"any": SimpleNamespace(underscore_to_dot=False)})
    monkeypatch.setitem(sys.modules, "bfcl_eval.constants.model_config", models)  # it imports every vendor's client
    upstream = importlib.import_module("bfcl_eval.eval_checker.ast_eval.ast_checker")
    bfcl.install(tmp_path / "bfcl", wheel.parent)
    rng, verdicts = random.Random(0), Counter()
    for problem in (problem for problem in bfcl.load(tmp_path / "bfcl").problems.values() if problem.keys):
        functions = {function["name"]: function for function in problem.functions}
        right = [(name, example(accepted, functions[name])) for key in problem.keys for name, accepted in key.items()]
        for calls in (right, *(damaged(rng, right) for _ in range(8))):
            given = (problem.functions, [dict([call]) for call in calls], problem.keys, upstream.Language.PYTHON)
            try:
                theirs = upstream.ast_checker(*given, problem.category, "any")["valid"]
            except (AttributeError, TypeError):  # its own runner counts that as wrong
                theirs = False
            verdicts[theirs, are_expected(calls, problem.keys, problem.functions)] += 1
    assert verdicts.keys() == {(True, True), (False, False)} and min(verdicts.values()) > 4000, verdicts
