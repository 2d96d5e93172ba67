"""Two runs' students on more held-out seeds than the runs played: python -m tests.benchmarks.held_out RUN OTHER

Each student plays its own environment with its own run's decoding. The last line is JSON: for each student that both
runs trained, and for all together, the mean rewards and the first less the second, with a paired 95% interval. The
interval covers the choice of episodes, not the luck of training.
"""

import argparse
import json
from collections import ChainMap
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import fmean

import torch

from builder.runs import plan
from builder.runs.contest import Contest
from builder.runs.duels.creation import weights_of
from builder.runs.duels.settings import StudentSolver
from builder.runs.workers import cores
from builder.store import overview, runs
from golden.statistics import compare
from students.environments.authored import assignments
from students.environments.contract import load, seeds
from students.loop import play_all
from students.policies.engines import student_policy


def rewards(run_id, student, count):
    torch.set_num_threads(1)
    contest = Contest.model_validate(runs.get(run_id).settings)
    model, adapter = weights_of(StudentSolver(name="student", run=run_id, student=student.name))
    policy, _ = student_policy(model, contest.decoding, contest.limits, adapter)
    module = load(runs.stage(run_id, student.environment, plan.AUTHORING).result["source"])
    due = assignments(module, seeds("held out", count))
    return {f"{student.name} {episode.key}": episode.reward for episode in play_all(due, policy, contest.limits)}


def trained(run_id):
    contest = Contest.model_validate(runs.get(run_id).settings)
    return plan.students(contest, list(overview.lanes_through([plan.SCREEN])[run_id]))


def gap(first, second):
    graded = {key: 1.0 for key in first if None not in (first[key], second[key])}
    means = [fmean(side[key] for key in graded) for side in (first, second)]
    return {"rewards": means} | compare([[first]], [[second]], graded).model_dump()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs=2)
    parser.add_argument("--seeds", type=int, default=64)
    asked = parser.parse_args()
    students = [student for student in trained(asked.runs[0]) if student in trained(asked.runs[1])]
    with ProcessPoolExecutor(min(cores(), 4), get_context("spawn")) as pool:
        due = {s.name: [pool.submit(rewards, run_id, s, asked.seeds) for run_id in asked.runs] for s in students}
        played = {name: [future.result() for future in pair] for name, pair in due.items()}
    played["all"] = [dict(ChainMap(*side)) for side in zip(*played.values(), strict=True)]
    print(json.dumps({name: gap(*pair) for name, pair in played.items()}))
