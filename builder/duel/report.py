"""A duel's results, as the command line prints them and the app shows them. An unfinished one reports what it has."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel

from builder.authoring.duels.recordings import recording
from builder.authoring.settings import RecordedAuthor
from builder.contest.contrasts import ENVIRONMENTS_TO_JUDGE_AN_AUTHOR
from builder.duel import page, review
from builder.duel.likeness import Design, Likeness, likenesses
from builder.duel.plan import PLAY, REPLAY, Entry, episode_key
from builder.duel.plays import Play
from builder.duel.record import Record, Version
from builder.duel.scores import Authored, Scores, authored, score
from builder.duel.training import Plot, plots
from builder.engine.failures import failed_stages
from builder.engine.stages import AuthoringResult
from builder.engine.status import run_status
from builder.reports.document import Document
from builder.reports.wording import about_recordings, failed_work


class Outcome(BaseModel):
    """What became of one environment."""

    environment: str
    author: str
    domain: str
    state: Literal["being written", "dropped", "unrevised", "revised"]
    reason: str | None  # why it was dropped, or its revision was not accepted
    before: Authored | None
    after: Authored | None  # its revision's, which are the ones that count


class Report(Scores):
    run: str
    name: str
    status: str
    error: str | None
    versions: dict[str, str]
    tokens: int  # used at endpoints
    cost: float
    plays: int  # that count
    environments: list[Outcome]
    likeness: list[Likeness]
    review: list[review.Instance]
    training: list[Plot]
    notes: list[str]
    retry: bool = False  # whether a resume would try something that failed again

    def document(self) -> Document:
        return page.document(self)


def report(run_id: str) -> Report:
    record = Record(run_id)
    plays, queue = scored_plays(record), review.queue(record)
    outcomes = [outcome(record, entry) for entry in record.entries.values()]
    designs = [
        Design(record.entries[name].author, record.entries[name].domain, design)
        for name in record.scored
        if (design := AuthoringResult.of(record.authoring(name)).design) is not None
    ]
    scores, failed = score(plays), failed_stages(list(record.stages.values()))
    unranked = ", ".join(name.replace("_", " ") for name in scores.unranked)
    return Report(
        **dict(scores),
        retry=bool(failed),
        **record.run.model_dump(include={"name", "error", "versions", "tokens", "cost"}),
        run=run_id,
        status=run_status(record.run),
        plays=sum(play.won is not None for play in plays),
        environments=outcomes,
        likeness=likenesses(designs),
        review=queue,
        training=plots(run_id),
        notes=[
            *failed_work(failed),
            *[f"The failed plays could change the order, so there is no ranking by {unranked}."] * bool(unranked),
            *_about_authors(record, outcomes),
            *_about_plays(record, plays, queue),
        ],
    )


def scored_plays(record: Record) -> list[Play]:
    return [play for version in _distinct(record) for play in review.counted(record, version)]


def to_play_lines(run_id: str) -> str:
    """Write the plays that count, as `teachback duel score` reads them."""
    return "".join(f"{play.model_dump_json()}\n" for play in scored_plays(Record(run_id)))


def _distinct(record: Record) -> list[Version]:
    """The scored environments, less each that repeats an earlier module of its author's."""
    first: dict[tuple[str, str], Version] = {}
    for version in record.scored.values():
        first.setdefault((version.entry.author, version.source), version)
    return list(first.values())


def outcome(record: Record, entry: Entry) -> Outcome:
    first, scored = record.versions(PLAY).get(entry.name), record.scored.get(entry.name)
    stage = record.authoring(entry.revision if first else entry.name)
    reason, revised = stage and stage.error, scored if scored and scored.round == REPLAY else None
    return Outcome(
        environment=entry.name,
        author=entry.author,
        domain=entry.domain,
        state="revised" if revised else "unrevised" if first else "dropped" if reason else "being written",
        reason=reason,
        before=first and authored(review.counted(record, first)),
        after=revised and authored(review.counted(record, revised)),
    )


def _about_authors(record: Record, outcomes: list[Outcome]) -> Iterator[str]:
    made = {a.name: recording(a.recording) for a in record.duel.authors if isinstance(a, RecordedAuthor)}
    recorded = {name: one.writer for name, one in made.items()}
    yield from about_recordings(record.run.id, made)
    for writer, count in Counter(recorded.values()).items():
        if count > 1:
            twins = ", ".join(name for name in recorded if recorded[name] == writer)
            yield f"One model wrote for {twins}, so a gap between them is not a gap between models."
    written = Counter(version.entry.author for version in _distinct(record))
    if repeats := len(record.scored) - written.total():
        yield f"Environments that repeat a module of their author's count once. That leaves out {repeats}."
    if written and min(written.values()) < ENVIRONMENTS_TO_JUDGE_AN_AUTHOR:
        yield "An author has fewer than three environments, so its scores are about those, not about the author."
    if written and len(written.keys() & set(record.solvers)) < 2:
        yield "Margins need two models that both write and play, so there are none."
    if len(written) == 2:
        yield "With two authors, design likeness is 0 by construction."
    for one in outcomes:
        if one.reason:
            yield f"{one.environment} {'was dropped' if one.state == 'dropped' else 'stays unrevised'}: {one.reason}"


def _about_plays(record: Record, plays: list[Play], queue: list[review.Instance]) -> Iterator[str]:
    failed = [play for play in plays if play.won is None]
    for solver, count in Counter(play.solver for play in failed).items():
        first = next(play for play in failed if play.solver == solver)
        episode = record.episode(record.scored[first.environment], solver, int(first.seed), first.hinted)
        yield (
            f"{count:,} of {solver}'s plays failed and are left out, not counted as losses. The first, "
            f"{episode_key(first.environment, int(first.seed), first.hinted)}: {episode and episode.failure}"
        )
    if excluded := sum(instance.decision == "excluded" for instance in queue):
        yield f"Excluded in review, and left out of every score: {excluded} instance{'s' * (excluded > 1)}."
    if record.run.status != "done" and plays:
        yield "The duel is not finished, so these scores will change."
