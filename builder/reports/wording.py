"""The plain sentences of a report: its conclusion, and what a reader should bear in mind."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from statistics import fmean

from blocks import spec
from blocks.project import loads
from blocks.settings import with_train
from builder.authoring.recordings import Recording, recording
from builder.authoring.settings import EndpointAuthor, RecordedAuthor
from builder.contest.contrasts import ENVIRONMENTS_TO_JUDGE_AN_AUTHOR, Contrast
from builder.contest.plan import WARM_START, entries, without
from builder.contest.stored import StoredContest
from builder.engine.benchmarks import writer_warnings
from builder.engine.failures import failed_episodes
from builder.engine.stages import AuthoringResult, MethodResult, TrainingResult, is_done, of_kind
from builder.reports.figures import counted, listed, points, whole_points
from builder.reports.model import Learning
from builder.store import overview, runs
from builder.store.keys import StageKind, golden_stage
from builder.store.tables import Run, Stage
from golden.statistics import LOOK_SHARES
from students.training.methods import METHODS

_MOST_NAMED = 6
_FAIR_SPREAD = 1.02  # of the most tokens that a student trained on, over the fewest


def conclusion(arms: Sequence[Contrast], comparisons: Sequence[Contrast], over_placebo: Sequence[Contrast] = ()) -> str:
    """Word one benchmark's conclusion from the authors' arms and the comparisons between them."""
    better, worse = ([arm.first for arm in arms if arm.verdict == verdict] for verdict in ("better", "worse"))
    both = [arm.first for arm in over_placebo if arm.verdict == "better" and arm.first in better]
    claims = [f"training on {listed(both)} beat the baseline and the placebo"] if both else []
    if better := [name for name in better if name not in both]:
        claims.append(f"training on {listed(better)} beat the baseline")
    claims += [f"training on {listed(worse)} did worse than the baseline"] if worse else []
    withheld = [arm.first for arm in arms if arm.withheld]
    others = "no other author's" if withheld else "no author's"
    claims = claims or [f"{others} training clearly beat the baseline"] * (len(withheld) < max(1, len(arms)))
    unjudged = [f"failed episodes leave no verdict on {listed(withheld)}"] if withheld else []
    sentence = "; ".join(unjudged + [" and ".join(claims)] * bool(claims))
    wins = [
        (c.first, c.second, c.about) if c.verdict == "better" else (c.second, c.first, c.about)
        for c in comparisons
        if c.verdict != "inconclusive"
    ]
    ranked = [
        f"{a} teaches better than {b}" if about == "authors" else f"{a}'s students beat {b}'s" for a, b, about in wins
    ]
    if ranked:
        sentence += f"; {listed(ranked)}"
    if open_pairs := [f"{c.first} against {c.second}" for c in comparisons if c.withheld]:
        sentence += f"; failed episodes leave no verdict on {listed(open_pairs)}"
    elif comparisons and all(contrast.one_seed for contrast in comparisons):
        sentence += "; one seed cannot rank the authors' students"
    elif comparisons and not ranked:
        sentence += "; this run cannot tell the authors' students apart"
    return f"{sentence[0].upper()}{sentence[1:]}."


def phases(learning: Sequence[Learning]) -> str | None:
    """Say what each phase of training did for the authors' students, going by reward on their own environments."""
    if not learning:
        return None
    rewarded = learning[0].reward_phase
    if both := [(row.gain, row.over_warm_start) for row in learning if row.over_warm_start]:
        later = fmean(added.gain for _, added in both)
        first, clear = fmean(gain for gain, _ in both) - later, sum(added.verdict == "better" for _, added in both)
        return (
            f"On their own environments, the warm start moved the students' reward by {whole_points(first)}, and "
            f"{rewarded} then by {points(later, 0)}. It clearly added to {clear} of {len(both)} students."
        )
    if rewarded:
        return f"The students learnt by {rewarded}, so this run measures each author's reward."
    names = list(learning[0].after)
    phase = "a warm start" if names == [WARM_START] else listed(names)
    return f"The students learnt only by {phase}, so this run measures each author's solve() and not its reward."


def failed_work(failed: Sequence[Stage]) -> Iterator[str]:
    """What a resume would try again, in a run of any kind."""
    lost = [f"{n:,} of {stage.lane}'s episodes in “{stage.name}”" for stage in failed if (n := failed_episodes(stage))]
    lost = [f"{stage.lane}'s {stage.name}" for stage in failed if stage.error] + lost
    if lost:
        named = [*lost[:_MOST_NAMED], f"{len(lost) - _MOST_NAMED} more"] if len(lost) > _MOST_NAMED else lost
        yield f"These failed, and count for no one: {listed(named)}. Resuming the run tries them again."


