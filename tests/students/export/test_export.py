"""What every export shares: its files, and the runtime in them. `test_frameworks.py` plays them for real."""

import ast
import io
import json
import subprocess
import sys
import tomllib
import zipfile

import pytest

from blocks.support.errors import TeachbackError
from students import export as exporting
from students.environments.contract import load
from students.export import FRAMEWORKS, export
from students.export.session import ENDED, Exported, seeds
from students.types import EnvironmentFault, Limits
from tests.support.duels import COUNTDOWN
from tests.support.exports import COUNTING, LIMITS, SEED, episodes
from tests.support.modules import LOCKERS, graded_by, lockers

IMPORTED = {
    "hud": {"hud", "fastmcp", "uvicorn"},
    "trl": {"datasets"},
    "inspect": {"inspect_ai"},
    "verifiers": {"verifiers", "mcp"},
    "openenv": {"openenv"},
}

# The package's own __init__ would import the framework, so an empty one stands in for it.
WITHOUT_TEACHBACK = """
import json, sys
from importlib.util import find_spec, module_from_spec
sys.modules |= dict.fromkeys(["blocks", "students", "golden", "builder"])
sys.modules["lockers_hud"] = module_from_spec(find_spec("lockers_hud"))
from lockers_hud._runtime.students.export.session import Exported
seed, scripts = json.load(sys.stdin)
print(json.dumps([Exported.here().replay(seed, calls).finish(answer) for calls, answer in scripts]))
"""


@pytest.fixture
def uninspected(monkeypatch):
    monkeypatch.setattr(exporting, "inspect", lambda *_, **__: [])


def opened(source, limits=LIMITS):
    return Exported("test", load(source), limits).open(SEED)


def test_an_export_grades_as_here_with_no_teachback(tmp_path, uninspected):
    export(COUNTING, "hud", "lockers", LIMITS).write(tmp_path)
    played = episodes()
    scripts = [([(call.name, call.arguments) for call in calls], answer) for calls, answer, _ in played]
    request = json.dumps([SEED, scripts])
    ran = subprocess.run(
        [sys.executable, "-c", WITHOUT_TEACHBACK], input=request.encode(), cwd=tmp_path, stdout=subprocess.PIPE
    )
    assert json.loads(ran.stdout) == [episode.reward for _, _, episode in played] == [1, 0.2, 0.4, 0.6]


@pytest.mark.parametrize("target", FRAMEWORKS)
def test_a_package_imports_only_what_it_requires(target, uninspected):
    package = export(LOCKERS, target, "2 Lockers, #1")
    assert package.name == f"env_2_lockers_1_{target}"
    project = tomllib.loads(package.files["pyproject.toml"].decode())["project"]
    assert project["dependencies"] == [FRAMEWORKS[target].requirement, *exporting.RUNTIME_REQUIREMENTS]
    code = {path: text for path, text in package.files.items() if path.endswith(".py")}
    nodes = [node for text in code.values() for node in ast.walk(ast.parse(text))]
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    outside = {name.partition(".")[0] for name in imported} - sys.stdlib_module_names - {package.name}
    assert outside == IMPORTED[target] | {"pydantic", "pydantic_monty"}
    assert [path for path, text in package.files.items() if b"self.lockers" in text] == [
        f"{package.name}/environment.txt"
    ]
    readme = package.files["README.md"].decode()
    assert "    open_locker(locker): Shows what a locker holds.\n" in readme
    for example in readme.split("```python\n")[1:]:
        ast.parse(example.partition("```")[0])
    assert zipfile.ZipFile(io.BytesIO(package.zipped())).read(f"{package.name}/README.md").decode() == readme


def test_an_episode_that_has_ended_stays_as_it_was_graded():
    session = opened(COUNTDOWN)
    assert json.loads(session.call("act", "{not json")) == {"error": "The arguments are not valid JSON."}
    assert not session.over
    assert json.loads(session.call("act", json.dumps({"action": session.task.split()[1]}))) == "0 left."
    assert session.over
    assert json.loads(session.call("act", {"action": "1"})) == ENDED
    assert session.finish("anything") == 1


def test_a_fault_is_never_a_reward_of_nothing():
    session = opened(lockers('return {"holds": self.lockers[locker]}', 'return "x" * 10**9'))
    with pytest.raises(EnvironmentFault, match="memory limit"):
        session.call("open_locker", {"locker": "L1"})
    with pytest.raises(EnvironmentFault, match="memory limit"):
        session.finish("")
    with pytest.raises(EnvironmentFault, match="from 0 to 1"):
        opened(graded_by("2"), Limits()).finish("")


def test_the_splits_share_no_seed():
    assert len({*seeds(500), *seeds(500, "test")}) == 1000


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        (LOCKERS, "hub", "Did you mean 'hud'"),
        ("x = (", "hud", "SyntaxError on line 1"),
        (lockers("random.Random(seed)", "1 / 0"), "hud", "ZeroDivisionError"),
        (LOCKERS.replace("open_locker", "state"), "openenv", "cannot have a tool named state"),
        (LOCKERS.replace("open_locker", "get_reward"), "trl", "cannot have a tool named get_reward"),
    ],
    ids=range(5),
)
def test_refusals(source, target, message):
    with pytest.raises(TeachbackError, match=message):
        export(source, target, "lockers")


def test_nothing_is_overwritten(tmp_path, uninspected):
    (tmp_path / "README.md").write_text("Mine.")
    with pytest.raises(TeachbackError, match="not an empty folder"):
        export(COUNTDOWN, "inspect", "countdown").write(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["Mine."]
