"""Joining the halves: an author's duel environments in a contest, and whether hint lift foretold the gain."""

from statistics import fmean

from pydantic import BaseModel

from blocks.project import Project, loads
from blocks.support.errors import TeachbackError
from blocks.support.files import digest, suggest, validate
from builder.contest import Contest
from builder.contest.subject import bare_project
from builder.duel.record import Record
from builder.engine.stages import TrainabilityResult, of_kind
from builder.home import home
from builder.store import runs
from builder.store.keys import StageKind
from builder.store.tables import Run
from builder.study.creation import create_run
from students.environments.contract import load
from students.types import Limits

FROM_DUEL = "duel:"  # and the duel's id make the contest's project key
FEWEST_POINTS = 5  # below this, not even a perfect ordering has p < 0.05


class Point(BaseModel):
    """One author. The lift is the untrained student's own, in mean reward, on the environments it then trained on."""

    author: str
    contest: str
    hint_lift: float
    gain: float
    interval: tuple[float, float]
    level: float = 0.95


class Plot(BaseModel):
    student: str
    golden: str
    points: list[Point]
    reading: str


def send(run_id: str, author: str, **settings: object) -> Run:
    """Store a contest on the author's scored environments. `settings` are a contest's, such as `student`."""
    return create_from(run_id, *planned_contest(run_id, author, **settings))


def create_from(run_id: str, contest: Contest, project: Project) -> Run:
    """Store a contest that names this duel as the one that wrote its environments."""
    return create_run(contest, project, FROM_DUEL + run_id, history={"duel": run_id})


def planned_contest(run_id: str, author: str, **settings: object) -> tuple[Contest, Project]:
    record = Record(run_id)
    if author not in (authors := [entry.name for entry in record.duel.authors]):
        raise TeachbackError(f"This duel has no author {author!r}. {suggest(author, authors)}")
    modules = [load(version.source) for version in record.scored.values() if version.entry.author == author]
    sources = [module.source for module in modules if module.has_solve]
    if not sources:
        raise TeachbackError(f"{author} has no accepted environment with a solve(), which training needs.")
    paths = [home("runs", run_id, "environments") / f"{digest(source)[:16]}.py" for source in sources]
    for path, source in zip(paths, sources, strict=True):
        path.write_text(source, encoding="utf-8")
    limits = {name: max(usual, getattr(record.duel.limits, name)) for name, usual in Limits()}  # benchmarks need these
    values = {
        "name": f"{author}, from {record.run.name}",
        "project": record.duel.project or "",
        "authors": [{"kind": "file", "name": author, "path": paths}],
        "environments": len(paths),
        "repairs": 0,
        # A duel pays for a right answer however it was reached, whatever its project's spec requires.
        "inspection": {"trainability": True, "override": ["no_lookups"]},
        "limits": limits,
        "decoding": {"describe_tools": record.duel.decoding.describe_tools},
    }
    contest = validate(Contest, values | {k: v for k, v in settings.items() if v is not None}, "The contest")
    return contest, _project_of(record.run)


def _project_of(duel: Run) -> Project:
    return loads(duel.project) if duel.project else bare_project(duel.name or duel.id)


def contests(run_id: str) -> list[Run]:
    """Return the contests that were started from this duel, newest first."""
    return [run for run in runs.every() if run.history.get("duel") == run_id]


def plots(run_id: str) -> list[Plot]:
    """One for each student model and benchmark, with each author's newest finished contest."""
    from builder.reports.report import report  # SciPy is slow to import

    found: dict[tuple[str, str], dict[str, Point]] = {}
    for run in (run for run in contests(run_id) if run.status == "done"):
        results, author = report(run.id, diagnosed=False), run.settings["authors"][0]["name"]
        for arm in (arm for arm in results.arms if arm.first == author):
            trained = {row.environment for row in results.leaderboard if row.author == author}
            probes = of_kind(runs.stages(run.id), StageKind.TRAINABILITY)
            lifts = [TrainabilityResult.of(stage).hint_lift for stage in probes if stage.lane in trained]
            if not lifts:  # the contest did not measure trainability
                continue
            point = Point(
                author=author,
                contest=run.id,
                hint_lift=fmean(lifts),
                **arm.model_dump(include={"gain", "interval", "level"}),
            )
            found.setdefault((results.student, arm.golden), {}).setdefault(author, point)
    return [
        Plot(student=student, golden=golden, points=list(points.values()), reading=reading(list(points.values())))
        for (student, golden), points in found.items()
    ]


def reading(points: list[Point]) -> str:
    from scipy.stats import kendalltau

    counted = f"{len(points)} point{'s' * (len(points) != 1)}"
    lifts, gains = [point.hint_lift for point in points], [point.gain for point in points]
    if len(points) < FEWEST_POINTS:
        return f"{counted}: too few to say whether hint lift foretells gain. That takes at least {FEWEST_POINTS}."
    if len(set(lifts)) == 1 or len(set(gains)) == 1:
        return f"{counted}, which do not vary on both axes, so they say nothing about hint lift and gain."
    tau, p = kendalltau(lifts, gains)
    found = f"higher hint lift went with {'higher' if tau > 0 else 'lower'} gain" if p < 0.05 else "no clear relation"
    return f"{counted}: {found} (Kendall's τ = {tau:.2f}, p = {p:.3f})."
