"""Growing a finished contest into a new run, which starts with all the old one's work and pays only for the rest."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from blocks.support.errors import TeachbackError
from blocks.support.files import Strict, read_toml, validate
from builder.authoring.recordings import recording
from builder.authoring.settings import AuthorSettings
from builder.contest import CONTEST, Contest, bare_names, located, plan
from builder.contest.outlook import uses_of
from builder.contest.sizing import as_asked, more_seeds
from builder.contest.stored import StoredContest
from builder.contest.subject import Subject
from builder.engine.benchmarks import open_golden, open_pinned, reopened
from builder.engine.copying import copy_stage
from builder.engine.estimates import completed
from builder.engine.kinds import run_of_kind
from builder.engine.players import require_authors
from builder.engine.settings import Golden
from builder.engine.shared_ledger import spent_by
from builder.engine.stages import PreflightResult, of_kind
from builder.engine.status import new_id, package_versions
from builder.store import runs
from builder.store.keys import BASELINE, Lane, StageKind
from builder.store.tables import Run, Stage
from students.policies.hosted.spending import Cap, Spend

_REOPENED: dict[str, Any] = {"finished": False, "started_at": None, "result": {}}


class Growth(Strict):
    """What to add to a finished run. The counts are additions, not totals."""

    authors: tuple[AuthorSettings, ...] = ()
    golden: tuple[Golden, ...] = ()
    seeds: int = Field(default=0, ge=0, le=32)
    environments: int = Field(default=0, ge=0)  # for each author
    questions: int = Field(default=0, ge=0)  # of each benchmark that has them left

    _golden_by_name = field_validator("golden", mode="before")(bare_names)


def read_growth(path: Path) -> Growth:
    growth = read_toml(Growth, path)
    return growth.model_copy(update={"authors": tuple(located(author, path.parent) for author in growth.authors)})


def grow(run_id: str, growth: Growth) -> Run:
    """Store the grown run, which is not yet started. The old one stays as it is."""
    old, stages = run_of_kind(run_id, "contest"), runs.stages(run_id)
    if old.status != "done":
        raise TeachbackError(f"Only a finished contest can grow, and run {run_id} is {old.status}.")
    before = StoredContest.of(old)
    old.versions |= {name: one.version for name, one in reopened(before.golden, old.versions).items()}
    after = grown_contest(old, before, growth, stages)
    require_authors(after.endpoints(), growth.authors, recording)
    replace(Subject.of(old), contest=after.model_copy(update={"authors": growth.authors})).require_recordings()
    versions = old.versions | package_versions() | {g.name: open_golden(g)[0].version for g in growth.golden}
    same = old.model_dump(include={"project", "project_key", "spec", "spec_hash"}) | after.columns()
    same["cap"] = _cap_left(old, after)
    # Until it has everything it shows as failed, so that a kill here leaves nothing that looks whole.
    cut = "It was stopped while it was being grown. Delete it, and grow again."
    new = runs.put(Run(id=new_id(), name=_name(old, growth), versions=versions, status="failed", error=cut, **same))
    lanes, played = _lanes_kept(before, after), after.played_before
    longer = [g.label for g in after.golden if g.label in played and g.sample != played[g.label]]
    for stage in (stage for stage in stages if not _is_due_again(stage, growth)):
        key = stage.key
        lane, on = lanes.get(key.lane, key.lane), key.on and lanes.get(key.on, key.on)
        if lane and (on or not key.on):
            changes = _REOPENED if key.golden in longer and not stage.error else {}
            copy_stage(stage, new.id, replace(key, lane=lane, on=on), **changes)
    for relative in _family(old):
        runs.change(relative.id, history=relative.history | {"last_look": after.look})
    runs.change(new.id, status="queued", error=None)
    return runs.get(new.id)


def _family(run: Run) -> list[Run]:
    """The runs that share students with this one: the first that it grew from, and all that grew from that."""
    first = run.history.get("family", run.id)
    return [other for other in runs.every() if other.history.get("family", other.id) == first]


def _cap_left(run: Run, grown: StoredContest) -> dict[str, Any]:
    """A grown run gets what its family has left of the user's cap, and its own estimate for what that does not hold."""
    spent = sum(map(spent_by, _family(run)), Spend())
    left = {name: max(0, most - getattr(spent, name)) for name, most in grown.cap.limits().items()}
    cap = Cap(cost=left.get("cost"), tokens=left.get("tokens", left.get("unpriced")))
    return completed(cap, uses_of(run, as_asked(grown))).model_dump()


