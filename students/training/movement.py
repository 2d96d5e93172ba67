"""Step size by measured movement.

One rate moves one model ten times as far as another, and a rank of 64 further than a rank of 4. So a probe finds the
rate that moves this student a set distance, and each phase takes a share of it. Movement is half the mean squared
change in the log-probabilities of a text that has nothing to do with any task. For small changes that approximates the
KL divergence, in nats a token, and every back end can give it.

Imitation is meant to change what the student does on its task, so only that text is watched. A step on sampled
episodes follows a noisy gradient, and can wreck the task long before other text feels it, so there the episodes' own
tokens are watched.
"""

import math
from collections.abc import Sequence
from statistics import fmean

from students.rendering.renderer import Renderer
from students.rendering.tokenized import Segment, Target, TokenizedEpisode
from students.training.learner import Learner, Lesson
from students.types import Call, Episode, Parameter, Tool, Turn

TEXT = (
    "Bread rises because yeast turns sugar into gas, which the dough traps. In a cold kitchen this takes longer, so "
    "many bakers leave it overnight. The Danube flows through ten countries before it reaches the Black Sea. If a "
    "train covers 120 miles in two hours, its average speed is 60 miles an hour. She opened the letter, read it "
    "twice, and went out to tell her brother the news. To sort a list in Python, call sorted and pass it a key."
)
PROBED = 0.01  # the movement of the step that the probe looks for
WATCHED = 32  # tokens of the text that are read again after every step
TOO_FAR, TOO_FAR_ON_SAMPLES = 0.25, 0.03  # the movements from which a step is taken back
RECOVERY = 1.1  # the factor by which a lowered rate returns, with each step that stands
_FIRST_RATE, _RATES = 3e-4, (1e-6, 3e-2)
_CLEAR_OF_NOISE = 3  # times what rounding alone reads as
_TOOLS = (Tool(name="find_book", description="Finds a book's shelf.", parameters=(Parameter(name="title"),)),)
_BOOKS = (("Emma", "C4"), ("Ulysses", "F9"), ("Middlemarch", "A2"))


def movement(before: Sequence[float], after: Sequence[float]) -> float:
    return fmean((new - old) ** 2 for old, new in zip(before, after, strict=True)) / 2


def drift(learner: Learner) -> float:
    """Return how far all of its training has moved the student from the untrained model."""
    text = text_tape(learner.dialect)
    return movement(learner.untrained_logprobs(text), learner.logprobs([text]))


def text_tape(dialect: Renderer, tokens: int | None = None) -> TokenizedEpisode:
    """Return the text, or its first `tokens`, with every token but the first as a target."""
    ids = dialect.grammar.encode(TEXT)[:tokens]
    return TokenizedEpisode([Segment(ids, [Target(position) for position in range(1, len(ids))])])


def probed_rate(learner: Learner) -> float:
    """Return the rate at which a new adapter's first step moves the student by `PROBED`.

    The steps imitate episodes of our own, so the rate owes nothing to any author. Each is taken back. Movement grows
    with the square of the rate, and a first step brings the rate into the range in which that holds.

    In 16 or 8 bits the least change rounds differently all through the model, and that alone reads as movement. So a
    step too small to matter measures this noise, a probe step must stand clear of it, and it is subtracted.
    """
    tapes = [learner.dialect.demonstration(_lookup(title, shelf)) for title, shelf in _BOOKS]
    text, (lowest, highest) = text_tape(learner.dialect), _RATES
    learner.begin(tapes)
    before = learner.logprobs([text])

    def moved_by(tape: TokenizedEpisode, rate: float) -> float:
        lesson = Lesson(tape, [1 / len(tape.targets)] * len(tape.targets))
        after = learner.trial_step([lesson], rate, [text])[1]
        learner.take_back()
        return movement(before, after)

    noise, rate, found = moved_by(tapes[0], lowest), _FIRST_RATE, []
    for tape in tapes:
        while (moved := moved_by(tape, rate)) < _CLEAR_OF_NOISE * noise and rate < highest:
            rate *= 2
        found.append(rate := min(max(rate * math.sqrt(PROBED / max(moved - noise, 1e-12)), lowest), highest))
    return math.sqrt(found[-1] * found[-2])


class Pacer:
    """Takes a phase's steps. If `guarded`, one that moves the student too far is taken back, and halves the rate."""

    def __init__(self, learner: Learner, rate: float, guarded: bool) -> None:
        self._learner, self._rate, self._guarded, self._caution = learner, rate, guarded, 1.0
        self._text = text_tape(learner.dialect, WATCHED)
        self._on_text: list[float] | None = None  # its log-probabilities as the student stands

    def step(self, lessons: Sequence[Lesson], share: float = 1.0, *, sampled: bool = False) -> dict[str, float]:
        """Step at `share` of the rate, and return the step's metrics. With nothing to learn, it computes nothing."""
        if not lessons:
            return {"loss": 0.0, "gradient": 0.0}
        learner, rate = self._learner, self._rate * share * self._caution
        if not self._guarded:
            return learner.step(lessons, rate, sampled=sampled)
        if sampled:
            watched = [lesson.tape for lesson in lessons]
            before = [target.logprob for tape in watched for target in tape.targets]
        else:
            watched, before = [self._text], self._on_text or learner.logprobs([self._text])
        metrics, after = learner.trial_step(lessons, rate, watched, sampled=sampled)
        moved = movement(before, after)
        if not (stands := moved <= (TOO_FAR_ON_SAMPLES if sampled else TOO_FAR)):  # a step that ends in NaN does not
            learner.take_back()
        self._on_text = None if sampled else after if stands else before
        self._caution = min(1.0, self._caution * RECOVERY) if stands else self._caution / 2
        return metrics | {"movement": moved, "taken_back": float(not stands)}


def _lookup(title: str, shelf: str) -> Episode:
    call = Call(name="find_book", arguments={"title": title}, output={"shelf": shelf})
    turns = [Turn(calls=[call]), Turn(text=f"It is on shelf {shelf}.")]
    return Episode(key=title, task=f"Where can I find {title}?", tools=_TOOLS, turns=turns)
