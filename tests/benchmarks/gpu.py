"""Memory and speed on a CUDA card, for Qwen3-8B's shape with random weights: python -m tests.benchmarks.gpu

It prints the preflight's estimate, and beside it what training and play take with episodes of 512 tokens and at the
token limit. Times are medians of five, after one that is not counted.
"""

import tempfile
import time
from pathlib import Path
from statistics import median

import torch
import transformers

from builder.engine.jobs.machine import survey
from builder.engine.jobs.work import Setting
from students.policies.decoding import Decoding
from students.policies.local.runners import Cache, runner_for
from students.policies.local.weights import Weights, load_renderer
from students.rendering.tokenized import Segment, Target, TokenizedEpisode
from students.training.learner import Lesson
from students.training.local import LocalLearner
from students.training.recipe import Recipe
from students.types import Limits
from tests.support.qwen3_8b import qwen3_8b
from tests.support.tiny import tiny_student

REPEATS = 6


def report(name, tokens, action):
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        action()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    held, reserved = torch.cuda.max_memory_allocated() / 1e9, torch.cuda.max_memory_reserved() / 1e9
    print(f"{name}: {tokens / median(times[1:]):,.0f} tokens/s, {held:.1f} GB held, {reserved:.1f} GB reserved")


def random_ids(length):
    return torch.randint(100_000, (length,)).tolist()


def train(learner, length):
    """A tenth of the tokens are the student's own."""
    targets = [Target(position) for position in range(1, length, 10)]
    lesson = Lesson(TokenizedEpisode([Segment(random_ids(length), targets)]), [1 / len(targets)] * len(targets))
    report(f"training at {length}", length, lambda: learner.step([lesson], 1e-5))


@torch.no_grad()
def play(model, batch, length):
    runner, sequences = runner_for(model), [(Cache(), random_ids(length - REPEATS)) for _ in range(batch)]
    for sequence in sequences:
        runner.logits([sequence])

    def one_token_each():
        for (_, ids), token in zip(sequences, random_ids(batch), strict=True):
            ids.append(token)
        runner.logits(sequences)

    report(f"play at {length}", batch, one_token_each)


def main():
    decoding, limits, recipe = Decoding(), Limits(), Recipe()
    with tempfile.TemporaryDirectory() as scratch:
        student = qwen3_8b(Path(scratch, "large"), tiny_student(Path(scratch, "tiny"), "qwen3"))
        machine = survey(Setting(student, decoding, limits, recipe))
        config, dialect = load_renderer(student, decoding)
    least, most = machine.memory_least / 1e9, machine.memory_needed / 1e9
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}. Estimate: {least:.1f} to {most:.1f} GB")
    torch.backends.cuda.enable_cudnn_sdp(False)  # as loading a student does
    with torch.device("cuda"):
        weights = Weights(transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16), dialect)
    learner = LocalLearner(weights, recipe, 0, "muon")
    for length in (512, limits.max_tokens):
        train(learner, length)
        play(weights.model, decoding.batch, length)


if __name__ == "__main__":
    main()
