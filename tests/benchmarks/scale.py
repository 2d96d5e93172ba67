"""How time and memory grow with episodes, and how fast commands and pages answer: python -m tests.benchmarks.scale

- Growth: a fresh process plays a stage of N episodes, or of 10 N, with a scripted policy, and compares the scores.
  The two sizes take turns, and the median of five counts.
- Shards and the leak screen: a student's evaluation on 400 and 4,000 questions, in shards, with a scripted policy in
  the student's place; and the screen of a spec of 4.3 kB and of 43 kB. The faster of three counts.
- Commands: from launch to exit, the median of five.
- Pages: two stores of 100,000 episodes, one of many small contests and one of a single large contest. Each page is
  opened once, by a new server's first visitor, and timed in Chromium until its content is drawn and its buttons work.

The last line is JSON. The exit status is 1 if a figure misses its target.
"""

import argparse
import json
import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import psutil
from playwright.sync_api import sync_playwright
from sqlmodel import func, select

from builder.engine import benchmarks
from builder.engine.benchmarks import catalog
from builder.engine.jobs.work import Setting, Work
from builder.engine.playing import play_stage
from builder.engine.settings import Golden
from builder.engine.status import new_id
from builder.store import episodes, runs
from builder.store.database import transaction
from builder.store.keys import StageKind
from builder.store.tables import Played, Run
from builder.web.runs.state import author_url
from golden.builtin.orders.generated import supply_chain
from golden.leaks import LeakScreen
from golden.statistics import compare
from students.environments.authored import assignments, solver
from students.environments.contract import load
from students.policies.scripted import do_nothing
from tests.browser.chromium import VIEWPORT, launch_options
from tests.builder.web.server_process import REPOSITORY, Server
from tests.support.modules import LOCKERS
from tests.support.stages import key_of, stage_in
from tests.support.stock import contest_of, stock

# A message posted from an animation frame arrives once that frame has been painted.
DRAWN = """(selector) => new Promise((resolve) => (function look() {
  if (!(window.did_handshake && document.querySelector(selector))) return setTimeout(look, 5);
  requestAnimationFrame(() => setTimeout(() => resolve({
    seconds: performance.now() / 1000,
    server_seconds: performance.getEntriesByType("navigation")[0].responseEnd / 1000,
  })));
})())"""


def many_contests():
    """250 like the demo, with its placebo."""
    contest = contest_of(2, golden=[{"name": "supply-chain", "sample": 24}])
    return stock(contest, trained_on=38, copies=250)


def one_contest():
    """45 students (4 authors, 3 environments, 3 seeds, all controls) on 400 questions in two tracks; and a demo."""
    large = contest_of(
        4,
        environments=3,
        seeds=[0, 1, 2],
        controls={"placebo": True, "shuffled_rewards": True, "positive": True},
        golden=[{"name": "supply-chain"}, {"name": "supply-chain", "track": "react"}],
    )
    return stock(large, trained_on=1340) + stock(contest_of(2, golden=[{"name": "supply-chain", "sample": 24}]), 38)


def play(count):
    contest, module = contest_of(1), load(LOCKERS)
    stage = stage_in(runs.put(Run(id="run", name="Growth", settings={})).id, "student", StageKind.HELD_OUT)
    began, began_cpu = time.perf_counter(), time.process_time()
    play_stage(stage, assignments(module, range(count)), solver(module), contest.limits).finish()
    rewards = {outcome.key: outcome.score for outcome in episodes.outcomes(stage)}
    assert compare([[rewards]], [[dict.fromkeys(rewards, 0)]], dict.fromkeys(rewards, 1)).questions == count
    return {
        "episodes": count,
        "seconds": time.perf_counter() - began,
        "cpu_seconds": time.process_time() - began_cpu,
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3),
    }


def growth(folder, count):
    tries = {count: [], 10 * count: []}
    for number, size in enumerate([*tries] * 5):
        os.environ["TEACHBACK_HOME"] = str(folder / f"stage-{number}")
        began = time.perf_counter()
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            tries[size].append(fresh.submit(play, size).result() | {"from_launch": time.perf_counter() - began})
    few, many = played = [sorted(alike, key=lambda one: one["seconds"])[2] for alike in tries.values()]
    return {
        "stages": played,
        "time_growth": many["seconds"] / few["seconds"],
        "time_growth_from_launch": many["from_launch"] / few["from_launch"],
        "memory_growth": many["peak_mb"] / few["peak_mb"],
    }


def fastest(work):
    return min(timeit.repeat(work, number=1, repeat=3))


