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
from tests.benchmarks.speed.verdict import BUDGETS, FLAWS, SEEDS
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
    lossy = rate("training: Teachback, with its default backward_share", on_each_core("ours:training", True))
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
    def stock(seed, tokens):
        return [on_all_cores("verdict:with_stock", flaw, seed, tokens)[0] for flaw in FLAWS]

    def ours(seed, tokens):
        return side_by_side("verdict:with_ours", *((flaw, seed, tokens) for flaw in FLAWS))

    def seconds(name, train, together):
        """None if no budget gives the right verdict."""
        for tokens in BUDGETS:
            pairs = [train(seed, tokens) for seed in SEEDS]
            taken = sum(together(own for own, _ in pair) for pair in pairs)
            sound, narrowed = ([scores for _, scores in arm] for arm in zip(*pairs, strict=True))
            gap = compare([sound], [narrowed], dict.fromkeys(sound[0], 1))
            shown = " against ".join(", ".join(f"{fmean(s.values()):.0%}" for s in arm) for arm in (sound, narrowed))
            print(f"verdict: {name}, {tokens:,} tokens: {taken:.0f} s   {shown}: {gap.verdict}", flush=True)
            if gap.verdict == "better":
                return taken
        return None

    own, peer = seconds("Teachback", ours, max if COUNT > 1 else sum), seconds("SFTTrainer and generate", stock, sum)
    return {"verdict_seconds": own, "verdict_speedup": own and peer and peer / own}


PARTS = {part.__name__: part for part in (rollouts, training, grpo, verdict)}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", help=f"Of {', '.join(PARTS)}. By default, all.")
result = {name: value for part in parser.parse_args().parts or PARTS for name, value in PARTS[part]().items()}
print(json.dumps({name: value and round(value, 2) for name, value in result.items()} | {"students": COUNT}))