def measured(recipe: MethodResult, contest: StoredContest, stages: list[Stage]) -> Iterator[str]:
    """Say what was measured as the run began, and which environments came too late to count."""
    method = METHODS[recipe.method].wording.label if recipe.method in METHODS else recipe.method
    solved = f"as the untrained student solved {recipe.success or 0:.0%} of the authors' tasks"
    found = {
        f"the method ({method}), {solved}": recipe.success is not None,
        f"a budget of {recipe.budget or 0:,} tokens": recipe.budget,
        f"{100 * (recipe.warm_start_share or 0):g}% of the budget for the warm start": recipe.warm_start_share,
        **{f"a rate of {rate:.2g} for {phase}": rate for phase, rate in recipe.rates.items()},
        f"turns of up to {recipe.max_turn_tokens} tokens": recipe.max_turn_tokens,
        f"a stop after {recipe.max_idle_calls} idle calls": recipe.max_idle_calls,
    }
    if said := [words for words, value in found.items() if value]:
        yield f"Measured as the run began, for every student alike: {'; '.join(said)}."
    accepted = {stage.lane for stage in of_kind(stages, StageKind.SCREEN) if is_done(stage)}
    late = [e.name for e in entries(contest) if e.author and e.name in accepted - set(recipe.environments)]
    if said and late:
        yield f"{listed(late)} came after that was measured."


def waited(contest: StoredContest, unsettled: bool, withheld: bool) -> Iterator[str]:
    """Say why a run that chose its own size stopped where it did."""
    if not contest.looks:
        return
    most, number = len(LOOK_SHARES), contest.looks.number
    settled = "only failed episodes left a verdict open" if withheld else "every verdict was in"
    why = settled if not unsettled else "it had no look left" if number == most else None
    why = why or f"nothing that fitted in its wait of {contest.wait:g} minutes would have settled more"
    yield (
        f"The run stopped at look {number} of at most {most}, with {len(contest.seeds)} seeds, because {why}. "
        "Its looks share the 5% chance of a false verdict, so each has wider intervals."
    )


def token_spread(stages: list[Stage]) -> str | None:
    """A sentence on how far the tokens differ of the students that have finished training, if by over 2%."""
    phases, spent = of_kind(stages, StageKind.TRAINING), Counter[str]()
    unfinished = {stage.lane for stage in phases if not is_done(stage)}
    for stage in (stage for stage in phases if stage.lane not in unfinished):
        spent[stage.lane] += TrainingResult.of(stage).tokens
    least, most = min(spent.values(), default=0), max(spent.values(), default=0)
    if not least or most <= _FAIR_SPREAD * least:
        return None
    return (
        f"Training stops at the first step past its budget, so the students had from {least:,} to {most:,} tokens, a "
        f"difference of {most / least - 1:.0%}."
    )


def repeats(contest: StoredContest, stages: list[Stage]) -> Iterator[str]:
    sources = {s.lane: AuthoringResult.of(s).source for s in of_kind(stages, StageKind.AUTHORING) if is_done(s)}
    written = Counter((entry.author, sources[entry.name]) for entry in entries(contest) if entry.name in sources)
    if authors := list(dict.fromkeys(str(author) for (author, _), count in written.items() if count > 1)):
        yield f"{listed(authors)} sent the same module more than once. It counts as one environment."


def contributions(contrasts: Sequence[Contrast], environments: Sequence[str]) -> Iterator[str]:
    """Which environment earned a curriculum's gain, going by the students that trained without each."""
    for golden, name in dict.fromkeys((contrast.golden, contrast.first) for contrast in contrasts):
        own = [c for c in contrasts if (c.golden, c.first) == (golden, name)]
        beaten = {contrast.second for contrast in own if contrast.verdict == "better"}
        if earned := [left for left in environments if without(name, left) in beaten]:
            yield f"On {golden}, {name} does clearly worse without {listed(earned)}."
        else:
            yield f"On {golden}, {name} does not do clearly worse without any one of its environments."


def stopping(looks: dict[str, list[int]], played: dict[str, int]) -> Iterator[str]:
    for golden, sizes in looks.items():
        if len(sizes) > 1 and golden in played:
            yield (
                f"{played[golden]} of the {sizes[-1]} questions of {golden} were played. The contest could stop after "
                f"{listed(list(map(str, sizes[:-1])))}, and its intervals are widened for {len(sizes)} looks."
            )


