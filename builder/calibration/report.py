"""A calibration's results, from the stored episodes of its contests. Scores are fractions."""

from collections.abc import Iterable, Mapping
from itertools import combinations
from statistics import fmean

from pydantic import BaseModel

from builder.calibration import page
from builder.calibration.record import describe_training
from builder.calibration.settings import SOUND, Calibration, LeftOut, Rung, Subject
from builder.contest import CONTEST, plan
from builder.contest.stored import StoredContest
from builder.engine.children import contests_of
from builder.engine.stages import AuthoringResult
from builder.engine.status import run_status
from builder.reports.document import Document, Presentable, Sheet
from builder.store import episodes, runs
from builder.store.keys import StageKind, golden_stage
from golden import ordering as ladder
from golden.benchmark import LIKELIHOOD
from golden.ordering import Pair, Students
from students.environments.flaws import FLAWS


class RungResult(BaseModel):
    environment: str
    flaw: str
    size: float
    place: str | None  # "tasks" or "reward"
    score: float
    scores: list[float]  # by seed
    likelihood: float | None
    seen: bool | None  # whether the sound copies' students, together, clearly beat this one's
    refused_by: list[str]  # the checks of inspection that would have kept it out of a contest


class Forecast(BaseModel):
    seeds: int
    questions: int
    detectable: float  # the gap between two environments that would be called four times in five


class Tally(BaseModel):
    """A pair is a sound copy and a flawed one, or two sizes of one flaw."""

    pairs: int
    right: float | None  # the share that the score puts in the right order
    right_by_likelihood: float | None
    called: float | None  # the share that get the right verdict
    called_wrongly: float | None
    sound_students: int
    null_pairs: int  # of arms drawn from the sound copies' students
    false_wins: float | None  # the share of those that get a verdict
    seed_correlation: float | None  # between the scores of two sound copies' students that share a seed


class SubjectResult(Tally):
    environment: str
    golden: str
    contest: str
    smallest_seen: dict[str, float | None]  # by flaw: the size from which every larger one is seen too
    forecasts: list[Forecast]
    left_out: list[LeftOut]  # copies that would not have had their flaw, or that the contest refused


class CalibrationReport(Tally, Presentable):
    run: str
    name: str
    status: str
    error: str | None
    rungs: list[RungResult]
    subjects: list[SubjectResult]
    by_place: dict[str, Tally]
    conclusion: str
    tested: str  # a sentence on whose settings it tests

    def document(self) -> Document:
        return page.document(self)

    def sheet(self) -> Sheet:
        return page.sheet(self)


class _Scored:
    """The students of one subject's contest that have been scored, by rung."""

    def __init__(self, subject: Subject, contest_id: str) -> None:
        self.subject, self.contest_id = subject, contest_id
        contest = StoredContest.of(runs.get(contest_id))
        finished = [stage for stage in runs.stages(contest_id) if stage.finished]
        self._stages = {(stage.lane, stage.name): stage for stage in finished if not stage.error}
        self._refused = [
            LeftOut(name=stage.lane, reason=stage.error)
            for stage in finished
            if stage.error and stage.lane != CONTEST and stage.kind in (StageKind.AUTHORING, StageKind.SCREEN)
        ]
        self.seeds, suite = len(contest.seeds), golden_stage(subject.golden.label)
        self.scores: dict[Rung, Students] = {}
        self.likelihoods: dict[Rung, Students] = {}
        for rung in subject.rungs:
            stages = [self._stages.get((student.name, suite)) for student in plan.students(contest, [rung.name])]
            played = episodes.outcomes_of([stage for stage in stages if stage])
            scores = [{o.key: o.score for o in own if o.score is not None} for own in played]
            values = [
                {o.key: o.measures[LIKELIHOOD]["value"] for o in own if LIKELIHOOD in o.measures} for own in played
            ]
            for kept, students in ((self.scores, scores), (self.likelihoods, values)):
                if len(students) == self.seeds and all(students):
                    kept[rung] = students
        self.sound_copies = [students for rung, students in self.scores.items() if rung.flaw == SOUND]
        self.sound = [student for students in self.sound_copies for student in students]

    def rung(self, rung: Rung) -> RungResult:
        students, likelihoods = self.scores[rung], self.likelihoods.get(rung)
        flawed = rung.flaw != SOUND
        return RungResult(
            environment=self.subject.name,
            flaw=rung.flaw,
            size=rung.size,
            place=FLAWS[rung.flaw].place if flawed else None,
            score=ladder.mean_score(students),
            scores=[ladder.mean_score([student]) for student in students],
            likelihood=ladder.mean_score(likelihoods) if likelihoods else None,
            seen=ladder.verdict((self.sound, students)) == "better" if flawed and self.sound else None,
            refused_by=AuthoringResult.of(self._stages[rung.name, StageKind.AUTHORING]).failed_checks,
        )

    def result(self) -> SubjectResult:
        smallest: dict[str, float | None] = {}
        for flaw in FLAWS:
            seen = {rung.size: self.rung(rung).seen for rung in self.scores if rung.flaw == flaw}
            if seen:
                smallest[flaw] = min((s for s in seen if all(seen[t] for t in seen if t >= s)), default=None)
        questions = max((len(student) for student in self.sound), default=0)
        plans = [(max(2, self.seeds) * k, questions * n) for k, n in ((1, 1), (1, 4), (2, 1), (2, 4), (4, 4))]
        groups = [students for rung, students in self.scores.items() if rung.flaw != SOUND] + [self.sound]
        gaps = ladder.detectable_gaps(list(filter(None, groups)), _pairs(self.scores), plans)
        # More questions leave fewer degrees of freedom, but one can always ignore them.
        gaps = {(k, n): min(gap for (j, m), gap in gaps.items() if j == k and m <= n) for k, n in gaps}
        return SubjectResult(
            environment=self.subject.name,
            golden=self.subject.golden.label,
            contest=self.contest_id,
            smallest_seen=smallest,
            forecasts=[Forecast(seeds=k, questions=n, detectable=gap) for (k, n), gap in gaps.items()],
            left_out=[*self.subject.left_out, *self._refused],
            **dict(_tally([self])),
        )


