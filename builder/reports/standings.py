"""The standing table: each author's record over all finished contests that trained alike."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from statistics import fmean, stdev

from pydantic import BaseModel
from scipy.special import stdtrit

from blocks.project import loads
from blocks.support.files import digest
from builder.authoring.recordings import recording
from builder.authoring.settings import AuthorSettings, EndpointAuthor, RecordedAuthor
from builder.calibration.record import settings_key, training_of
from builder.contest import Contest, plan
from builder.contest.stored import StoredContest
from builder.engine.stages import AuthoringResult
from builder.reports.advice import environment_costs
from builder.reports.tally import tally
from builder.store import runs
from builder.store.keys import StageKind
from builder.store.tables import Run
from golden.statistics import ALPHA


class Standing(BaseModel):
    author: str
    gain: float  # over the baseline, averaged over its environments
    interval: tuple[float, float] | None  # Student's t over environments, which needs two
    cost: float  # of its environments at endpoints, refused ones included
    cost_per_point: float | None  # what one environment costs for each point that it gains
    environments: int
    refused: int
    students: int
    projects: list[str]
    runs: list[str]


class Table(BaseModel):
    """Runs are comparable if they have the same student, method, budget, recipe, decoding and limits."""

    student: str
    method: str
    budget: int | None  # None if each run measured its own
    rows: list[Standing]  # the largest gain first
    caution: str | None


@dataclass
class _Record:
    """One author's results, keyed by environment hash so that a copy in a later run counts once."""

    gains: dict[str, dict[tuple[str, int | None], float]] = field(default_factory=lambda: defaultdict(dict))
    costs: dict[str, float] = field(default_factory=dict)
    refused: set[str] = field(default_factory=set)
    projects: set[str] = field(default_factory=set)
    runs: list[str] = field(default_factory=list)


def standings() -> list[Table]:
    """The table with the most runs comes first. A calibration's copies have no author, and are left out."""
    groups = defaultdict(list)
    for run in reversed(runs.every()):
        if run.kind == "contest" and run.status == "done" and runs.whole(run.id).kind != "calibration":
            groups[settings_key(run)].append(run)
    tables = [_table(alike) for alike in sorted(groups.values(), key=len, reverse=True)]
    return [table for table in tables if table.rows]


def _table(alike: list[Run]) -> Table:
    records: dict[str, _Record] = defaultdict(_Record)
    for run in alike:
        _enter(run, records)
    rows = sorted(
        (_standing(name, record) for name, record in records.items() if record.gains), key=lambda row: -row.gain
    )
    uneven = len({tuple(row.projects) for row in rows}) > 1
    caution = "These authors did not all enter the same projects, and projects differ in how much can be gained."
    return Table.model_validate(training_of(alike[0]) | {"rows": rows, "caution": caution if uneven else None})


def _enter(run: Run, records: dict[str, _Record]) -> None:
    contest, stages = StoredContest.of(run), runs.stages(run.id)
    rows, costs = tally(run.id, contest, stages).rows, environment_costs(run, contest)
    written = {stage.lane: stage for stage in stages if stage.name == StageKind.AUTHORING}
    for author in () if contest.draft_only else contest.authors:
        record = records[_identity(author, contest)]
        record.runs.append(run.id)
        record.projects.add(_project_name(run))
        for entry in (entry for entry in plan.entries(contest) if entry.author == author.name):
            if (result := AuthoringResult.of(stage := written.get(entry.name))).retry or stage is None:
                continue
            key = digest(result.source or f"{result.reused_from or run.id} {entry.draw}")
            record.costs[key] = costs.get(entry.name, 0.0)
            own = [row for row in rows if (row.author, row.environment) == (author.name, entry.name) and not row.failed]
            record.gains.update(
                {key: record.gains[key] | {(row.golden, row.seed): row.gain for row in own}} if own else {}
            )
            record.refused.update([key] if stage.error else [])


def _project_name(run: Run) -> str:
    return loads(run.project).name


def _identity(author: AuthorSettings, contest: Contest) -> str:
    """The model behind the name where that is known, and how it worked."""
    model = author.model if isinstance(author, EndpointAuthor) else author.name
    model = recording(author.recording).writer if isinstance(author, RecordedAuthor) else model
    ways = ["workbench"] * bool(contest.workbench and contest.workbench.serves(author.name))
    ways += [f"best of {contest.drafts}"] * (contest.drafts > 1)
    return ", ".join([model, *ways])


def _standing(author: str, record: _Record) -> Standing:
    gains = [fmean(scores.values()) for scores in record.gains.values()]
    gain, cost, interval = fmean(gains), sum(record.costs.values()), None
    if len(gains) > 1:
        half = float(stdtrit(len(gains) - 1, 1 - ALPHA / 2)) * stdev(gains) / math.sqrt(len(gains))
        interval = max(-1.0, gain - half), min(1.0, gain + half)
    return Standing(
        author=author,
        gain=gain,
        interval=interval,
        cost=cost,
        cost_per_point=cost / len(gains) / (100 * gain) if cost and gain > 0 else None,
        environments=len(gains),
        refused=len(record.refused),
        students=sum(len({seed for _, seed in scores}) for scores in record.gains.values()),
        projects=sorted(record.projects),
        runs=record.runs,
    )
