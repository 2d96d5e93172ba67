from types import SimpleNamespace

import httpx2
import pytest
from typer.testing import CliRunner

from blocks.support.errors import TeachbackError
from builder.cli.app import app
from builder.engine.stages import of_kind
from builder.serving import serving, write_merged
from builder.store import episodes, runs
from builder.store.keys import StageKind
from builder.study.creation import create_run
from students.environments.authored import assignments
from students.environments.contract import load
from students.loop import play_all
from students.policies.hosted.chat import Chat
from students.policies.hosted.policy import HostedPolicy
from students.policies.hosted.settings import Endpoint
from students.types import Episode, Limits
from tests.support.contests import execute_inline, tiny_contest
from tests.support.modules import LOCKERS
from tests.support.tinker_service import free_port


def played(run_id, student, kind=StageKind.GOLDEN):
    [stage] = [stage for stage in of_kind(runs.stages(run_id), kind) if stage.lane == student]
    return outcomes(Episode.model_validate(row.body) for row in episodes.of_stage(stage))


def outcomes(own):
    return {episode.key: (episode.calls, episode.answer, episode.ending, episode.reward) for episode in own}


@pytest.mark.slow
def test_a_served_student_scores_as_a_hosted_model_what_it_scored_in_its_run(tiny_llama, tmp_path, monkeypatch):
    settings = {"method": "warm_start", "decoding": {}, "limits": {"max_calls": 3}}
    first = execute_inline(create_run(tiny_contest(tmp_path, tiny_llama, **settings)).id)
    with serving(first, "filed") as server:
        held_out, limits = played(first, "filed", StageKind.HELD_OUT), Limits(max_calls=3)
        policy = HostedPolicy(Chat(Endpoint(base_url=server.url, model="filed")), limits)
        assert outcomes(play_all(assignments(load(LOCKERS), map(int, held_out)), policy, limits)) == held_out
        hosted = [{"name": "served", "base_url": server.url, "model": "filed"}]
        second = execute_inline(create_run(tiny_contest(tmp_path, tiny_llama, hosted=hosted, **settings)).id)
    assert played(second, "served") == played(first, "filed") != played(first, "baseline")

    def ask_and_stop(seconds):
        listed.extend(httpx2.get(f"http://127.0.0.1:{port}/v1/models", trust_env=False).json()["data"])
        raise KeyboardInterrupt

    listed, port, folder = [], free_port(), tmp_path / "merged"
    monkeypatch.setattr("builder.cli.students.time", SimpleNamespace(sleep=ask_and_stop))
    assert CliRunner().invoke(app, ["serve-student", first, "baseline", "--port", str(port)]).exit_code == 0
    assert [model["id"] for model in listed] == ["baseline"]

    CliRunner().invoke(app, ["runs", "export", first, "--student", "filed", "--format", "merged", "--out", str(folder)])
    assert {"config.json", "model.safetensors", "tokenizer.json"} <= {path.name for path in folder.iterdir()}
    with pytest.raises(TeachbackError, match="not an empty folder"):
        write_merged(first, "filed", folder)
    with pytest.raises(TeachbackError, match="Did you mean 'filed'"):
        write_merged(first, "filled", tmp_path / "other")
