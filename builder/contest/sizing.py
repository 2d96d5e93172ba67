"""A contest's size: the seeds and questions that it starts with, and those that it adds while it is unsettled."""

from itertools import count, islice

from blocks.project import Project
from blocks.support.errors import RunCommand, TeachbackError
from builder.contest import Contest
from builder.contest.stored import Looks, StoredContest
from builder.engine.benchmarks import catalog, open_golden, own_benchmark
from builder.engine.settings import Golden

FIRST_SEEDS, FIRST_QUESTIONS = (0, 1, 2), 48


def sized(contest: Contest, project: Project, waits: bool = True) -> StoredContest:
    """Return the contest with its benchmark, and the size of its first look. Unless it `waits`, there is just one."""
    golden = contest.golden or _own(contest, project)
    if not waits:
        return StoredContest(**dict(contest) | {"golden": golden, "seeds": contest.seeds or FIRST_SEEDS})
    free = [one.label for one in golden if one.sample is None and available(one) > FIRST_QUESTIONS]
    paid = contest.tinker or contest.judge or contest.user  # then more students would cost more than was estimated
    looks = Looks(seeds=not (contest.seeds or paid or contest.environments > 1), benchmarks=tuple(free))
    changes = {
        "golden": tuple(_sample(one, FIRST_QUESTIONS) if one.label in free else one for one in golden),
        "seeds": contest.seeds or FIRST_SEEDS,
        "looks": looks if contest.wait and (looks.seeds or free) else None,
    }
    return StoredContest(**dict(contest) | changes)


def as_asked(contest: StoredContest) -> Contest:
    """Return the contest without its run's history, or the seeds and questions that its run chose."""
    asked, looks = {name: getattr(contest, name) for name in Contest.model_fields}, contest.looks
    if looks:
        asked["golden"] = tuple(_sample(g, None) if g.label in looks.benchmarks else g for g in contest.golden)
        asked["seeds"] = () if looks.seeds else contest.seeds
    return Contest(**asked)


def enlarged(contest: StoredContest, seeds: int, times: float) -> StoredContest:
    """Return the contest at its next look, with so many seeds in all, and `times` the questions where it may add."""
    assert contest.looks is not None
    free = [one for one in contest.golden if one.label in contest.looks.benchmarks]
    sizes = {one.label: min(available(one), round(times * (one.sample or 0))) for one in free}
    looks = {"number": contest.looks.number + 1, "played": {one.label: one.sample for one in free}}
    changes = {
        "golden": tuple(_sample(one, sizes.get(one.label, one.sample)) for one in contest.golden),
        "seeds": more_seeds(contest, seeds - len(contest.seeds)),
        "looks": contest.looks.model_copy(update=looks),
    }
    return contest.model_copy(update=changes)


def more_seeds(contest: Contest, number: int) -> tuple[int, ...]:
    return (*contest.seeds, *islice((seed for seed in count() if seed not in contest.seeds), number))


def available(golden: Golden) -> int:
    return len(open_golden(_sample(golden, None))[1])


def _own(contest: Contest, project: Project) -> tuple[Golden, ...]:
    if own := own_benchmark(project):
        return (own,)
    if contest.draft_only:
        return ()
    if not contest.project:
        raise TeachbackError("The contest has no project, and so no benchmark of its own. Name the one to score on.")
    for exam in catalog().exams_of(project.name):
        open_golden(Golden(name=exam))  # which says why it cannot score yet
    raise TeachbackError(
        f"No installed benchmark has the tools of {project.name}. Name the golden benchmark to score on, or have a "
        "model draft an exam.",
        RunCommand(f"golden add NAME --project {contest.project}"),
    )


def _sample(golden: Golden, size: int | None) -> Golden:
    return golden.model_copy(update={"sample": size})
