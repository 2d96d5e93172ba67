"""How often equal students are called different. Run: python -m tests.benchmarks.calibration"""

from itertools import combinations, product

import numpy as np
from scipy.special import expit

from golden.statistics import LOOK_SHARES, Size, best_size, compare, look_factor, variance_components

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
            compare(a, b, so_far, len(pairs) * look_factor(look)).verdict != "inconclusive"
            for look, so_far in asked.items()
            for a, b in pairs
        )
    return alarms / trials


def false_alarms_while_waiting(trials, spread=0.7, shares=LOOK_SHARES):
    """Two equal arms start with 3 seeds and 48 questions, and grow as a contest does, up to 12 seeds and 300."""
    draw, alarms = np.random.default_rng(1), 0
    for _ in range(trials):
        chances = expit(draw.normal(0, 1, 300) + draw.normal(0, spread, (2, 12, 1)))
        won, size = (draw.random(chances.shape) < chances).astype(float).tolist(), Size(3, 48)
        for look, share in enumerate(shares, 1):
            keys = [str(n) for n in range(size.questions)]
            a, b = ([[dict(zip(keys, student, strict=False)) for student in arm[: size.seeds]]] for arm in won)
            if compare(a, b, weights := dict.fromkeys(keys, 1.0), 1 / share).verdict != "inconclusive":
                alarms += 1
                break
            # Time runs out at a different size at each look.
            larger = product(
                range(size.seeds, 1 + min(12, 2 * size.seeds)), {size.questions, min(300, 3 * size.questions)}
            )
            prices = {Size(seeds, questions): seeds * (200 + questions) for seeds, questions in larger}
            gain, _, parts = variance_components(a, b, weights)
            if look == len(shares) or not (size := best_size(gain, parts, 1, look, size, prices)):
                break
    return alarms / trials


if __name__ == "__main__":
    for name, case in CASES.items():
        print(f"{name}: {false_alarms(500, **case):.1%}", flush=True)
    for spread in (0.0, 0.3, 0.7):
        print(f"Growing while it waits, with a spread of {spread}: {false_alarms_while_waiting(2000, spread):.1%}")
