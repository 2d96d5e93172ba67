"""Spending the time that the user will wait on the seeds and questions that settle the most."""

from itertools import product

from builder.contest.contrasts import Contrasts
from builder.contest.sizing import available, enlarged
from builder.contest.stored import StoredContest
from builder.engine.progress import seconds_to_grow
from builder.store.tables import Stage
from golden.statistics import LOOK_SHARES, Size, best_size

MOST_SEEDS = 32


def next_look(contest: StoredContest, stages: list[Stage], seconds: float, workers: int) -> StoredContest | None:
    """Return the contest at its next look. None if it is settled, or if nothing that fits in `seconds` would help."""
    if not (looks := contest.looks) or looks.number == len(LOOK_SHARES):
        return None
    contrasts = Contrasts(contest, stages)
    for golden in contest.golden:
        if question := contrasts.open_question(golden.label, one_seed=False):
            now = Size(len(contest.seeds), question.questions)
            questions = available(golden) if golden.label in looks.benchmarks else now.questions
            prices = priced_sizes(stages, now, Size(MOST_SEEDS if looks.seeds else now.seeds, questions))
            prices = {size: price for size, price in prices.items() if price <= seconds * workers}
            if size := best_size(
                question.contrast.gain, question.parts, question.comparisons, looks.number, now, prices
            ):
                return enlarged(contest, size.seeds, size.questions / now.questions)
    return None


def priced_sizes(stages: list[Stage], now: Size, most: Size) -> dict[Size, float]:
    """Return the sizes up to `most` that a contest could grow to, each with the seconds that one worker would take."""
    counts = sorted({min(most.questions, round(now.questions * 1.25**n)) for n in range(40)})
    sizes = (Size(*pair) for pair in product(range(now.seeds, max(now.seeds, most.seeds) + 1), counts))
    return {size: seconds_to_grow(stages, size.questions / now.questions, size.seeds / now.seeds) for size in sizes}