def about_recordings(run_id: str, recorded: Mapping[str, Recording]) -> Iterator[str]:
    """Name a run's recorded authors, and those of them that wrote for another prompt than the run's own."""
    if not recorded:
        return
    yield f"Recorded model replies: {listed(list(recorded))}."
    attempts = runs.attempts(run_id)
    if others := [name for name, made in recorded.items() if made.answered_other_prompts(attempts)]:
        yield (
            f"The replies of {listed(others)} were recorded for a different prompt, so they take no account of what "
            "is new in this run's."
        )


def notes(run: Run, contest: StoredContest) -> Iterator[str]:
    recorded = {a.name: recording(a.recording) for a in contest.authors if isinstance(a, RecordedAuthor)}
    writers = {name: made.writer for name, made in recorded.items()}
    writers |= {a.name: f"{a.base_url} {a.model}" for a in contest.authors if isinstance(a, EndpointAuthor)}
    yield from about_recordings(run.id, recorded)
    for writer, count in Counter(writers.values()).items():
        if count > 1:
            twins = listed([name for name in writers if writers[name] == writer])
            yield f"One model wrote for {twins}, so a gap between them is not a gap between models."
    if contest.environments < ENVIRONMENTS_TO_JUDGE_AN_AUTHOR:
        few = "only one environment" if contest.environments == 1 else f"only {contest.environments} environments"
        yield f"Each author wrote {few}, so verdicts are about students. Judging authors takes three each."
    if len(contest.seeds) == 1:
        yield "There was only one training seed, so a student's interval leaves out the luck of training."
    if not contest.controls.placebo:
        yield "There was no placebo, so a gain may be the call format alone."
    if contest.workbench:
        served = listed(
            [author.name for author in contest.authors if contest.workbench.serves(author.name)] or ["Nobody"]
        )
        bench = contest.workbench
        trials = f"{bench.trials} trial trainings of {bench.trial_budget:,} tokens"
        yield f"{served} had the workbench: {bench.rounds} replies and {trials}."
    if contest.drafts > 1:
        yield f"Each environment is the best of {contest.drafts} drafts, by inspection and trainability."
    if contest.grown:
        yield (
            f"This run grew from run {contest.grown.run}. It is look {contest.grown.look} at the same students, so "
            "the intervals of its gains are widened."
        )
    yield from _other_versions(run, contest)
    yield from (times for golden in contest.golden if (times := times_scored(run.project_key, golden.label)))
    yield from _waived(contest)


def warnings(run: Run, contest: StoredContest) -> Iterator[str]:
    """Yield those of the notes that could make the answer misleading."""
    yield from _waived(contest)
    for golden in contest.golden:
        if len(set(_specs_scored(run.project_key, golden.label))) > 1:
            yield times_scored(run.project_key, golden.label) or ""


def given_away(contest: StoredContest) -> Iterator[str]:
    for golden, keys in contest.seen_in_training.items():
        if keys:
            yield f"No score counts {counted(len(keys), 'question')} of {golden} that training gave away."


def _waived(contest: StoredContest) -> Iterator[str]:
    yield from given_away(contest)
    if contest.inspection.override:
        yield f"The user overrode these inspection checks: {listed(contest.inspection.override)}."
    yield from writer_warnings(contest)


def _specs_scored(project_key: str, golden: str) -> list[str]:
    return list(map(_without_training, runs.scored_projects(project_key, golden_stage(golden))))


def times_scored(project_key: str, golden: str) -> str | None:
    """Editing a spec after seeing its scores leaks the benchmark too, so the count is kept in view."""
    if not (specs := _specs_scored(project_key, golden)):
        return None
    sentence = f"This project has been scored on {golden} {'once' if len(specs) == 1 else f'{len(specs)} times'}"
    if len(set(specs)) == 1:
        return f"{sentence}."
    return (
        f"{sentence}, with {len(set(specs))} different specs. Editing a spec after seeing its scores leaks the "
        "benchmark."
    )


@lru_cache(64)
def _without_training(project: str) -> str:
    """The spec of a project file, with its student, method and budget the same as in any other."""
    return spec.render(with_train(loads(project), student="any", method="auto", budget=1))


def _other_versions(run: Run, contest: StoredContest) -> Iterator[str]:
    others = overview.versions()
    for name in dict.fromkeys(golden.name for golden in contest.golden):
        version = run.versions.get(name)
        if count := sum(other.get(name, version) != version for other in others):
            yield (
                f"This run used version {version} of {name}. {count} other run{'s' * (count > 1)} used a different "
                "version, and scores of different versions cannot be compared."
            )