def sharded(folder, questions):
    from builder.engine.jobs import scoring  # with PyTorch, which would swell the other processes that this file starts

    os.environ["TEACHBACK_HOME"] = str(folder / f"shards-{questions}")
    rows = "".join(f"What is {n} times 7?,{7 * n}\n" for n in range(questions))
    (path := folder / "sums.csv").write_text(f"question,answer\n{rows}")
    version, contest = catalog().add("sums", path).version, contest_of(1)
    setting, count = Setting("", contest.decoding, contest.limits, contest.recipe), -(-questions // contest.shard)

    def evaluate():
        benchmarks._opened_once.cache_clear()
        benchmarks._questions_once.cache_clear()
        run = runs.put(Run(id=new_id(), name="Shards", settings={}))
        key = key_of("student", StageKind.GOLDEN, golden="sums")
        work = Work(run.id, key, setting, questions, golden=Golden(name="sums"), version=version)
        runs.put(work.stage())
        for shard in range(count):
            scoring.golden(replace(work, shards=count, shard=shard))
        assert work.stage().finished

    with patch("builder.engine.jobs.backends.student_policy", lambda *given, **manner: (do_nothing(), None)):
        return fastest(evaluate)


def screened(size):
    """Of a spec that keeps using the benchmark's own words, which is the slow case."""
    benchmark = supply_chain()
    words = " ".join(" ".join(item.question.split()[:8]) + " and so on." for item in benchmark.items)
    return fastest(partial(LeakScreen([benchmark]).screen_text, (words * (1 + size // len(words)))[:size]))


def linear(folder):
    shards, screen = [sharded(folder, n) for n in (400, 4_000)], [screened(size) for size in (4_300, 43_000)]
    growths = {"shard_growth": shards[1] / shards[0], "screen_growth": screen[1] / screen[0]}
    return {"shard_seconds": shards, "screen_seconds": screen} | growths


def command(*arguments):
    def once():
        began, before = time.perf_counter(), os.times()
        subprocess.run([sys.executable, "main.py", *arguments], cwd=REPOSITORY, check=True, capture_output=True)
        return time.perf_counter() - began, sum(os.times()[2:4]) - sum(before[2:4])

    seconds, cpu_seconds = map(statistics.median, zip(*(once() for _ in range(5)), strict=True))
    return {"seconds": seconds, "cpu_seconds": cpu_seconds}


def pages(browser, home, fill):
    os.environ["TEACHBACK_HOME"] = str(home)
    ids = fill()
    with transaction() as session:
        stored = session.exec(select(func.count()).select_from(Played)).one()
    assert stored >= 100_000, stored
    lane = next(stage.lane for stage in runs.stages(ids[0]) if stage.name == StageKind.AUTHORING)
    visits = {
        "run": (f"/runs/{ids[0]}", ".leaderboard .bar"),
        "questions": (f"/runs/{ids[0]}/questions", ".cell"),
        "author": (author_url(ids[0], lane), ".task"),
        "runs": ("/runs", ".run-row"),
        "compare": (f"/runs/compare?runs={','.join(ids[:4])}", ".compared .bar"),
        "new contest": ("/runs/new", ".launch"),
        "duels": ("/duels", ".empty-state"),
        "new duel": ("/duels/new", ".with-aside"),
    }
    opened = {}
    with Server(home) as server, browser.new_page(base_url=server.url, viewport=VIEWPORT) as page:
        process = psutil.Process(server.process.pid)
        page.goto("/")  # where the app opens
        page.evaluate(DRAWN, ".page")
        for name, (address, selector) in visits.items():
            before = sum(process.cpu_times()[:2])
            page.goto(address, wait_until="commit")
            spent = sum(process.cpu_times()[:2]) - before
            opened[name] = page.evaluate(DRAWN, selector) | {"server_cpu_seconds": spent}
            print(f"{fill.__name__}, {name}: {opened[name]['seconds']:.2f} s", file=sys.stderr)
        (home / "runs" / ids[0] / "tally.json").unlink(missing_ok=True)  # as while it runs, or after an upgrade
        page.goto(visits["run"][0], wait_until="commit")
        opened["run, scores not kept"] = page.evaluate(DRAWN, ".step")
        scored = page.evaluate(DRAWN, visits["run"][1])["seconds"]
    return {"episodes": stored, "runs": len(ids), "pages": opened, "seconds_to_scores_not_kept": scored}


def rounded(value):
    return json.loads(json.dumps(value), parse_float=lambda text: round(float(text), 2))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=200, help="N")
    count = parser.parse_args().episodes
    with tempfile.TemporaryDirectory() as folder:
        result = {"load_average": psutil.getloadavg()[0]} | growth(Path(folder), count) | linear(Path(folder))
        result["commands"] = {"--help": command("--help"), "spec": command("spec", "order-desk")}
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(**launch_options())
            stores = {f.__name__: pages(browser, Path(folder, f.__name__), f) for f in (many_contests, one_contest)}
    result |= stores | {
        "slowest_command": max(timing["seconds"] for timing in result["commands"].values()),
        "slowest_response": max(p["server_seconds"] for store in stores.values() for p in store["pages"].values()),
        "slowest_page": max(page["seconds"] for store in stores.values() for page in store["pages"].values()),
    }
    print(json.dumps(rounded(result)))
    slowest = max(result["slowest_command"], result["slowest_page"])
    growing = max(result["shard_growth"], result["screen_growth"]) > 15
    return int(growing or result["time_growth"] > 10 or result["memory_growth"] > 1.1 or slowest >= 1)


if __name__ == "__main__":
    sys.exit(main())
