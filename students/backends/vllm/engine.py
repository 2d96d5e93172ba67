"""vLLM, in a process and an environment of its own: its pins on FastAPI and transformers rule out Teachback's."""

import os
import subprocess
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from multiprocessing import Pipe
from pathlib import Path
from typing import IO, Any

import numpy as np
import torch

from blocks.support.errors import TeachbackError
from students.policies.local.footprint import cache_bytes
from students.policies.local.weights import uses_bf16

SERIES = "0.35"  # `process.py` is written against it
VARIABLE = "TEACHBACK_VLLM_PYTHON"
TEMPERATURES = (0.01, 2.0)  # vLLM raises lower ones and refuses higher ones

_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)  # that vLLM makes room for
_ENVIRONMENT = {
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "VLLM_HOST_IP": "127.0.0.1",  # or it opens a socket towards a public address to learn its own
    "GLOO_SOCKET_IFNAME": "lo",
    "NCCL_SOCKET_IFNAME": "lo",
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",  # one process, so that ending it frees the card
}
_INSTALL = (
    f"It needs an environment of its own. Run: python -m venv vllm-env && vllm-env/bin/pip install 'vllm=={SERIES}.*' "
    f"&& export {VARIABLE}=$PWD/vllm-env/bin/python"
)

Written = list[tuple[int, float]]  # tokens, each with its log-probability as sampled


@dataclass(frozen=True)
class Request:
    """Continue `ids` under one mask, up to and including a token of `stop`."""

    ids: list[int]
    most: int = 1
    allowed: torch.Tensor | None = None
    stop: Sequence[int] = ()
    temperature: float = 0.0
    seed: int = 0


def vllm_python() -> Path:
    """The Python that has vLLM, once its version has been checked."""
    if not (named := os.environ.get(VARIABLE)):
        raise TeachbackError(f'decoding.engine is "vllm", but {VARIABLE} is not set. {_INSTALL}')
    python = Path(named).expanduser().absolute()
    ask = [str(python), "-I", "-c", "from importlib.metadata import version; print(version('vllm'))"]
    try:
        version = subprocess.run(ask, capture_output=True, text=True, stdin=subprocess.DEVNULL).stdout.strip()
    except OSError as error:
        raise TeachbackError(f"Cannot run {python}, which {VARIABLE} names: {error.strerror}.") from error
    if not version.startswith(f"{SERIES}."):
        raise TeachbackError(f"{python} has {f'vLLM {version}' if version else 'no vLLM'}, not {SERIES}. {_INSTALL}")
    return python


class Engine:
    """Has room for `batch` sequences of `tokens` tokens, and an adapter of `rank`. Dropping it ends its process."""

    def __init__(self, student: str, config: Any, batch: int, tokens: int, rank: int | None) -> None:
        python, dtype = vllm_python(), torch.bfloat16 if uses_bf16() else torch.float32
        arguments = {
            "model": student,
            "dtype": str(dtype).removeprefix("torch."),
            "max_model_len": tokens,
            "max_num_seqs": batch,
            "kv_cache_memory_bytes": cache_bytes(config, (batch + 1) * tokens, dtype.itemsize),
        }
        if rank:
            arguments |= {"enable_lora": True, "max_lora_rank": next(room for room in _RANKS if room >= rank)}
        torch.cuda.empty_cache()
        self._pipe, theirs = Pipe()
        self._log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115 - `close` closes it
        path = f"{python.parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}"  # it compiles kernels with ninja
        with theirs:
            self._process = subprocess.Popen(
                [python, "-I", Path(__file__).with_name("process.py"), str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
                env=os.environ | _ENVIRONMENT | {"PATH": path},
            )
        self.close = weakref.finalize(self, _end, self._process, self._log)
        self._pipe.send(arguments)
        self._names = map(str, count())
        self._unsent: list[tuple[str, list[int], bytes | None, dict[str, Any]]] = []

    def submit(self, request: Request) -> str:
        """Returns the name under which `collect` will give its tokens."""
        name, allowed = next(self._names), request.allowed
        sampling = {
            "max_tokens": request.most,
            "stop_token_ids": list(request.stop),
            "temperature": request.temperature,
            "seed": request.seed,
        }
        packed = None if allowed is None else np.packbits(allowed.numpy()).tobytes()
        self._unsent.append((name, list(request.ids), packed, sampling))
        return name

    def collect(self, adapter: Path | None) -> dict[str, Written]:
        """Start what was submitted, with this adapter, and wait until some request has ended."""
        requests, self._unsent = self._unsent, []
        try:
            self._pipe.send((adapter and str(adapter.absolute()), requests))
            ended: dict[str, Written] = self._pipe.recv()
        except (EOFError, OSError) as error:
            raise TeachbackError(self._why_it_stopped()) from error
        if not ended:
            raise TeachbackError("vLLM dropped a request without an answer.")
        return ended

    def _why_it_stopped(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(30)  # for its traceback
        self._log.seek(0)
        said = "\n".join(self._log.read().strip().splitlines()[-8:])
        if "out of memory" in said.lower():
            return "vLLM ran out of GPU memory. Lower decoding.batch or limits.max_tokens, or choose a smaller student."
        return f"vLLM stopped with exit status {self._process.returncode}. Its log ends:\n{said}"


def _end(process: subprocess.Popen[bytes], log: IO[str]) -> None:
    process.kill()
    process.wait()
    log.close()
