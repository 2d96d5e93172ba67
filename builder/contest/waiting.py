"""Spending the time that the user will wait on the seeds and questions that settle the most."""

from itertools import product

from builder.contest.sizing import available, enlarged
from builder.contest.stored import StoredContest
from builder.engine.progress import seconds_to_grow
from builder.reports.model import OpenQuestion
from builder.reports.scores import Scores
from builder.store.tables import Stage
from golden.statistics import LOOK_SHARES, Size, best_size

MOST_SEEDS = 32


def next_look(contest: StoredContest, stages: list[Stage], seconds: float, workers: int) -> StoredContest | None:
    """Return the contest at its next look. None if it is settled, or if nothing that fits in `seconds` would help."""
    if not contest.looks or contest.looks.number == len(LOOK_SHARES):
        return None
    scores = Scores(contest, stages)
    for golden in contest.golden:
        if (question := scores._open_question(golden.label)) and not question.contrast.one_seed:
            most = available(golden) if golden.label in contest.looks.benchmarks else question.questions
            if size := _best(contest, question, most, stages, seconds * workers):
                return enlarged(contest, size.seeds, size.questions)
    return None


def _best(
    contest: StoredContest, question: OpenQuestion, most: int, stages: list[Stage], seconds: float
) -> Size | None:
    assert contest.looks is not None
    now, number = Size(len(contest.seeds), question.questions), contest.looks.number
    seeds = range(now.seeds, MOST_SEEDS + 1) if contest.looks.seeds else [now.seeds]
    counts = {min(most, round(now.questions * 1.5**n)) for n in range(16)}
    prices = {
        size: price
        for size in (Size(*pair) for pair in product(seeds, counts))
        if (price := seconds_to_grow(stages, size.questions / now.questions, size.seeds / now.seeds)) <= seconds
    }
    return best_size(question.contrast.gain, question.parts, question.comparisons, number, now, prices)
