"""The plain sentences of a report: its conclusion, and what a reader should bear in mind."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean

from builder.authoring.recordings import recording
from builder.authoring.settings import EndpointAuthor, RecordedAuthor
from builder.runs.benchmarks import writer_warnings
from builder.runs.contest import Contest
from builder.runs.plan import golden_stage
from builder.runs.results.model import Contrast, Learning
from builder.runs.results.scores import ENVIRONMENTS_TO_JUDGE_AN_AUTHOR
from builder.store import overview, runs
from builder.store.tables import Run

_FAIR_SPREAD = 1.02  # of the most tokens that a student trained on, over the fewest


def conclusion(arms: Sequence[Contrast], comparisons: Sequence[Contrast], over_placebo: Sequence[Contrast] = ()) -> str:
    """For one benchmark, from the authors' arms and the comparisons between them."""
    better, worse = ([arm.first for arm in arms if arm.verdict == verdict] for verdict in ("better", "worse"))
    both = [arm.first for arm in over_placebo if arm.verdict == "better" and arm.first in better]
    claims = [f"training on {_listed(both)} beat the baseline and the placebo"] if both else []
    if better := [name for name in better if name not in both]:
        claims.append(f"training on {_listed(better)} beat the baseline")
    claims += [f"training on {_listed(worse)} did worse than the baseline"] if worse else []
    sentence = " and ".join(claims) or "no author's training clearly beat the baseline"
    wins = [
        (c.first, c.second, c.about) if c.verdict == "better" else (c.second, c.first, c.about)
        for c in comparisons
        if c.verdict != "inconclusive"
    ]
    ranked = [
        f"{a} teaches better than {b}" if about == "authors" else f"{a}'s students beat {b}'s" for a, b, about in wins
    ]
    if comparisons:
        sentence += f"; {_listed(ranked)}" if ranked else "; this run cannot tell the authors' students apart"
    return f"{sentence[0].upper()}{sentence[1:]}."


def _phases(learning: Sequence[Learning]) -> str | None:
    """Which phase produced the gain of the authors' students, going by reward on their own environments."""
    if not learning:
        return None
    if not (rewarded := learning[0].reward_phase):
        return "All of the gain is the warm start's, so it measures each author's solve() and not its reward."
    if not (added := [row.over_warm_start for row in learning if row.over_warm_start]):
        return f"All of the gain is from {rewarded}, so it measures each author's reward."
    later = fmean(comparison.gain for comparison in added)
    first, clear = fmean(row.gain for row in learning) - later, sum(c.verdict == "better" for c in added)
    return (
        f"On their own environments, the warm start moved the students' reward by {100 * first:+.0f} points and "
        f"{rewarded} by {100 * later:+.0f} more. That further gain is clear for {clear} of {len(added)}."
    )


def _budgets(learning: Sequence[Learning]) -> Iterator[str]:
    spent = [row.tokens for row in learning]
    if spent and max(spent) > _FAIR_SPREAD * min(spent):
        yield (
            f"Training stops at the first step past its budget, so the students had from {min(spent):,} to "
            f"{max(spent):,} tokens, a difference of {max(spent) / min(spent) - 1:.0%}."
        )


def _stopping(looks: dict[str, list[int]], played: dict[str, int]) -> Iterator[str]:
    for golden, sizes in looks.items():
        if len(sizes) > 1 and golden in played:
            yield (
                f"{played[golden]} of the {sizes[-1]} questions of {golden} were played. The contest could stop after "
                f"{_listed(list(map(str, sizes[:-1])))}, and its intervals are widened for {len(sizes)} looks."
            )


def notes(run: Run, contest: Contest) -> Iterator[str]:
    recorded = {a.name: recording(a.recording) for a in contest.authors if isinstance(a, RecordedAuthor)}
    writers = {name: made.writer for name, made in recorded.items()}
    writers |= {a.name: f"{a.base_url} {a.model}" for a in contest.authors if isinstance(a, EndpointAuthor)}
    if recorded:
        yield f"Recorded model replies: {_listed(list(recorded))}."
    for writer, count in Counter(writers.values()).items():
        if count > 1:
            twins = _listed([name for name in writers if writers[name] == writer])
            yield f"One model wrote for {twins}, so a gap between them is not a gap between models."
    if contest.environments < ENVIRONMENTS_TO_JUDGE_AN_AUTHOR:
        few = "only one environment" if contest.environments == 1 else f"only {contest.environments} environments"
        yield f"Each author wrote {few}, so verdicts are about students. Judging authors takes three each."
    if len(contest.seeds) == 1:
        yield "There was only one training seed, so the intervals leave out the variation between training runs."
    if not contest.controls.placebo:
        yield "There was no placebo, so a gain may be the call format alone."
    if contest.inspection.override:
        yield f"The user overrode these inspection checks: {_listed(contest.inspection.override)}."
    yield from writer_warnings(contest)
    yield from _other_versions(run, contest)
    for golden in contest.golden:
        if times := times_scored(run.project_key, golden.label):
            yield times


def times_scored(project_key: str, golden: str) -> str | None:
    """Editing a spec after seeing its scores leaks the benchmark too, so the count is kept in view."""
    specs = runs.scored_specs(project_key, golden_stage(golden))
    if not specs:
        return None
    sentence = f"This project has been scored on {golden} {'once' if len(specs) == 1 else f'{len(specs)} times'}"
    if len(set(specs)) == 1:
        return f"{sentence}."
    return (
        f"{sentence}, with {len(set(specs))} different specs. Editing a spec after seeing its scores leaks the "
        "benchmark."
    )


def _other_versions(run: Run, contest: Contest) -> Iterator[str]:
    others = overview.versions()
    for name in dict.fromkeys(golden.name for golden in contest.golden):
        version = run.versions.get(name)
        if count := sum(other.get(name, version) != version for other in others):
            yield (
                f"This run used version {version} of {name}. {count} other run{'s' * (count > 1)} used a different "
                "version, and scores of different versions cannot be compared."
            )


def _listed(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
