"""The standings: each author's record over the contests that trained alike and were scored on one benchmark."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from pydantic import BaseModel

from blocks.project import loads
from blocks.support.hashing import content_hash
from builder.authoring.recordings import recording
from builder.authoring.settings import AuthorSettings, EndpointAuthor, RecordedAuthor
from builder.calibration.record import describe_training, settings_key, training_of
from builder.contest import Contest, plan
from builder.contest.contrasts import ENVIRONMENTS_TO_JUDGE_AN_AUTHOR, Contrasts, Scored
from builder.contest.stored import StoredContest
from builder.engine.kinds import kind_of
from builder.engine.stages import AuthoringResult, Result, of_kind
from builder.reports import document as model
from builder.reports.advice import environment_costs
from builder.reports.figures import Gains, counted, dollars, verdict
from builder.store import runs
from builder.store.keys import BASELINE, StageKind, golden_stage
from builder.store.tables import Run, Stage
from golden.statistics import Comparison, Verdict, compare_despite_failures

_OF_QUESTIONS, _OF_ENVIRONMENTS = 0.5**2, 0.2**2  # the variances of a gain that are assumed in choosing questions
_UNEVEN = "These authors did not all enter the same projects, and projects differ in how much can be gained."


class Standing(BaseModel):
    """One author. It has no gain if none of its students was scored."""

    author: str
    gain: float | None = None  # over the baseline, as a contest of all these students would give it
    interval: tuple[float, float] | None = None
    level: float | None = None  # of that interval
    verdict: Verdict = "inconclusive"
    withheld: bool = False
    questions: int = 0
    cost: float  # in dollars, of all its environments, refused ones included
    cost_per_point: float | None  # what one scored environment costs for each point that it gains
    environments: int
    refused: int
    students: int
    left_out: int  # students that played too few of those questions to count
    projects: list[str]
    runs: list[str]


class Table(BaseModel):
    """Runs share a table if they have the same student, method, budget, recipe, decoding, limits and benchmark.

    A training service takes other steps than this machine does, so its runs have their own.
    """

    student: str
    method: str
    budget: int | None  # None if each run measured its own
    golden: str
    version: str  # of the benchmark
    rows: list[Standing]  # the largest gain first
    caution: str | None


@dataclass
class Student:
    """One student's scores and its baseline's, by question, from all the runs that it is in."""

    scores: dict[str, float | None] = field(default_factory=dict)
    baseline: dict[str, float | None] = field(default_factory=dict)
    divisor: float = 1  # of the chance of a false verdict, for the looks that its runs took

    def add(self, scores: Scored, baseline: Scored, divisor: float) -> None:
        for key in scores.keys() & baseline.keys():
            if None in (self.scores.get(key), self.baseline.get(key)):
                self.scores[key], self.baseline[key] = scores[key], baseline[key]
        self.divisor = max(self.divisor, divisor)


@dataclass
class _Record:
    """One author's results. Work that a run copied is keyed by the run that did it, so that it counts once."""

    students: dict[str, dict[int, Student]] = field(default_factory=lambda: defaultdict(lambda: defaultdict(Student)))
    costs: dict[tuple[str, str, int], float] = field(default_factory=dict)
    refused: set[tuple[str, str, int]] = field(default_factory=set)
    projects: set[str] = field(default_factory=set)
    runs: list[str] = field(default_factory=list)


def standings() -> list[Table]:
    """Return the tables, the one with the most runs first. A calibration's copies have no author, and are left out."""
    every = runs.every()
    ranked = {run.id for run in every if not run.parent and kind_of(run).in_standings}
    parents, alike = {run.parent for run in every}, defaultdict(list)
    for run in reversed(every):
        if (run.parent or run.id) in ranked and run.id not in parents and run.status in ("done", "failed"):
            contest = StoredContest.of(run)
            for golden in () if contest.draft_only else contest.golden:
                version, scoring = run.versions.get(golden.name, ""), contest.scoring.get(golden.name)
                alike[golden.label, version, scoring, settings_key(run)].append(run)
    tables = [_table(own, *key[:2]) for key, own in sorted(alike.items(), key=lambda pair: -len(pair[1]))]
    return [table for table in tables if table.rows]


def pooled(environments: Sequence[Sequence[Student]]) -> tuple[Comparison, list[list[Student]]]:
    """Compare an author's students with their baselines, as a contest does, and return those that count.

    That needs questions which all of them played. Of the sets that students played or have in common, the one that
    promises the narrowest interval is taken, so a very short run never shrinks a long one's. No score bears on that.
    """

    def having(keys: frozenset[str]) -> list[list[Student]]:
        return [own for seeds in environments if (own := [one for one in seeds if keys <= one.scores.keys()])]

    played = dict.fromkeys(frozenset(student.scores) for own in environments for student in own)
    shared = [keys for keys in accumulate(sorted(played, key=len, reverse=True), lambda a, b: a & b) if keys]
    keys = min([*played, *shared], key=lambda keys: _OF_QUESTIONS / len(keys) + _OF_ENVIRONMENTS / len(having(keys)))
    kept = having(keys)
    trained = [[{key: student.scores[key] for key in keys} for student in own] for own in kept]
    untrained = [[{key: student.baseline[key] for key in keys} for student in own] for own in kept]
    divisor = max(student.divisor for own in kept for student in own)
    return compare_despite_failures(trained, untrained, dict.fromkeys(keys, 1.0), divisor), kept