def report(run_id: str) -> CalibrationReport:
    """An unfinished calibration reports the copies whose students have all been scored."""
    run, contests = runs.get(run_id), contests_of(run_id)
    calibration = Calibration.of(run)
    scored = [_Scored(s, contests[s.name]) for s in calibration.subjects if s.name in contests]
    whole = _tally(scored)
    return CalibrationReport(
        run=run.id,
        name=run.name,
        status=run_status(run),
        error=run.error,
        rungs=[subject.rung(rung) for subject in scored for rung in subject.scores],
        subjects=[subject.result() for subject in scored],
        by_place={place: _tally(scored, place) for place in ("tasks", "reward")},
        conclusion=_conclusion(whole),
        tested=tested(calibration),
        **dict(whole),
    )


def tested(calibration: Calibration) -> str:
    """Say whose settings a calibration tests."""
    if "student" not in (training := calibration.training):
        return "It tests the default settings, which are those of a contest that sets nothing."
    whose = f"run {calibration.like}" if calibration.like else "one contest"
    how = describe_training(training["student"], training["method"], training["budget"])
    return f"It tests the settings of {whose}: {how}."


def _pairs(students: Mapping[Rung, Students], place: str | None = None) -> list[Pair]:
    return [
        (students[better], students[worse])
        for better, worse in combinations(sorted(students, key=lambda rung: rung.size), 2)
        if worse.flaw != SOUND and better.flaw in (SOUND, worse.flaw) and place in (None, FLAWS[worse.flaw].place)
    ]


def _tally(scored: list[_Scored], place: str | None = None) -> Tally:
    pairs = [pair for subject in scored for pair in _pairs(subject.scores, place)]
    verdicts = [ladder.verdict(pair) for pair in pairs]
    null = [verdict for subject in scored for verdict in ladder.null_verdicts(subject.sound, subject.seeds)]
    return Tally(
        pairs=len(pairs),
        right=_share(map(ladder.ordered_rightly, pairs)),
        right_by_likelihood=_share(ladder.ordered_rightly(p) for s in scored for p in _pairs(s.likelihoods, place)),
        called=_share(verdict == "better" for verdict in verdicts),
        called_wrongly=_share(verdict == "worse" for verdict in verdicts),
        sound_students=sum(len(subject.sound) for subject in scored),
        null_pairs=len(null),
        false_wins=_share(verdict != "inconclusive" for verdict in null),
        seed_correlation=ladder.seed_correlation([pair for s in scored for pair in combinations(s.sound_copies, 2)]),
    )


def _share(outcomes: Iterable[bool]) -> float | None:
    return fmean(listed) if (listed := list(outcomes)) else None


def _conclusion(tally: Tally) -> str:
    if tally.right is None:
        return "No pair of copies has been scored."
    sentence = (
        f"The score put {tally.right:.0%} of {tally.pairs} pairs in the right order. {tally.called:.0%} got the "
        f"right verdict and {tally.called_wrongly:.0%} the wrong one."
    )
    if tally.false_wins is not None:
        sentence += (
            f" Identical copies gave {tally.false_wins:.1%} false wins in {tally.null_pairs} comparisons among "
            f"{tally.sound_students} sound students."
        )
    if tally.seed_correlation is not None:
        sentence += f" The scores of sound students that share a seed correlate at {tally.seed_correlation:.2f}."
    if tally.right_by_likelihood is not None:
        sentence += f" The oracle's likelihood ordered {tally.right_by_likelihood:.0%} of the pairs rightly."
    return sentence
