"""The whole endpoint path against llama.cpp's real server, with native tool calls."""

import shutil

import pytest

from builder.engine.preflight import check_endpoint
from builder.reports.report import report
from builder.store import episodes, runs
from builder.study.creation import create_run
from students.environments.contract import load
from students.policies.hosted.chat import Chat, ContextFull
from students.policies.hosted.model_list import model_names
from students.policies.hosted.settings import Endpoint
from students.types import Episode
from tests.support.contests import execute_inline, tiny_contest
from tests.support.llama_cpp import llama_server, write_granite
from tests.support.modules import lockers

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama-server")]


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    pytest.importorskip("gguf", reason="needs the bench extra")
    with llama_server(write_granite(tmp_path_factory.mktemp("gguf") / "granite.gguf"), context=4096) as url:
        yield {"base_url": url, "model": "granite", "concurrency": 1, "retries": 0}


def test_it_lists_its_model_and_passes_the_preflight(served):
    assert model_names(Endpoint(**served)) == ["granite"]
    assert check_endpoint(Endpoint(**served), tools=True).message == "It answers and calls tools."


def test_a_streamed_call_with_a_rich_schema_goes_back_and_is_answered(served):
    hints = "locker: str, side: \"Literal['left', 'right']\" = 'left', rows: list[int] = [], tags: list = [])"
    tools, seen = [load(lockers("locker: str)", hints)).tools[0].function_schema()], []
    chat = Chat(Endpoint(**served, temperature=0, max_reply_tokens=100))
    messages = [{"role": "user", "content": "Open locker L7 and tell me what it holds."}]
    first = chat.complete(messages, tools, on_progress=lambda thought, written: seen.append(written))
    assert [(call.name, call.arguments["locker"]) for call in first.calls] == [("open_locker", "L7")]
    assert len(set(seen)) > 2 and first.prompt_tokens > 100 and first.reply_tokens > 5
    output = {"role": "tool", "tool_call_id": first.message["tool_calls"][0]["id"], "content": '{"holds": "drum"}'}
    assert "drum" in chat.complete([*messages, first.message, output], tools).text


def test_a_prompt_past_its_context_is_understood(served):
    with pytest.raises(ContextFull) as full:
        Chat(Endpoint(**served)).complete([{"role": "user", "content": "word " * 5000}])
    assert full.value.context == 4096


def test_a_contest_has_it_as_an_author_and_as_a_reference_row(served, tmp_path, tiny_llama):
    filed = tiny_contest(tmp_path, tiny_llama).authors[0].model_dump()
    author = {"kind": "endpoint", "name": "writer", "max_reply_tokens": 4, "reply_ceiling": 16, "temperature": 0}
    hosted = [served | {"name": "player", "max_reply_tokens": 200}]
    contest = tiny_contest(
        tmp_path, tiny_llama, authors=[filed, served | author], hosted=hosted, limits={"max_calls": 6}
    )
    results = report(run_id := execute_inline(create_run(contest).id))
    assert "our ceiling of 16 tokens" in runs.stage(run_id, "writer", "authoring").error
    assert [attempt.reply for attempt in runs.attempts(run_id, "writer")] == [None]
    [row] = [row for row in results.references if row.kind == "hosted"]
    assert (results.status, row.questions, row.failed) == ("done", 4, 0)
    stage = runs.stage(run_id, "player", "golden supply-chain")
    played = [Episode.model_validate(stored.body) for stored in episodes.of_stage(stage)]
    assert any(len(episode.turns) > 1 and not episode.calls[0].failed for episode in played if episode.calls)
