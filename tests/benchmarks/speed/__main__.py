"""Teachback beside stock transformers, TRL and llama.cpp. Run: make bench, or name some parts as arguments.

A peer gets all cores in one process. Teachback runs as a contest does, with a student on each core, each doing the
peer's whole work. Loading is not timed. The last line is JSON; its plain keys are for the exact levers alone.
"""

import argparse
import json
import shutil
from statistics import fmean

from golden.statistics import compare
from tests.benchmarks.speed.cores import COUNT, on_all_cores, on_each_core, side_by_side
from tests.benchmarks.speed.verdict import FLAWS
from tests.benchmarks.speed.workload import ADAPTER


def rate(name, timings, peer=None):
    """Episodes a second."""
    value = sum(timing.episodes for timing in timings) / max(timing.seconds for timing in timings)
    same = peer and sum(a == b for a, b in zip(timings[0].work, peer.work, strict=True))
    print(f"{name:<52}{value:7.3f} episodes/s" + (f"   {same} of {peer.episodes} as the peer's" if peer else ""))
    return value


def prepare():
    if not ADAPTER.is_dir():
        print(f"Training a student to play with, once, into {ADAPTER}.")
        on_all_cores("ours:prepare")


def rollouts():
    prepare()
    [played] = on_all_cores("stock:rollouts")
    generate = rate("rollouts: generate, once a turn", [played])
    rates = {
        "rollout_speedup": rate("rollouts: Teachback", on_each_core("ours:rollouts", False), played),
        "rollout_speedup_int8": rate("rollouts: Teachback, int8", on_each_core("ours:rollouts", True), played),
        "llama_cpp_speedup": None,
    }
    if shutil.which("llama-server"):
        rates["llama_cpp_speedup"] = rate("rollouts: llama.cpp", on_all_cores("llama_cpp:rollouts"), played)
    else:
        print("llama.cpp is left out: llama-server is not on PATH.")
    return {name: value and value / generate for name, value in rates.items()}


def training():
    sft = rate("training: SFTTrainer", on_all_cores("stock:training", True))
    unchecked = rate("training: SFTTrainer, no gradient checkpointing", on_all_cores("stock:training", False))
    exact = rate("training: Teachback", trained := on_each_core("ours:training", False))
    lossy = rate("training: Teachback, with the demo's lossy levers", on_each_core("ours:training", True))
    peak = sum(on_each_core("ours:matrix_peak"))
    return {
        "train_speedup": exact / sft,
        "train_speedup_over_no_checkpointing": exact / unchecked,
        "train_speedup_lossy": lossy / sft,
        "matrix_peak_gflops": peak / 1e9,
        "train_share_of_peak": exact * fmean(trained[0].work) / peak,
    }


def grpo():
    prepare()
    [stepped] = on_all_cores("stock:grpo_step")
    step = rate("GRPO step: GRPOTrainer with generate", [stepped])
    return {"grpo_speedup": rate("GRPO step: Teachback", on_each_core("ours:grpo_step"), stepped) / step}


def verdict():
    def seconds(name, students, together):
        (_, sound), (_, narrowed) = students
        taken, gap = together(own for own, _ in students), compare([[sound]], [[narrowed]], dict.fromkeys(sound, 1))
        scores = " and ".join(f"{fmean(own.values()):.0%}" for own in (sound, narrowed))
        print(f"verdict: {name:<43}{taken:7.0f} s   {scores}: {gap.verdict}")
        return taken

    stock = seconds("SFTTrainer and generate", [on_all_cores("verdict:with_stock", flaw)[0] for flaw in FLAWS], sum)
    exact, lossy = (
        seconds(name, side_by_side("verdict:with_ours", *((flaw, on) for flaw in FLAWS)), max if COUNT > 1 else sum)
        for name, on in (("Teachback", False), ("Teachback, by the demo's recipe", True))
    )
    return {"verdict_seconds": exact, "verdict_speedup": stock / exact, "verdict_speedup_lossy": stock / lossy}


PARTS = {part.__name__: part for part in (rollouts, training, grpo, verdict)}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", help=f"Of {', '.join(PARTS)}. By default, all.")
result = {name: value for part in parser.parse_args().parts or PARTS for name, value in PARTS[part]().items()}
print(json.dumps({name: value and round(value, 2) for name, value in result.items()} | {"students": COUNT}))
