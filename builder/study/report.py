"""A study's results: gain against tokens for each author, and whether their ranking holds across students."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pydantic import BaseModel

from blocks.project import loads
from blocks.settings import train_settings
from builder.contest import plan
from builder.contest.contrasts import Contrast
from builder.contest.stored import StoredContest
from builder.engine.kinds import run_of_kind
from builder.engine.status import run_status
from builder.reports.document import Document, Presentable, Sheet
from builder.reports.figures import listed
from builder.reports.model import Interval, Report
from builder.reports.page import warnings
from builder.reports.report import report as contest_report
from builder.store import runs
from builder.study import page
from builder.study.creation import contests_by_project
from golden.statistics import Verdict


class Part(BaseModel):
    """One of a study's contests."""

    run: str
    entry: int  # the number of the contest file that it came from, since several may share a project
    project: str
    student: str
    tokens: int  # for each of its students; 0 while the budget is still to be measured
    status: str
    answer: str | None
    comparisons: list[Contrast]  # between its authors, and against its placebo


class Point(BaseModel):
    """All the students of one author, curriculum or control in one contest, against the baseline."""

    entry: int
    project: str
    golden: str
    student: str
    tokens: int
    arm: str
    is_author: bool
    gain: float
    interval: Interval
    level: float
    verdict: Verdict
    withheld: bool
    baseline: float  # its score
    scores: Interval  # of its worst and its best student
    students: int


class StudyReport(Presentable):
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
    notes: list[str]  # all those of its contests
    warnings: list[str]  # those of `notes` that could make a conclusion misleading

    def document(self) -> Document:
        return page.document(self)

    def sheet(self) -> Sheet:
        return page.sheet(self)


def report(study_id: str) -> StudyReport:
    study = run_of_kind(study_id, "study")
    parts, points, urgent, others = list[Part](), list[Point](), list[list[str]](), list[list[str]]()
    for entry, run in ((n, run) for n, part in enumerate(contests_by_project(study_id)) for run in part):
        contest, project, found = StoredContest.of(run), loads(run.project), contest_report(run.id, diagnosed=False)
        tokens = plan.token_budget(train_settings(project), runs.stages(run.id)) or 0
        known = found.model_dump(include={"run", "student", "status", "answer"})
        comparisons = found.comparisons + found.over_placebo
        parts.append(Part(entry=entry, project=project.name, tokens=tokens, comparisons=comparisons, **known))
        points += _points(parts[-1], found, [author.name for author in contest.authors]) if run.status == "done" else ()
        urgent.append([f"{i.subject} ({i.badge.text}): {i.text}" if i.badge else i.text for i in warnings(found)])
        others.append([f"{f.environment} ({f.severity}): {f.message}" for f in found.findings if not f.overridden])
        others[-1] += [note for note in (found.token_spread, *found.notes) if note and note not in found.warnings]
    largest = {(part.entry, part.student): part for part in sorted(parts, key=lambda part: (part.entry, part.tokens))}
    apart = ["Each interval holds at its level by itself, not together with those of other contests."] * bool(points)
    return StudyReport(
        run=study.id,
        status=run_status(study),
        **study.model_dump(include={"name", "error", "tokens", "cost"}),
        contests=parts,
        points=points,
        conclusions=[f"{_name(part, parts)}: {part.answer}" for part in largest.values() if part.answer],
        rankings=list(_rankings(points, parts)),
        notes=[*_merged(urgent, parts), *_merged(others, parts), *apart],
        warnings=_merged(urgent, parts),
    )


def _name(part: Part, parts: Sequence[Part]) -> str:
    """Name a contest by what tells it from the study's others."""
    twin = any(other.project == part.project and other.entry != part.entry for other in parts)
    several = len({other.student for other in parts}) > 1
    budget = f", at {part.tokens:,} tokens" * bool(part.tokens)
    return f"{part.project}{f' (contest file {part.entry + 1})' * twin}{f', {part.student}' * several}{budget}"


def _merged(notes: Sequence[Sequence[str]], parts: Sequence[Part]) -> list[str]:
    """Give each contest's notes once, after the names of the contests that have it unless all do."""
    having = defaultdict(list)
    for part, own in zip(parts, notes, strict=True):
        for note in dict.fromkeys(own):
            having[note].append(_name(part, parts))
    return [note if len(names) == len(parts) else f"{'; '.join(names)}: {note}" for note, names in having.items()]


def _points(part: Part, found: Report, authors: Sequence[str]) -> Iterator[Point]:
    rows = found.leaderboard + found.references
    for arm in found.arms:
        scored = [row for row in rows if row.golden == arm.golden]
        own = [row.score for row in scored if row.arm == arm.first]
        yield Point(
            **part.model_dump(include={"entry", "project", "student", "tokens"}),
            **arm.model_dump(include={"golden", "gain", "interval", "level", "verdict", "withheld"}),
            arm=arm.first,
            is_author=arm.first in authors,
            baseline=next(row.score for row in scored if row.kind == "baseline"),
            scores=(min(own, default=0), max(own, default=0)),
            students=len(own),
        )


def _rankings(points: Sequence[Point], parts: Sequence[Part]) -> Iterator[str]:
    """An order is by gain. It counts as reversed only where two students give opposite verdicts on the same pair."""
    groups: dict[tuple[int, str, int], dict[str, list[Point]]] = defaultdict(lambda: defaultdict(list))
    for point in sorted((point for point in points if point.is_author), key=lambda point: -point.gain):
        groups[point.entry, point.golden, point.tokens][point.student].append(point)
    for (entry, golden, tokens), students in sorted(groups.items()):
        orders = {student: tuple(point.arm for point in own) for student, own in students.items()}
        if len(orders) < 2 or max(map(len, orders.values())) < 2:
            continue
        verdicts = defaultdict(list)
        for part in (part for part in parts if (part.entry, part.tokens) == (entry, tokens)):
            for pair in (
                c for c in part.comparisons if c.golden == golden and any(c.second in o for o in orders.values())
            ):
                verdicts[pair.first, pair.second].append(pair.verdict)
        where = f"On {golden} at {tokens:,} tokens"
        if reversed_ := [f"{a} and {b}" for (a, b), said in verdicts.items() if {"better", "worse"} <= set(said)]:
            yield f"{where}, the ranking does not hold across students: {listed(reversed_)} clearly change places."
        elif len(set(orders.values())) == 1 and all("inconclusive" not in said for said in verdicts.values()):
            order = ", then ".join(next(iter(orders.values())))
            yield f"{where}, the ranking holds for all {len(orders)} students: {order}."
        else:
            same = "the same order" if len(set(orders.values())) == 1 else "different orders"
            yield f"{where}, the students give {same}, but not every gap is clear, so the ranking is not established."
