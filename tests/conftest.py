import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.endpoint import FakeEndpoint
from tests.support.tiny import tiny_student

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure(config):
    """Most tests compare values in float32 on a CPU, so only `-m cuda` sees a card."""
    if config.option.markexpr != "cuda":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
        return
    import torch

    if not torch.cuda.is_available():
        raise pytest.UsageError("PyTorch sees no CUDA card.")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("TEACHBACK_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def shared_data():
    def folder_of(name):
        if not (folder := Path(__file__).parents[2] / "shared" / "data" / name).is_dir():
            pytest.skip(f"the published data is not in ../shared/data/{name}")
        return folder

    return folder_of


@pytest.fixture(scope="session")
def supchain_data(shared_data):
    return shared_data("supchain-bench")


@pytest.fixture
def endpoint(monkeypatch):
    monkeypatch.setattr("students.policies.hosted.chat.FIRST_WAIT", 0.01)
    fake = FakeEndpoint()
    yield fake
    fake.close()


@pytest.fixture(scope="session")
def tiny_llama(tmp_path_factory):
    return tiny_student(tmp_path_factory.mktemp("llama"))


@pytest.fixture(scope="session")
def tiny_qwen3(tmp_path_factory):
    return tiny_student(tmp_path_factory.mktemp("qwen3"), "qwen3")
