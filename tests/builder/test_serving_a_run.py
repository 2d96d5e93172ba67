import pytest

from blocks.support.errors import TeachbackError
from builder.engine.stages import StageKind, of_kind
from builder.serving import serving, write_merged
from builder.store import episodes, runs
from builder.study.creation import create_run
from tests.support.contests import execute_inline, tiny_contest


def played(run_id, student):
    [stage] = [stage for stage in of_kind(runs.stages(run_id), StageKind.GOLDEN) if stage.lane == student]
    return {e.key: (e.calls, e.answer, e.ending, e.reward) for e in episodes.of_stage(stage)}


@pytest.mark.slow
def test_a_served_student_scores_as_a_hosted_model_what_it_scored_in_its_run(tiny_llama, tmp_path):
    settings = {"method": "warm_start", "decoding": {}, "limits": {"max_calls": 3}}
    first = execute_inline(create_run(tiny_contest(tmp_path, tiny_llama, **settings)).id)
    with serving(first, "filed") as server:
        hosted = [{"name": "served", "base_url": server.url, "model": "filed"}]
        second = execute_inline(create_run(tiny_contest(tmp_path, tiny_llama, hosted=hosted, **settings)).id)
    assert played(second, "served") == played(first, "filed") != played(first, "baseline")

    write_merged(first, "filed", folder := tmp_path / "merged")
    assert {"config.json", "model.safetensors", "tokenizer.json"} <= {path.name for path in folder.iterdir()}
    with pytest.raises(TeachbackError, match="not an empty folder"):
        write_merged(first, "filed", folder)
    with pytest.raises(TeachbackError, match="Did you mean 'filed'"):
        write_merged(first, "filled", tmp_path / "other")
