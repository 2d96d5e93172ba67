"""SkyRL's real Tinker server on loopback, from the environment that `make test-tinker` builds."""

import os
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import psutil
import pytest

from tests.support.frameworks import CACHE, environment
from tests.support.processes import kill, wait_for

VENV = Path(os.environ.get("TEACHBACK_SKYRL_VENV", CACHE / "skyrl"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def skyrl_server(student, folder, port):
    """Yields its address. A later one with the same `folder` has its checkpoints, but none of its loaded adapters."""
    if not (VENV / "bin" / "uv").exists():
        pytest.skip("needs SkyRL's environment, which make test-tinker builds")
    command = [VENV / "bin" / "uv", "run", "--offline", "--no-project", "--active", "-m", "skyrl.tinker.api"]
    command += ["--base-model", student, "--backend", "jax", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--checkpoints-base", folder / "checkpoints", "--database-url", f"sqlite:///{folder}/tinker.db"]
    # Fixed batches, since JAX compiles anew for each shape.
    command += ["--backend-config", '{"train_micro_batch_size": 1, "sample_max_num_sequences": 4, "max_lora_rank": 8}']
    variables = environment(
        VIRTUAL_ENV=str(VENV),
        PATH=f"{VENV / 'bin'}{os.pathsep}{os.defpath}",
        HF_HUB_OFFLINE="1",
        JAX_PLATFORMS="cpu",
        JAX_COMPILATION_CACHE_DIR=str(VENV / "compiled"),
    )
    url, log = f"http://127.0.0.1:{port}", folder / "skyrl.log"
    with log.open("a") as output:
        server = subprocess.Popen(command, cwd=folder, env=variables, stdout=output, stderr=output)

    def answers():
        assert server.poll() is None, log.read_text()
        with suppress(httpx2.TransportError):
            return httpx2.get(f"{url}/api/v1/healthz", trust_env=False).is_success

    try:
        wait_for(answers)
        yield url
    finally:
        with suppress(psutil.NoSuchProcess):
            kill(own := psutil.Process(server.pid), *own.children(recursive=True))
        server.wait()
