"""How often equal students are called different. Run: python -m tests.benchmarks.calibration"""

from itertools import combinations

import numpy as np
from scipy.special import expit

from golden.statistics import _look_factor, compare

# questions, and each arm's environments and seeds, training's spread in logits, arms, and the pass rate in logits
CASES = {
    "28 questions": {"questions": 28},
    "28 questions, weighted by rows": {"questions": 28, "weighted": True},
    "28 hard questions": {"questions": 28, "level": -2.5},
    "400 questions": {"questions": 400},
    "100 questions, 3 seeds that vary": {"questions": 100, "seeds": 3, "spread": 0.7},
    "100 questions, 3 environments that vary": {"questions": 100, "environments": 3, "seeds": 2, "spread": 0.7},
    "100 questions, any of 4 authors' 6 pairs": {"questions": 100, "environments": 3, "spread": 0.7, "arms": 4},
    "Grown from 25 to 400 questions, with a look at each doubling": {"questions": 400, "looks": 5},
    "100 questions, 1 seed though training varies": {"questions": 100, "spread": 0.7},
}


def false_alarms(trials, questions, environments=1, seeds=1, spread=0.0, arms=2, level=0.0, weighted=False, looks=1):
    """Every arm is drawn from one process, so every verdict but "inconclusive" is false."""
    draw, alarms = np.random.default_rng(1), 0
    keys = [str(n) for n in range(questions)]
    for _ in range(trials):
        ease = draw.normal(level, 1, questions)
        weights = dict(zip(keys, draw.integers(1, 9 if weighted else 2, questions).tolist(), strict=True))
        luck = draw.normal(0, spread, (arms, environments, seeds, 1))
        if environments > 1:  # with one each, a verdict is about that environment's students, which are then equal
            luck += draw.normal(0, spread, (arms, environments, 1, 1))
        won = (draw.random((arms, environments, seeds, questions)) < expit(ease + luck)).astype(float).tolist()
        drawn = [[[dict(zip(keys, student, strict=True)) for student in students] for students in arm] for arm in won]
        pairs = list(combinations(drawn, 2))
        asked = {look: {k: weights[k] for k in keys[: questions >> (looks - look)]} for look in range(1, looks + 1)}
        alarms += any(
            compare(a, b, so_far, len(pairs) * _look_factor(look)).verdict != "inconclusive"
            for look, so_far in asked.items()
            for a, b in pairs
        )
    return alarms / trials


if __name__ == "__main__":
    for name, case in CASES.items():
        print(f"{name}: {false_alarms(500, **case):.1%}", flush=True)
