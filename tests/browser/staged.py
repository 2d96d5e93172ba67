"""Runs for page tests. Inspection and marking are real; scripted policies stand in for the students."""

from functools import partial

from builder.contest import CONTEST, Contest, plan
from builder.contest.admission import admit, screen_spec
from builder.engine.benchmarks import open_golden
from builder.engine.golden_play import play_golden
from builder.engine.playing import play_stage
from builder.engine.progress import Progress
from builder.store import runs
from builder.store.keys import BASELINE, Lane, StageKind
from builder.study.creation import create_run
from students.environments.authored import assignments, solver
from students.environments.contract import load
from students.policies.hosted.spending import Ledger
from students.policies.scripted import Scripted, do_nothing, recite
from tests.support.modules import LOCKERS, fenced, graded_by, lockers_project
from tests.support.stages import stage_in

MARKUP = "<img src=x onerror=window.pwned=1><b id=injected>bold</b>"
PAYS_ANYTHING = graded_by("1.0")
QUESTIONS = 12


def contest_of(*authors, **changes):
    settings = {
        "name": "Staged",
        "method": "warm_start",
        "authors": authors,
        "golden": [{"name": "supply-chain", "sample": QUESTIONS}],
        "seeds": [0],
        "controls": {"placebo": False},
    }
    return Contest.model_validate(settings | changes)


def waiting_run(*names):
    """Its pasted authors have been prompted."""
    contest = contest_of(*({"kind": "pasted", "name": name} for name in names))
    run = create_run(contest, lockers_project())
    admit(run, contest, Ledger())
    runs.change(run.id, status="waiting")
    return run.id


def finished_run(folder, **changes):
    """`able` needs one repair and its student is perfect. `idle`'s student, like the baseline, only talks."""
    replies = {"able.md": PAYS_ANYTHING, "able.repair1.md": f"# {MARKUP}{LOCKERS}", "idle.md": LOCKERS}
    for name, source in replies.items():
        (folder / name).write_text(MARKUP + fenced(source))
    authors = ({"kind": "file", "name": name, "path": str(folder / f"{name}.md")} for name in ("able", "idle"))
    contest = contest_of(*authors, **changes)
    run = create_run(contest, lockers_project())
    screen_spec(run, contest)
    [golden], talker = contest.golden, Scripted(lambda _: recite([], MARKUP))

    stage = partial(stage_in, run.id)

    Progress(stage(CONTEST, StageKind.PREFLIGHT)).finish(
        checks=[{"name": "disk", "status": "warning", "message": f"Nearly full. {MARKUP}"}],
        transfer={golden.label: "far"},
        detectable={golden.label: 0.5},
    )
    for lane, source in admit(run, contest, Ledger()).items():
        training = Progress(stage(Lane(lane, seed=0), phase=plan.WARM_START), 200)
        for tokens, loss in ((100, 2.0), (200, 0.5)):
            training.advance(tokens, {"tokens": tokens, "loss": loss})
        training.finish(tokens=200, episodes=2)
        module = load(source)
        seeds = assignments(module, range(QUESTIONS))
        policy = solver(module) if lane == "able" else do_nothing()
        after = stage(Lane(lane, seed=0), StageKind.HELD_OUT, phase=plan.WARM_START)
        play_stage(after, seeds, policy, contest.limits).finish()
        play_stage(stage(BASELINE, StageKind.HELD_OUT, on=Lane(lane)), seeds, do_nothing(), contest.limits).finish()
    for lane, policy in {
        BASELINE: talker,
        Lane("idle", seed=0): talker,
        Lane("able", seed=0): open_golden(golden)[0].references()["oracle"],
    }.items():
        play_golden(stage(lane, StageKind.GOLDEN, golden=golden.label), golden, policy, contest.limits).finish()
    runs.change(run.id, status="done", tokens=1234, cost=0.25)
    return run.id
