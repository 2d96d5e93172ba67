"""The plain sentences of a report: its conclusion, and what a reader should bear in mind."""

from collections import Counter
from collections.abc import Iterator, Sequence

from builder.authoring.recordings import recording
from builder.authoring.settings import EndpointAuthor, RecordedAuthor
from builder.runs.benchmarks import writer_warnings
from builder.runs.contest import Contest
from builder.runs.plan import golden_stage
from builder.runs.results.model import Contrast
from builder.runs.results.scores import ENVIRONMENTS_TO_JUDGE_AN_AUTHOR
from builder.store import overview, runs
from builder.store.tables import Run


def conclusion(arms: Sequence[Contrast], comparisons: Sequence[Contrast]) -> str:
    """For one benchmark, from the authors' arms and the comparisons between them."""
    better, worse = ([arm.first for arm in arms if arm.verdict == verdict] for verdict in ("better", "worse"))
    claims = [f"training on {_listed(better)} beat the baseline"] if better else []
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
