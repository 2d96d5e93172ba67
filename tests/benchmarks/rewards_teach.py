"""Does the reward teach? python -m tests.benchmarks.rewards_teach CALIBRATION_RUN

For three students of each environment's sound copies, it plays held-out seeds after the warm start and after branching.
Then it trains that warm start again with shuffled rewards, and plays them once more. Each line is JSON.
"""

import argparse
import json
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean

import torch

from builder.runs import plan
from builder.runs.calibration.record import contests_of, training_of
from builder.runs.calibration.settings import SOUND, Calibration
from builder.runs.contest import Contest
from builder.runs.workers import _ENVIRONMENT, cores
from builder.store import runs
from students.environments.authored import assignments
from students.environments.contract import load, seeds
from students.loop import play_all
from students.policies.engines import student_policy
from students.policies.weights import load_weights
from students.training.methods import BRANCHING, WARM_START

STUDENTS = 3


def measure(subject, contest_id, student, count):
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    contest, model = Contest.model_validate(runs.get(contest_id).settings), training_of(runs.get(contest_id))["student"]
    before, after = (plan.adapter_folder(contest_id, student.name, phase.name) for phase in (WARM_START, BRANCHING))
    stage = runs.stage(contest_id, student.name, BRANCHING.name)
    copy = load(runs.stage(contest_id, student.environment, plan.AUTHORING).result["source"])

    def held_out(adapter):
        policy, _ = student_policy(model, contest.decoding, contest.limits, adapter)
        due = assignments(load(subject.source), seeds("held out", count))
        return round(fmean(episode.reward for episode in play_all(due, policy, contest.limits)), 3)

    with tempfile.TemporaryDirectory() as scratch:
        weights, shuffled = load_weights(model, contest.decoding, before, trainable=True), Path(scratch, "adapter")
        arguments = (copy, stage.total, contest.recipe, contest.limits, student.seed, shuffled, id)
        BRANCHING.function()(weights, *arguments, shuffle_rewards=True)
        rewards = {"warm_start": held_out(before), "branching": held_out(after), "shuffled": held_out(shuffled)}
    curve = [round(point["reward"], 2) for point in stage.curve]
    return {"environment": subject.name, "student": student.name, **rewards, "curve": curve}


def work(run_id, only):
    contests = contests_of(run_id)
    for subject in Calibration.of(runs.get(run_id)).subjects:
        if subject.name in (only or contests):
            contest = Contest.model_validate(runs.get(contests[subject.name]).settings)
            sound = plan.students(contest, [rung.name for rung in subject.rungs if rung.flaw == SOUND])
            yield from ((subject, contests[subject.name], student) for student in sound[:STUDENTS])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("environments", nargs="*")
    parser.add_argument("--seeds", type=int, default=48)
    asked = parser.parse_args()
    os.environ |= _ENVIRONMENT
    with ProcessPoolExecutor(min(cores(), 4), get_context("spawn")) as pool:
        for future in [pool.submit(measure, *each, asked.seeds) for each in work(asked.run, asked.environments)]:
            print(json.dumps(future.result()), flush=True)
