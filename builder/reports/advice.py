"""How many more questions, seeds or environments would settle an inconclusive verdict, and at what price."""

from contextlib import suppress
from functools import lru_cache

from blocks.support.errors import TeachbackError
from builder.authoring.settings import EndpointAuthor, PastedAuthor
from builder.contest import plan
from builder.contest.contrasts import OpenQuestion
from builder.contest.stored import StoredContest
from builder.contest.waiting import MOST_SEEDS, priced_sizes
from builder.engine.benchmarks import open_golden
from builder.engine.progress import duration, seconds_to_grow
from builder.engine.settings import Golden
from builder.engine.stages import MethodResult, of_kind
from builder.engine.workers import cores
from builder.home import home
from builder.reports.figures import dollars
from builder.reports.model import Advice
from builder.store import runs
from builder.store.keys import StageKind
from builder.store.tables import Run, Stage
from golden.statistics import SMALLEST_GAP, Size, cheapest_size, look_factor


def advise(run: Run, contest: StoredContest, stages: list[Stage], question: OpenQuestion) -> Advice:
    """The quickest growth that would give a verdict four times in five, if the gap is what it seems."""
    contrast, asked = question.contrast, question.questions
    golden = next(choice for choice in contest.golden if choice.label == contrast.golden)
    workers = _workers(contest, stages)
    if contrast.one_seed:
        seconds = seconds_to_grow(stages, 1, 3) / workers
        text = (
            f"2 more seeds would show how much of the gap between {contrast.first} and {contrast.second} is the "
            f"luck of training, for about {duration(seconds)} on this machine."
        )
        return Advice(golden=golden.label, text=text, seeds=2, seconds=seconds)
    available = max(asked, _available(str(home()), golden.name, run.versions[golden.name]))
    unit, draws = ("environments", contest.environments) if contest.environments > 1 else ("seeds", len(contest.seeds))
    can_draw = len(question.parts) > 1 and (
        unit == "seeds" or all(isinstance(a, EndpointAuthor | PastedAuthor) for a in contest.authors)
    )
    look, earlier = contest.look, contest.grown.earlier_looks if contest.grown else 1
    gap, shared = max(abs(contrast.gain), SMALLEST_GAP), question.comparisons * look_factor(look + 1) * earlier
    prices = priced_sizes(stages, now := Size(draws, asked), Size(MOST_SEEDS if can_draw else draws, available))
    del prices[now]
    size, need = cheapest_size(gap, question.parts, shared, now, prices)
    about = f"a gap of {100 * gap:.0f} points between {contrast.first} and {contrast.second}"
    if need > gap:
        most = f" and {MOST_SEEDS} {unit}" * can_draw
        text = f"Even all {available:,} questions of {golden.name}{most} would probably not settle {about}."
        if unit == "environments" and not can_draw:
            text += " More environments might, but only endpoints and pasted authors can be asked for more."
        return Advice(golden=golden.label, text=text)
    seconds, questions, more = prices[size] / workers, size.questions - asked, size.seeds - draws
    cost = sum(environment_costs(run, contest).values()) * more / draws if unit == "environments" else 0.0
    added = [
        f"{n:,} more {noun[: -1 if n == 1 else None]}" for n, noun in ((questions, "questions"), (more, unit)) if n
    ]
    price = f"about {duration(seconds)} on this machine" + (f" and {dollars(cost)} at endpoints" if cost else "")
    text = f"{' and '.join(added)} would settle {about} four times in five, for {price}."
    return Advice.model_validate(
        {"golden": golden.label, "text": text, "questions": questions, unit: more, "seconds": seconds, "cost": cost}
    )


def _workers(contest: StoredContest, stages: list[Stage]) -> int:
    """One for each core, unless the user chose, or memory held fewer as the run began."""
    had = (MethodResult.of(stage).workers for stage in of_kind(stages, StageKind.METHOD))
    return min([contest.workers or cores(), *filter(None, had)])


@lru_cache(32)
def _available(folder: str, name: str, version: str) -> int:
    """How many questions the benchmark has, or 0 if it is gone or has changed."""
    with suppress(TeachbackError):
        benchmark, items = open_golden(Golden(name=name))
        return len(items) if benchmark.version == version else 0
    return 0


def environment_costs(run: Run, contest: StoredContest) -> dict[str, float]:
    """What each environment cost at its author's endpoint, repairs and drafts included, by its name."""
    priced = {author.name: author for author in contest.authors if isinstance(author, EndpointAuthor)}
    authors = {entry.name: priced[entry.author] for entry in plan.entries(contest) if entry.author in priced}
    costs = dict.fromkeys(authors, 0.0)
    for attempt in runs.attempts(run.id) if authors else ():
        if author := authors.get(lane := attempt.environment):
            costs[lane] += author.spend(attempt.prompt_tokens or 0, attempt.reply_tokens or 0).cost
    return costs
