"""Modules to calibrate, and a calibration whose scripted students each solve a known share of the questions."""

import random
from pathlib import Path
from unittest.mock import patch

from builder.calibration.creation import create, ladder
from builder.calibration.settings import Rung
from builder.contest import Contest, plan
from builder.contest.admission import admit
from builder.engine.benchmarks import open_golden
from builder.engine.execution import execute
from builder.engine.golden_play import play_golden
from builder.store.keys import StageKind
from students.policies.hosted.spending import Ledger
from students.policies.scripted import Scripted, recite
from tests.support.modules import lockers
from tests.support.stages import stage_in

CALENDAR, CALENDAR_PROJECT = (
    (Path(__file__).parents[1] / "fixtures" / "calendar" / name).read_text() for name in ("module.txt", "project.json")
)
UNLABELLED = lockers('"rope"]', '"rope", "saw", "tent", "urn"]')  # too many things for them to be labels

SKILLS = {
    Rung(number=1): 0.9,
    Rung(number=2): 0.9,
    Rung(flaw="narrow", size=0.5): 0.0,  # out of order with the next, on purpose
    Rung(flaw="narrow", size=0.9): 0.1,
    Rung(flaw="noisy", size=0.9): 1.0,  # and this one with the sound copies
}


def with_rungs(calibration, *rungs):
    return calibration.model_copy(update={"subjects": (calibration.subjects[0].model_copy(update={"rungs": rungs}),)})


def short_ladder(rungs, **options):
    return with_rungs(ladder(**options), *rungs)


def staged_calibration():
    run_id = create(short_ladder(SKILLS, seeds=2, questions=40)).id
    with patch("builder.contest.conduct.conduct", _play):
        execute(run_id)
    return run_id


def _play(session, yardsticks):
    run = session.run
    contest = Contest.model_validate(run.settings)
    [golden], skills = contest.golden, {rung.name: skill for rung, skill in SKILLS.items()}
    benchmark, items = open_golden(golden)
    for student in plan.students(contest, list(admit(run, contest, Ledger()))):
        solved = random.Random(student.name).sample([item.id for item in items], round(40 * skills[student.arm]))

        def script(episode, solved=solved):
            return benchmark.worlds[episode.key].oracle() if episode.key in solved else recite([])

        stage = stage_in(run.id, student.lane, StageKind.GOLDEN, golden=golden.label)
        play_golden(stage, golden, Scripted(script), contest.limits).finish()
    return "done"
