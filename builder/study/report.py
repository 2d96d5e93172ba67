"""A study's results: gain against tokens for each author, and whether their ranking holds across students."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pydantic import BaseModel

from blocks.project import loads
from blocks.settings import train_settings
from builder.contest import plan
from builder.contest.stored import StoredContest
from builder.engine.kinds import run_of_kind
from builder.engine.status import run_status
from builder.reports.model import Contrast, Interval, Report
from builder.reports.report import report as contest_report
from builder.reports.wording import _listed
from builder.store import runs
from builder.study.creation import contests_by_project
from golden.statistics import Verdict


class Part(BaseModel):
    """One of a study's contests."""

    run: str
    project: str
    student: str
    tokens: int  # for each of its students; 0 while the budget is still to be measured
    status: str
    answer: str | None
    comparisons: list[Contrast]  # between its authors, and against its placebo


class Point(BaseModel):
    """All the students of one author, curriculum or control in one contest, against the baseline."""

    project: str
    golden: str
    student: str
    tokens: int
    arm: str
    is_author: bool
    gain: float
    interval: Interval
    verdict: Verdict
    withheld: bool
    baseline: float  # its score
    scores: Interval  # of its worst and its best student
    students: int


class StudyReport(BaseModel):
    run: str
    name: str
    status: str
    error: str | None
    tokens: int  # used at endpoints
    cost: float
    contests: list[Part]
    points: list[Point]
    conclusions: list[str]  # a sentence for each project and benchmark, at the largest budget
    rankings: list[str]  # whether the order of the authors holds across students
    notes: list[str]


def report(study_id: str) -> StudyReport:
    study = run_of_kind(study_id, "study")
    parts, points, notes = [], list[Point](), []
    for run in (run for part in contests_by_project(study_id) for run in part):
        contest, project, found = StoredContest.of(run), loads(run.project), contest_report(run.id)
        tokens = plan.token_budget(train_settings(project), runs.stages(run.id)) or 0
        known = found.model_dump(include={"run", "student", "status", "answer"})
        parts.append(
            Part(project=project.name, tokens=tokens, comparisons=found.comparisons + found.over_placebo, **known)
        )
        points += _points(parts[-1], found, [author.name for author in contest.authors]) if run.status == "done" else ()
        notes += [
            f"{project.name}: {one.lane} {'failed' if one.retry else 'was refused'}. {one.reason}"
            for one in found.failures
        ]
    largest = {(part.project, part.student): part for part in sorted(parts, key=lambda part: part.tokens)}
    several = len({part.student for part in parts}) > 1
    return StudyReport(
        run=study.id,
        status=run_status(study),
        **study.model_dump(include={"name", "error", "tokens", "cost"}),
        contests=parts,
        points=points,
        conclusions=[
            f"{part.project}{f', {part.student}' * several}, at {part.tokens:,} tokens: {part.answer}"
            for part in largest.values()
            if part.answer
        ],
        rankings=list(_rankings(points, parts)),
        notes=[
            *dict.fromkeys(notes),
            *["Each interval holds at 95% by itself, not together with the others."] * bool(points),
        ],
    )


def _points(part: Part, found: Report, authors: Sequence[str]) -> Iterator[Point]:
    rows = found.leaderboard + found.references
    for arm in found.arms:
        scored = [row for row in rows if row.golden == arm.golden]
        own = [row.score for row in scored if arm.first == (row.author or row.student.partition(" (seed ")[0])]
        yield Point(
            **part.model_dump(include={"project", "student", "tokens"}),
            **arm.model_dump(include={"golden", "gain", "interval", "verdict", "withheld"}),
            arm=arm.first,
            is_author=arm.first in authors,
            baseline=next(row.score for row in scored if row.kind == "baseline"),
            scores=(min(own, default=0), max(own, default=0)),
            students=len(own),
        )


def _rankings(points: Sequence[Point], parts: Sequence[Part]) -> Iterator[str]:
    """An order is by gain. It counts as reversed only where two students give opposite verdicts on the same pair."""
    groups: dict[tuple[str, str, int], dict[str, list[Point]]] = defaultdict(lambda: defaultdict(list))
    for point in sorted((point for point in points if point.is_author), key=lambda point: -point.gain):
        groups[point.project, point.golden, point.tokens][point.student].append(point)
    for (project, golden, tokens), students in sorted(groups.items()):
        orders = {student: tuple(point.arm for point in own) for student, own in students.items()}
        if len(orders) < 2 or max(map(len, orders.values())) < 2:
            continue
        verdicts = defaultdict(list)
        for part in (part for part in parts if (part.project, part.tokens) == (project, tokens)):
            for pair in (
                c for c in part.comparisons if c.golden == golden and any(c.second in o for o in orders.values())
            ):
                verdicts[pair.first, pair.second].append(pair.verdict)
        where = f"On {golden} at {tokens:,} tokens"
        if reversed_ := [f"{a} and {b}" for (a, b), said in verdicts.items() if {"better", "worse"} <= set(said)]:
            yield f"{where}, the ranking does not hold across students: {_listed(reversed_)} clearly change places."
        elif all("inconclusive" not in said for said in verdicts.values()):
            order = ", then ".join(next(iter(orders.values())))
            yield f"{where}, the ranking holds for all {len(orders)} students: {order}."
        else:
            same = "the same order" if len(set(orders.values())) == 1 else "different orders"
            yield f"{where}, the students give {same}, but not every gap is clear, so the ranking is not established."