def document(tables: Sequence[Table]) -> model.Document:
    sections = [_section(table, number) for number, table in enumerate(tables, 1)]
    nothing = model.Section("", [model.Sentence("No contest has finished yet.")])
    return model.Document("Standings", counted(len(tables), "table"), sections or [nothing])


def _section(table: Table, number: int) -> model.Section:
    judged = {row.author: Comparison.model_validate(dict(row)) for row in table.rows if row.gain is not None}
    gains, rows = Gains(list(judged.values())), list[list[str | model.Cell]]()
    for row in table.rows:
        found = judged.get(row.author)
        per_point = f"{dollars(row.cost_per_point)} a point" if row.cost_per_point else ""
        students = model.Cell(str(row.students), f"{row.left_out} left out" * bool(row.left_out))
        rows.append([row.author, *((gains.cell(found), verdict(found)) if found else ("no score", ""))])
        few = "too few to judge the author" * (0 < row.environments < ENVIRONMENTS_TO_JUDGE_AN_AUTHOR)
        rows[-1] += [
            model.Cell(dollars(row.cost), per_point),
            model.Cell(str(row.environments), few),
            str(row.refused),
            students,
        ]
        rows[-1] += map(str, (row.questions, len(row.projects), len(row.runs)))
    columns = ("Cost", "Environments", "Refused", "Students", "Questions", "Projects", "Runs")
    parts: list[model.Part] = [model.Table(("Author", gains.heading, "Verdict", *columns), rows)]
    lead = f"Version {table.version}. {describe_training(table.student, table.method, table.budget)}."
    label = f"Standings on {table.golden}, table {number}"
    return model.Section(table.golden, [*parts, model.Sentence(table.caution or "", "muted")], lead, label)


def _table(alike: list[Run], golden: str, version: str) -> Table:
    records: dict[str, _Record] = defaultdict(_Record)
    for run in alike:
        _enter(run, golden, records)
    rows = [_standing(name, record) for name, record in records.items() if record.students or record.refused]
    rows.sort(key=lambda row: 2 if row.gain is None else -row.gain)
    caution = _UNEVEN if len({tuple(row.projects) for row in rows}) > 1 else None
    found = {"golden": golden, "version": version, "rows": rows, "caution": caution}
    return Table.model_validate(training_of(alike[0]) | found)


def _enter(run: Run, golden: str, records: dict[str, _Record]) -> None:
    """Add a run's costs and refusals, and its scores if it finished."""
    contest, stages, suite = StoredContest.of(run), runs.stages(run.id), golden_stage(golden)
    wanted = [stage for stage in stages if stage.kind in (StageKind.AUTHORING, StageKind.SCREEN) or stage.name == suite]
    contrasts = Contrasts(contest, wanted + of_kind(stages, StageKind.PREFLIGHT))
    written, costs = {s.lane: s for s in of_kind(stages, StageKind.AUTHORING)}, environment_costs(run, contest)
    refused = {stage.lane for stage in of_kind(stages, StageKind.AUTHORING, StageKind.SCREEN) if _is_refused(stage)}
    for author in contest.authors:
        record = records[_identity(author, contest)]
        record.runs += [run.id] * (run.id not in record.runs)
        record.projects.add(loads(run.project).name)
        for entry in (
            entry for entry in plan.entries(contest) if entry.author == author.name and entry.name in written
        ):
            result = AuthoringResult.of(written[entry.name])
            origin = result.reused_from or run.id, author.name, entry.draw
            record.costs[origin] = max(record.costs.get(origin, 0.0), costs.get(entry.name, 0.0))
            record.refused.update([origin] * (entry.name in refused))
            for student in contrasts.students if run.status == "done" else ():
                scores, baseline = contrasts.scored(student.name, suite), contrasts.scored(BASELINE, suite)
                if (student.arm, student.environment) == (author.name, entry.name) and scores.keys() & baseline.keys():
                    own = record.students[content_hash(result.source)][student.seed]
                    own.add(scores, baseline, contrasts.divisor(suite))


def _is_refused(stage: Stage) -> bool:
    return bool(stage.error) and not Result.of(stage).retry


def _identity(author: AuthorSettings, contest: Contest) -> str:
    """Name the model behind the author where that is known, with all that changes how it writes."""
    ways = [recording(author.recording).writer if isinstance(author, RecordedAuthor) else author.name]
    if isinstance(author, EndpointAuthor):
        ways = [author.model, *[f"{author.reasoning_effort} effort"] * bool(author.reasoning_effort)]
        ways += [f"temperature {author.temperature}"] * (author.temperature is not None)
        ways += [f"request fields {content_hash(author.extra_body)[:6]}"] * bool(author.extra_body)
    ways += ["workbench"] * bool(contest.workbench and contest.workbench.serves(author.name))
    return ", ".join(ways + [f"best of {contest.drafts}"] * (contest.drafts > 1))


def _standing(author: str, record: _Record) -> Standing:
    environments, cost = [list(seeds.values()) for seeds in record.students.values()], sum(record.costs.values())
    found, kept = pooled(environments) if environments else (None, [])
    return Standing(
        author=author,
        cost=cost,
        cost_per_point=cost / len(environments) / (100 * found.gain) if cost and found and found.gain > 0 else None,
        environments=len(kept),
        refused=len(record.refused),
        students=sum(map(len, kept)),
        left_out=sum(map(len, environments)) - sum(map(len, kept)),
        projects=sorted(record.projects),
        runs=record.runs,
        **dict(found or {}),
    )
