"""Each export, installed with pip and played by its real framework, against a model on loopback."""

import json
import re
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

from students.export import FRAMEWORKS, export
from students.types import INSTRUCTION
from tests.support.endpoint import Response, says
from tests.support.exports import COUNTING, LIMITS, episodes
from tests.support.frameworks import environment, framework_python

pytestmark = pytest.mark.slow

OFFLINE = {
    "HUD_TELEMETRY_ENABLED": "false",
    "HUD_CLI_ANALYTICS_ENABLED": "false",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "GRADIO_ANALYTICS_ENABLED": "False",
}


def text(message):
    content = message["content"]
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


def completion(request, words, *calls):
    """With the fields that stricter clients need, and as a stream if that was asked for."""
    body = says(words, *calls, finish="tool_calls" if calls else "stop").body
    body |= {"id": "reply", "created": 0, "model": request["model"], "object": "chat.completion"}
    [choice] = body["choices"]
    for call in choice["message"]["tool_calls"] or ():
        call |= {"id": f"call{len(request['messages'])}", "index": 0}
    if not request.get("stream"):
        return Response(body)
    choice["delta"] = choice.pop("message")
    chunk = json.dumps(body | {"object": "chat.completion.chunk"})
    return Response(f"data: {chunk}\n\ndata: [DONE]\n\n".encode(), headers={"Content-Type": "text/event-stream"})


def reciting(played, seen):
    """Each new conversation gets the next script, and says which beside its calls. `seen` gets the tools' outputs."""
    numbers = count()

    def respond(request):
        turns = [text(message) for message in request["messages"] if message["role"] == "assistant"]
        number = int(re.search(r"Script (\d)", turns[0])[1]) if turns else next(numbers) % len(played)
        calls, answer, _ = played[number]
        seen[number] = [text(message) for message in request["messages"] if message["role"] == "tool"]
        if len(turns) == len(calls):
            return completion(request, answer)
        return completion(
            request, f"Script {number}", (calls[len(turns)].name, json.dumps(calls[len(turns)].arguments))
        )

    return respond


@pytest.fixture
def run(target, tmp_path, endpoint, request):
    """Installs the export, and runs Python with it. The frameworks' own files go in `tmp_path` too."""
    export(COUNTING, target, "lockers", LIMITS).write(tmp_path / "export")
    install = ["install", "--quiet", "--no-deps", "--no-build-isolation", "--target", tmp_path / "site-packages"]
    subprocess.run([sys.executable, "-m", "pip", *install, tmp_path / "export"], check=True)
    python = framework_python(target)
    variables = environment(
        PYTHONPATH=str(tmp_path / "site-packages"),
        HOME=str(tmp_path),
        MODEL=request.getfixturevalue("tiny_qwen3") if target == "trl" else "stand-in",
        **{f"{provider}_BASE_URL": endpoint.url for provider in ("OPENAI", "LOCAL")},
        **{f"{provider}_API_KEY": "none" for provider in ("OPENAI", "LOCAL")},
        **OFFLINE,
    )

    def run(*arguments):
        return subprocess.run(
            [python, *arguments], cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=900
        )

    assert "No module named 'students'" in run("-c", "import students").stderr
    return run


def last_line(ran):
    assert ran.returncode == 0, ran.stdout[-3000:] + ran.stderr[-6000:]
    return json.loads(ran.stdout.splitlines()[-1])


@pytest.mark.parametrize("target", FRAMEWORKS)
def test_rewards_and_outputs_are_the_same_as_here(target, run, endpoint):
    """All four episodes have one seed, so state that carried over would change an output or a reward.

    HUD keeps unknown tools from an environment, and TRL reads "2" as a number, as their READMEs say.
    """
    played, seen = episodes(unknown_tool=target != "hud", text_for_number="two" if target == "trl" else "2"), {}
    endpoint.respond = reciting(played, seen)
    rewards = last_line(run(Path(__file__).parent / "drivers" / f"{target}_driver.py"))
    assert sorted(rewards) == sorted(episode.reward for _, _, episode in played)
    for number, (_, _, episode) in enumerate(played):
        calls = episode.calls[: LIMITS.max_calls - 1]  # a framework may stop before it shows the last one
        assert len(seen[number]) >= len(calls)
        for call, shown in zip(calls, seen[number], strict=False):
            if call.name == "open_locker" or target in ("inspect", "openenv"):  # the others word that error themselves
                assert json.loads(shown) == call.output

    first = endpoint.requests[0]
    assert text(first["messages"][0]).startswith(INSTRUCTION)
    assert text(first["messages"][1]) == played[0][2].task
    [function] = (tool["function"] for tool in first["tools"])
    assert (function["name"], function["description"]) == ("open_locker", "Shows what a locker holds.")
    types = {name: schema["type"] for name, schema in function["parameters"]["properties"].items()}
    assert (types, function["parameters"]["required"]) == ({"locker": "string", "knocks": "integer"}, ["locker"])


@pytest.mark.parametrize("target", ["hud"])
def test_the_readme_runs(run, endpoint, tmp_path):
    endpoint.respond = lambda request: completion(request, "apple boot")
    example = re.search(r"```python\n(.*?)```", (tmp_path / "export" / "README.md").read_text(), re.DOTALL)[1]
    assert last_line(run("-c", example)) == [0, 0]
    assert len({text(request["messages"][1]) for request in endpoint.requests}) == 2
