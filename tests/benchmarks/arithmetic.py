"""Why one seed gives different students on different processors: python -m tests.benchmarks.arithmetic

It needs a processor with AVX-512, and holds PyTorch, oneDNN, MKL and FBGEMM to AVX2 for the second of each pair. It
trains one short warm start on the order desk each way, and prints how far the two adapters' B matrices lie apart, as a
share of their size. Unrelated adapters lie 1.4 apart.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from safetensors.torch import load_file

from builder.engine.workers import _ENVIRONMENT
from students.training.recipe import Recipe
from tests.benchmarks.speed.workload import LIMITS, module, student
from tests.support.training import warm_start

AVX2 = dict.fromkeys(("ONEDNN_MAX_CPU_ISA", "MKL_ENABLE_INSTRUCTIONS", "FBGEMM_ENABLE_INSTRUCTIONS"), "AVX2")
AVX2 |= {"ATEN_CPU_CAPABILITY": "avx2"}
TOKENS = 3000


def train(levers, folder):
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    recipe = Recipe(warm_start_rate=1e-3, backward_share=0.2 if levers == "on" else 1)
    short = LIMITS.model_copy(update={"max_tokens": 600})
    warm_start(student(int8=levers == "on"), module(), TOKENS, recipe, short, 0, Path(folder), id)


def distance(levers):
    with tempfile.TemporaryDirectory() as scratch:
        folders = {f"{scratch}/native": {}, f"{scratch}/avx2": AVX2}
        command = [sys.executable, "-m", __spec__.name, levers]
        for process in [subprocess.Popen([*command, f], env=os.environ | _ENVIRONMENT | e) for f, e in folders.items()]:
            assert process.wait() == 0
        saved = (load_file(f"{folder}/adapter_model.safetensors") for folder in folders)
        first, second = (torch.cat([own[name].flatten() for name in sorted(own) if "lora_B" in name]) for own in saved)
    return float((first - second).norm() / first.norm())


if __name__ == "__main__":
    if sys.argv[1:]:
        train(*sys.argv[1:])
    else:
        for levers in ("on", "off"):
            print(f"Lossy levers {levers}: {distance(levers):.5f}")
