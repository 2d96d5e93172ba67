"""HUD tasksets as benchmarks, played by the real library."""

import json
from importlib.util import find_spec

import psutil
import pytest

from blocks.support.errors import TeachbackError
from builder.curation.review import card
from builder.engine.benchmarks import catalog
from golden.adapters import hud
from golden.benchmark import assignments, verified
from golden.catalog.adding import Options
from golden.catalog.verification import play, reference_scores
from students.loop import Play
from students.policies.scripted import Scripted, recite
from students.types import Call, Limits, Turn
from tests.builder.test_cli import as_json, teachback

needs_hud = pytest.mark.skipif(not find_spec("hud"), reason="The hud extra is not installed")

COUNTER = '''
import asyncio, os, socket, time
import uvicorn
from fastmcp import FastMCP
from hud import Environment
from hud.capabilities import Capability

env, tools, total = Environment("counter"), FastMCP("tools"), [0]
print("The user's code may print.")


@tools.tool
def add(amount: int, note: str | None = None) -> dict:
    """Adds to the total."""
    if amount < 0:
        raise ValueError("Only upwards.")
    if note == "hang":
        time.sleep(60)
    total[0] += amount
    return {"total": total[0], "telemetry": os.environ["HUD_TELEMETRY_ENABLED"], "pid": os.getpid() if note else None}


@env.initialize
async def serve():
    listener = socket.create_server(("127.0.0.1", 0))
    server = uvicorn.Server(uvicorn.Config(tools.http_app(), log_level="critical"))
    env.serving = asyncio.create_task(server.serve([listener]))
    env.add_capability(Capability.mcp(url=f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"))


@env.template()
async def reach(target: int):
    assert target, "It is there already."
    yield f"Bring the total to {target}."
    yield float(total[0] == target or target == 9)


tasks = [reach(target) for target in (3, 4, 9, 0)]
for task in tasks:
    task.slug = f"reach-{task.args['target']}"
    task.validation = [{"name": "add", "arguments": {"amount": task.args["target"]}}]
'''

SPELLING = """
from hud import Environment

env = Environment("spelling")


@env.template()
async def backwards(word: str):
    answer = yield f"Spell {word} backwards."
    yield float(answer == word[::-1])
"""


def test_it_runs_only_when_the_user_says_so(tmp_path):
    (path := tmp_path / "tasks.py").write_text(SPELLING + f"open({str(tmp_path / 'ran')!r}, 'w')\n")
    code, result = as_json("golden", "add", "spelling", "--from", path)
    assert (code, "which must be trusted. Pass --hud." in result["error"]) == (1, True)
    assert "Pass --hud" in as_json("golden", "add", "spelling", "--from", tmp_path)[1]["error"]
    assert "or a folder. Pass --from PATH." in as_json("golden", "add", "spelling", "--hud")[1]["error"]
    assert not (tmp_path / "ran").exists()


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("blocks.support.extras.find_spec", lambda _: None)
    (tmp_path / "tasks.py").write_text(SPELLING)
    with pytest.raises(TeachbackError, match="needs the hud extra"):
        catalog().add("spelling", tmp_path / "tasks.py", Options(hud=True))


@needs_hud
@pytest.mark.slow
def test_tasks_with_tools_and_state(tmp_path):
    (path := tmp_path / "tasks.py").write_text(COUNTER)
    added = teachback("golden", "add", "counter", "--from", path, "--hud", "--json")
    assert (json.loads(added.stdout)["verified"], "your own trusted code" in added.stderr) == (2, True)
    assert "trusted" in catalog().describe("counter")
    benchmark = catalog().open("counter")
    reasons = {item.id: item.excluded for item in benchmark.items}
    assert reasons["reach-9"] == "Doing nothing earns 1." and "there already" in reasons["reach-0"]
    assert reference_scores(benchmark) == {"do nothing": 0, "oracle": 1}

    three, four = (Play(one, Limits()) for one in assignments(benchmark, verified(benchmark)))
    assert [(p.name, p.type, p.required) for p in three.episode.tools[0].parameters] == [
        ("amount", "integer", True),
        ("note", "string", False),
    ]
    for playing, amount in ((three, 3), (four, -1), (four, "1"), (four, 1)):
        playing.take(Turn(calls=[Call(name="add", arguments={"amount": amount})]))
    assert [call.failed for call in four.episode.calls] == [True, True, False]
    assert four.episode.calls[-1].output == {"total": 1, "telemetry": "false", "pid": None}
    three.take(Turn(text="Done."))
    assert three.episode.reward == 1

    four.take(Turn(calls=[Call(name="add", arguments={"amount": 0, "note": "who"})]))
    child = psutil.Process(four.episode.calls[-1].output["pid"])
    four._environment._episode._line._socket.settimeout(0.5)
    four.take(Turn(calls=[Call(name="add", arguments={"amount": 0, "note": "hang"})]))
    assert (four.episode.reward, "time limit" in four.episode.failure) == (None, True)
    child.wait(10)


@needs_hud
@pytest.mark.slow
def test_rows_with_and_without_an_oracle(tmp_path):
    def add(**columns):
        rows = [{"env": "spelling", "id": "backwards", "slug": w, "args": {"word": w}} for w in ("dog", "cat")]
        rows = [row | {"columns": dict.fromkeys(columns, row["slug"][::-1])} for row in rows]
        (folder / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return as_json("golden", "add", "spelling", "--from", folder / "rows.jsonl", "--hud")[1]

    (folder := tmp_path / "taskset").mkdir()
    (folder / "env.py").write_text(SPELLING)
    assert (add(answer=True)["warnings"], reference_scores(catalog().open("spelling"))["oracle"]) == ([], 1)
    result, standing = add(), catalog().standing("spelling")
    assert (result["verified"], result["warnings"]) == (2, [hud.NO_ORACLE])
    assert "oracle" not in [step for step, _, _ in standing.funnel()]
    assert not any("oracle" in check for check, _ in card(standing, "dog").checks)
    benchmark, god = standing.benchmark, Scripted(lambda _: recite([], "god"))
    assert [play(benchmark, item, god)[1] for item in benchmark.items] == [1, 0]

    (folder / "env.py").write_text(SPELLING.replace("Spell", "Write"))
    assert catalog().open("spelling").version != benchmark.version
    (folder / "tasks.py").write_text("1 / 0")
    assert (
        "ZeroDivisionError" in as_json("golden", "add", "spelling", "--from", folder / "tasks.py", "--hud")[1]["error"]
    )
    assert catalog().origin("spelling").file.endswith("rows.jsonl")