def _name(old: Run, growth: Growth) -> str:
    """Name the grown run after the old one and what it adds."""
    counts = growth.model_dump(include={"seeds", "environments", "questions"})
    added = [one.name for one in (*growth.authors, *growth.golden)]
    added += [f"{n} {what.removesuffix('s') if n == 1 else what}" for what, n in counts.items() if n]
    return f"{old.name} + {', '.join(added) or 'students'}"


def grown_contest(run: Run, contest: StoredContest, growth: Growth, stages: list[Stage]) -> StoredContest:
    preflight = PreflightResult.of(runs.stage(run.id, CONTEST, StageKind.PREFLIGHT))
    played = {s.key.golden: s.total for s in of_kind(stages, StageKind.GOLDEN) if s.lane == BASELINE}
    relatives = map(StoredContest.of, _family(run))
    available = {
        g.label: len(open_pinned(g.model_copy(update={"sample": None}), run.versions[g.name])[1])
        for g in contest.golden
    }
    samples = {label: min(available[label], number + growth.questions) for label, number in played.items()}
    if not contest.draft_only and samples == played and growth.model_copy(update={"questions": 0}) == Growth():
        raise TeachbackError("That adds nothing" + (": every question has been played." if growth.questions else "."))
    wider = contest.model_copy(update={"environments": contest.environments + growth.environments})
    names = {e.name: wider.environment_name(e.author, e.draw) for e in plan.entries(contest) if e.author}
    earlier = contest.grown.earlier_looks if contest.grown else max(map(len, preflight.looks.values()), default=1)
    changes = {
        "authors": (*contest.authors, *growth.authors),
        "golden": (
            *(g.model_copy(update={"sample": samples.get(g.label, g.sample)}) for g in contest.golden),
            *growth.golden,
        ),
        "seeds": more_seeds(contest, growth.seeds),
        "curricula": [
            dict(c) | {"environments": {names[n]: w for n, w in c.environments.items()}} for c in contest.curricula
        ],
        "looks": contest.looks if contest.draft_only else None,
        "draft_only": False,
        "family": contest.family if contest.draft_only else contest.family or run.id,
        "grown": None
        if contest.draft_only
        else {
            "run": run.id,
            "look": 1 + max(max(one.look, one.last_look) for one in relatives),
            "earlier_looks": earlier,
            "played": played,
            "revision": preflight.machine.revision if preflight.machine else "",
        },
    }
    if not changes["golden"]:
        raise TeachbackError("The project has no benchmark of its own. Add a golden benchmark to score on.")
    return validate(StoredContest, dict(wider) | changes, "The grown contest")


def _lanes_kept(before: Contest, after: Contest) -> dict[Lane, Lane | None]:
    """Each lane under its new name, since a second seed or environment brings numbers. None if it trains again."""
    old, new = ([entry.name for entry in plan.entries(contest)] for contest in (before, after))
    mixed, mixing = plan.curricula(before, old), plan.curricula(after, new)
    changed = [lane for lane, weights in mixed.items() if mixing.get(lane) != weights]
    lanes = [*mixing, *(entry.lane for entry in plan.entries(after)), *(one.lane for one in plan.students(after, new))]
    return {lane: None if replace(lane, seed=None) in changed else lane for lane in lanes}


def _is_due_again(stage: Stage, growth: Growth) -> bool:
    """The machine is checked afresh, and a new benchmark needs its own leak screen."""
    if stage.kind == StageKind.SCREEN and growth.golden:
        return True
    return not stage.finished or stage.kind == StageKind.PREFLIGHT
