"""Outages, errors, cancels and kills at random points of small runs.

Whenever a run stops, it shows the unbroken run's results or says why not. After the trouble, a resume gives them.
"""

import random
import threading
from contextlib import contextmanager, suppress
from itertools import count

import pytest

from blocks.support.errors import TeachbackError
from builder.duel.creation import create as create_duel
from builder.duel.report import report as duel_report
from builder.engine import lifecycle
from builder.engine.benchmarks import catalog
from builder.engine.execution import execute
from builder.reports.report import report
from builder.store import episodes, runs
from builder.study.creation import create_run
from tests.support.contests import Inline, tiny_contest
from tests.support.duels import duel, ladder, models
from tests.support.endpoint import Response, refuses, says
from tests.support.modules import LOCKERS, lockers

SESSIONS = 3
pytestmark = pytest.mark.parametrize("seeds", [range(3), pytest.param(range(6), marks=pytest.mark.slow)], ids=len)
MISHAPS = ("a model is down", "error", "cancel", "kill")
BAD_REPLIES = (
    refuses(503),
    refuses(404),
    says("wrong", finish="error"),
    Response(b"<html>"),
    Response({"error": "No."}),
)


class Killed(BaseException):
    """From the moment that it is raised, nothing more is stored."""


@contextmanager
def trouble(rng, run_id, endpoint, mishap, writes):
    """One model is down; or a stretch of replies is bad, and a write to the database meets the mishap."""
    well, begun, written = endpoint.respond, len(endpoint.requests), count()
    first, bad = rng.randrange(12), rng.choice(BAD_REPLIES)
    outage = range(begun + first, begun + first + rng.choice([0, 1, 3, 1000]))
    down = rng.choice(sorted({request["model"] for request in endpoint.requests})) * (mishap == "a model is down")
    moment, dead = rng.randrange(writes), threading.Event()

    def respond(request):
        return bad if (request["model"] == down if down else len(endpoint.requests) in outage) else well(request)

    def troubled(write):
        def writing(*given, **named):
            if next(written) == moment and mishap != "a model is down":
                if mishap == "error":
                    raise OSError("The disk failed.")
                lifecycle.cancel(run_id) if mishap == "cancel" else dead.set()
            if dead.is_set():
                raise Killed
            return write(*given, **named)

        return writing

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(endpoint, "respond", respond)
        for module, name in ((runs, "put"), (runs, "advance"), (episodes, "put")):
            patch.setattr(module, name, troubled(getattr(module, name)))
        yield


def check(create, results, endpoint, seeds, writes):
    execute(unbroken := create().id)
    expected, stops = results(unbroken)[0], set()
    for seed in seeds:
        rng, run_id = random.Random(seed), create().id
        for session in range(SESSIONS):
            mishap = MISHAPS[(seed + session) % len(MISHAPS)]
            lifecycle.withdraw_cancel(run_id)
            with (
                trouble(rng, run_id, endpoint, mishap, writes // (1 + session)),
                suppress(Killed, OSError, TeachbackError),
            ):
                execute(run_id)
            figures, shown = results(run_id)
            stops.add("incomplete" if shown.status == "done" and shown.retry else shown.status)
            if shown.status == "done":
                assert figures == expected or any(note.startswith("These failed") for note in shown.notes), seed
            else:
                assert shown.status in ("cancelled", "interrupted") or shown.error, seed
        lifecycle.withdraw_cancel(run_id)
        execute(run_id)
        figures, shown = results(run_id)
        assert (figures, shown.status, shown.retry) == (expected, "done", False), seed
    assert stops >= {"incomplete", "failed", "cancelled", "interrupted"}


def test_contests(seeds, tmp_path, tiny_llama, endpoint, monkeypatch):
    def results(run_id):
        shown = report(run_id)
        return shown.model_dump(include={"leaderboard", "references", "learning", "arms", "comparisons"}), shown

    Inline.install(monkeypatch)
    (path := tmp_path / "quiz.csv").write_text("question,answer\n" + "".join(f"Say w{n}.,w{n}\n" for n in range(4)))
    catalog().add("quiz", path)
    replies = {"one": LOCKERS, "two": lockers("What is in", "Tell me what is in"), "player": "w1"}
    endpoint.respond = lambda request: says(replies[request["model"]], usage=(len(str(request)), 5))
    *authors, player = ({"name": name, "model": name, "base_url": endpoint.url, "retries": 0} for name in replies)
    settings = {
        "authors": [{"kind": "endpoint"} | author for author in authors],
        "hosted": [player],
        "golden": ["quiz"],
    }
    settings |= {"method": "warm_start", "budget": 100, "shard": 2, "reuse": False, "likelihood": 0}
    settings |= {"limits": {"max_calls": 2}, "decoding": {"max_turn_tokens": 16}, "recipe": {"held_out": 2}}
    contest = tiny_contest(tmp_path, tiny_llama, **settings)
    check(lambda: create_run(contest), results, endpoint, seeds, writes=100)


def test_duels(seeds, endpoint):
    def results(run_id):
        shown = duel_report(run_id)
        return shown.model_dump(include={"models", "margins", "environments", "plays"}), shown

    endpoint.respond = models(ladder)
    check(lambda: create_duel(duel(endpoint.url, endpoint={"retries": 0})), results, endpoint, seeds, writes=80)
