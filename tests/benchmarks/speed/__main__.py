"""Teachback beside stock transformers, TRL and llama.cpp. Run: make bench

A peer gets all cores in one process. Teachback runs as a contest does, with a student on each core, each doing the
peer's whole work. Loading is not timed. The last line is JSON; its plain keys are for the exact levers alone.
"""

import json
import shutil
from statistics import fmean

from tests.benchmarks.speed.cores import COUNT, on_all_cores, on_each_core
from tests.benchmarks.speed.workload import ADAPTER


def rate(name, timings, peer=None):
    """Episodes a second."""
    value = sum(timing.episodes for timing in timings) / max(timing.seconds for timing in timings)
    same = peer and sum(a == b for a, b in zip(timings[0].work, peer.work, strict=True))
    print(f"{name:<52}{value:7.3f} episodes/s" + (f"   {same} of {peer.episodes} as the peer's" if peer else ""))
    return value


if not ADAPTER.is_dir():
    print(f"Training a student to play with, once, into {ADAPTER}.")
    on_all_cores("ours:prepare")

[played] = on_all_cores("stock:rollouts")
generate = rate("rollouts: generate, once a turn", [played])
result = {
    "rollout_speedup": rate("rollouts: Teachback", on_each_core("ours:rollouts", False), played) / generate,
    "rollout_speedup_int8": rate("rollouts: Teachback, int8", on_each_core("ours:rollouts", True), played) / generate,
    "llama_cpp_speedup": None,
}
if shutil.which("llama-server"):
    result["llama_cpp_speedup"] = rate("rollouts: llama.cpp", on_all_cores("llama_cpp:rollouts"), played) / generate
else:
    print("llama.cpp is left out: llama-server is not on PATH.")

sft = rate("training: SFTTrainer", on_all_cores("stock:training", True))
unchecked = rate("training: SFTTrainer, no gradient checkpointing", on_all_cores("stock:training", False))
exact = rate("training: Teachback", trained := on_each_core("ours:training", False))
lossy = rate("training: Teachback, with the demo's lossy levers", on_each_core("ours:training", True))
peak = sum(on_each_core("ours:matrix_peak"))
result |= {
    "train_speedup": exact / sft,
    "train_speedup_over_no_checkpointing": exact / unchecked,
    "train_speedup_lossy": lossy / sft,
    "matrix_peak_gflops": peak / 1e9,
    "train_share_of_peak": exact * fmean(trained[0].work) / peak,
}

[stepped] = on_all_cores("stock:grpo_step")
step = rate("GRPO step: GRPOTrainer with generate", [stepped])
result["grpo_speedup"] = rate("GRPO step: Teachback", on_each_core("ours:grpo_step"), stepped) / step
print(json.dumps({name: value and round(value, 2) for name, value in result.items()} | {"students": COUNT}))
