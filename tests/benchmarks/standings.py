"""How often a standing's interval holds the author's true gain. Run: python -m tests.benchmarks.standings"""

import numpy as np
from scipy.special import expit

from builder.reports.standings import Student, pooled

SKILL = 0.8  # what the author's training adds on average, in logits
SIZES = (2, 12, 48, 48, 96)  # of the runs' nested samples of questions


def coverage(trials, runs, seeds, spread=0.7):
    """Each run has a new environment of the author's. Questions, environments and seeds each vary in logits.

    Where only one environment counts, or only one student, the interval is about that one, and so is its true gain.
    """
    draw, covered = np.random.default_rng(1), 0
    every, luck = draw.normal(0, 1, 20_000), draw.normal(0, spread, 20_000)
    for _ in range(trials):
        ease, environments, truths = draw.normal(0, 1, max(SIZES)), [], {}
        baseline = scores(draw, ease)
        for size in draw.choice(SIZES, runs):
            worth, students = SKILL + draw.normal(0, spread), [Student() for _ in range(seeds)]
            for student in students:
                learnt = worth + draw.normal(0, spread)
                student.add(scores(draw, ease[:size] + learnt), baseline, 1)
            environments.append(students)
            truths[id(students[0])] = learnt if seeds == 1 else worth + luck
        found, kept = pooled(environments)
        added = truths[id(kept[0][0])] if len(kept) == 1 else SKILL + luck * 2**0.5
        covered += found.interval[0] <= np.mean(expit(every + added) - expit(every)) <= found.interval[1]
    return covered / trials


def scores(draw, logits):
    return {str(n): float(won) for n, won in enumerate(draw.random(len(logits)) < expit(logits))}


if __name__ == "__main__":
    for runs, seeds in ((1, 3), (2, 3), (3, 3), (5, 3), (10, 3), (1, 1), (2, 1), (3, 1), (5, 1)):
        print(f"{runs} environments with {seeds} seeds: {coverage(1000, runs, seeds):.1%}", flush=True)
