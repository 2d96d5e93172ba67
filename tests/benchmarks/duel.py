"""A duel of the paper's size against a local stand-in server, killed halfway and resumed.

    python -m tests.benchmarks.duel [--environments 10] [--seeds 4]

Nine models write 10 environments each. All play all on 4 seeds, without and with the hint, before and after the
counter-move: 12,960 episodes. The time and the memory include authoring, inspection, the report and the server.
`--environments 1 --seeds 2` gives 648 episodes, which is enough to measure the CPU time of one.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

import psutil

from builder.authoring.duels.prompts import DOMAINS
from builder.store import episodes, runs
from tests.support.duels import ladder, models, step_of
from tests.support.endpoint import FakeEndpoint

MODELS, SECONDS, BYTES = 9, 600, 2e9
LONGEST_TRAIL = 5  # boxes; an episode takes a request for each, and one for its answer


def memory() -> int:
    """Resident, in this process and all below it. Shared pages count once for each process."""
    total = 0
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def play_stages() -> list:
    return [stage for run in runs.every() for stage in runs.stages(run.id) if stage.name in ("play", "replay")]


class PlayingTime:
    """The CPU seconds that the run's own process spends between one request to play and the next."""

    def __init__(self):
        self.seconds, self._process, self._last = 0.0, None, None

    def follow(self, pid):
        self._process, self._last = psutil.Process(pid), None

    def note(self, playing):
        with suppress(psutil.NoSuchProcess):
            now = sum(self._process.cpu_times()[:2]) if playing else None
            if now and self._last:
                self.seconds += now - self._last
            self._last = now


def main(folder: Path, environments: int, seeds: int) -> bool:
    planned, cpu = MODELS * environments * MODELS * seeds * 2 * 2, PlayingTime()
    os.environ["TEACHBACK_HOME"] = str(folder)
    server, respond, counts = FakeEndpoint(), models(ladder, LONGEST_TRAIL), {"requests": 0, "begun": 0, "written": 0}
    server.requests, server.keys = deque(maxlen=1), deque(maxlen=1)

    def counting(request):
        playing = step_of(request) == "play"
        counts["requests"] += 1
        counts["begun"] += playing and len(request["messages"]) == 2
        counts["written"] += not playing
        cpu.note(playing and counts["written"])
        return respond(request)

    server.respond = counting
    author = '[[authors]]\nkind = "endpoint"\nname = "model-{0}"\nmodel = "m{0}"\nbase_url = "{1}"\n'
    authors = "".join(author.format(n, server.url) for n in range(1, MODELS + 1))
    domains = list(DOMAINS)[: math.gcd(environments, len(DOMAINS))]
    size = f"domains = {json.dumps(domains)}\nenvironments = {environments // len(domains)}\nseeds = {seeds}\n"
    (folder / "duel.toml").write_text(size + authors)
    start, peak, killed_at = time.monotonic(), 0, 0
    for arguments in (["duel", "run", str(folder / "duel.toml")], ["runs", "resume"]):
        with (folder / "result.json").open("w") as result, (folder / "progress.log").open("a") as log:
            command = [sys.executable, "-c", "from main import main; main()", *arguments, "--json"]
            process = subprocess.Popen(command, stdout=result, stderr=log)
        cpu.follow(process.pid)
        while process.poll() is None:
            time.sleep(1)
            peak = max(peak, memory())
            # Just short of half, so that it dies with plays in flight rather than between the rounds.
            if not killed_at and (done := sum(stage.done for stage in play_stages())) >= 0.48 * planned:
                process.kill()
                process.wait()
                killed_at = done
    seconds = time.monotonic() - start
    server.close()
    assert process.returncode == 0, (folder / "progress.log").read_text()[-2000:]

    graded = sum(outcome.score is not None for stage in play_stages() for outcome in episodes.outcomes(stage))
    found = {
        m["model"]: (m["solve"], m["difficulty"]) for m in json.loads((folder / "result.json").read_text())["models"]
    }
    expected = {f"model-{n}": (round((n - 1) / MODELS, 12), round(n / MODELS, 12)) for n in range(1, MODELS + 1)}
    print(f"{graded:,} episodes and {counts['requests']:,} requests in {seconds:.0f} s, at most {peak / 1e6:,.0f} MB.")
    print(f"Killed after {killed_at:,} episodes; {counts['begun'] - graded} were begun twice.")
    print(f"{counts['written']} authoring requests. Scores as the stand-ins dictate: {found == expected}.")
    print(f"While playing, the run's process took {1000 * cpu.seconds / graded:.1f} ms of CPU an episode.")
    print(f"Load average {psutil.getloadavg()[1]:.1f} on {os.cpu_count()} cores.")
    return graded == planned and found == expected and bool(killed_at) and seconds < SECONDS and peak < BYTES


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--environments", type=int, default=10, help="for each model")
    parser.add_argument("--seeds", type=int, default=4)
    size = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if main(Path(scratch), size.environments, size.seeds) else 1)
