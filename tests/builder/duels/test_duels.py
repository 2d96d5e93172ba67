"""Whole duels against stand-in models, through the functions and the commands."""

import json
from collections import Counter

import pytest
from typer.testing import CliRunner

from blocks.project import dumps
from blocks.support.errors import TeachbackError
from builder.cli.app import app
from builder.duel import review
from builder.duel.creation import create
from builder.duel.record import Record
from builder.duel.report import report
from builder.duel.settings import EXAMPLE, read_duel
from builder.duel.writing import Writing
from builder.engine import lifecycle
from builder.engine.execution import execute
from builder.engine.session import Together
from builder.engine.status import awaited_replies
from builder.store import runs
from students.policies.hosted.spending import CapReached, Ledger
from tests.support.duels import COUNTDOWN, HINT, SECRET, duel, ladder, models, plan, step_of, trail, verdict
from tests.support.endpoint import refuses, says
from tests.support.modules import LOCKERS, fenced, lockers_project

FIRST, SECOND = "model-1 · planning", "model-2 · planning"


def teachback(*arguments, code=0):
    result = CliRunner().invoke(app, [str(argument) for argument in arguments])
    assert result.exit_code == code, (result.output, result.exception)
    return json.loads(result.stdout) if "--json" in arguments else result.output


def finished(settings):
    execute(run_id := create(settings).id)
    return report(run_id)


@pytest.fixture
def url(endpoint):
    endpoint.respond = models(ladder)
    return endpoint.url


def test_a_duel_from_its_file_to_its_exports(url, endpoint, tmp_path, home, monkeypatch):
    monkeypatch.setenv("DUEL_KEY", "sk-very-secret-key")
    author = '[[authors]]\nkind = "endpoint"\nname = "model-{0}"\nmodel = "m{0}"\nbase_url = "{1}"\n'
    authors = "".join(author.format(n, url) + 'key_variable = "DUEL_KEY"\n' for n in (1, 2))
    (tmp_path / "duel.toml").write_text(f'name = "<i>Ladder</i>"\ndomains = ["planning"]\n{authors}')
    result = teachback("duel", "run", tmp_path / "duel.toml", "--json")

    # With no hint, only model-2 wins, and only room 1. Half reward is no win.
    assert [(m["model"], m["solve"], m["difficulty"], m["hint_lift"], m["mean_margin"]) for m in result["models"]] == [
        ("model-2", 0.5, 1, 1, 1),
        ("model-1", 0, 0.5, 0.5, -1),
    ]
    assert [(e["before"]["hint_lift"], e["after"]["hint_lift"]) for e in result["environments"]] == [
        (0.5, 0.5),
        (0.5, 1),
    ]
    openings = [r for r in endpoint.requests if step_of(r) == "play" and len(r["messages"]) == 2]
    assert len(openings) == 2 * 2 * 4 * 2 * 2  # solvers, environments, seeds, conditions, rounds
    assert set(Counter(r["messages"][1]["content"] for r in openings).values()) == {8}  # the same seeds for all
    assert sum(HINT in r["messages"][0]["content"] for r in openings) == 16
    assert not any(SECRET in str(r) for r in endpoint.requests if step_of(r) != "code")
    assert not any("model-" in str(r) for r in endpoint.requests)

    run = result["run"]
    assert teachback("runs", "list", "--json")["runs"][0]["kind"] == "duel"
    assert "Cyclic triples: 0 of 0" in teachback("runs", "show", run)
    exported = {form: teachback("runs", "export", run, "--format", form) for form in ("json", "csv", "html", "plays")}
    assert len(json.loads(exported["json"])["attempts"]) == 10
    assert exported["csv"].splitlines()[1].startswith("model-2,0.5,")
    assert "&lt;i&gt;Ladder" in exported["html"] and "Head to head" in exported["html"]
    assert len(teachback("runs", "export", run, "--format", "episodes").splitlines()) == 64
    (tmp_path / "plays.jsonl").write_text(exported["plays"])
    assert teachback("duel", "score", tmp_path / "plays.jsonl", "--json")["models"] == result["models"]
    assert not any(b"very-secret" in path.read_bytes() for path in home.rglob("*") if path.is_file())
    teachback("runs", "export", run, "--format", "bundle", "--out", tmp_path / "duel.zip")
    monkeypatch.setenv("TEACHBACK_HOME", str(tmp_path / "second"))
    teachback("runs", "import", tmp_path / "duel.zip")
    assert teachback("runs", "show", run, "--json").items() >= result.items()


def test_it_stops_at_the_cap_and_resumes_without_paying_twice(url, endpoint):
    options = {"max_reply_tokens": 50, "concurrency": 2}
    run_id = create(duel(url, endpoint=options, seeds=12, counter_move=False, cap={"tokens": 12_000})).id
    with pytest.raises(CapReached):
        execute(run_id)
    assert 0 < (early := report(run_id).plays) < 96 and runs.get(run_id).tokens <= 12_000
    endpoint.requests.clear()
    assert teachback("runs", "resume", "--max-tokens", 10**7, "--json")["plays"] == 96
    assert {step_of(request) for request in endpoint.requests} == {"play"}
    assert sum(len(request["messages"]) == 2 for request in endpoint.requests) == 96 - early


def test_solvers_play_at_once_and_can_be_cancelled(url, endpoint):
    run_id, respond = create(duel(url, seeds=8, counter_move=False)).id, endpoint.respond

    def slowly(request):
        if len(endpoint.requests) == 40:
            lifecycle.cancel(run_id)
        response = respond(request)
        response.delay = 0.3
        return response

    endpoint.respond = slowly
    execute(run_id)
    assert report(run_id).status == "cancelled" and report(run_id).plays < 32
    assert endpoint.most_at_once > 4  # one solver's concurrency


def test_failed_plays_are_not_losses(url, endpoint):
    respond = endpoint.respond
    endpoint.respond = lambda r: (
        refuses(500) if r["model"] == "m1" and step_of(r) == "play" and "Hint:" in str(r) else respond(r)
    )
    found = finished(duel(url, endpoint={"retries": 0}, counter_move=False))
    assert {m.model: (m.pairs, m.hint_lift) for m in found.models} == {"model-1": (2, 0), "model-2": (2, 1)}
    assert any("4 of model-1's plays failed" in note for note in found.notes)


def test_instances_that_nobody_won_can_be_excluded(url):
    found = finished(duel(url))
    assert [(i.environment, i.seed, i.unwon) for i in found.review] == [
        (SECOND, seed, "without the hint") for seed in (1, 2)
    ]
    listed = teachback("duel", "review", found.run, SECOND, "--exclude", 1, "--exclude", 2, "--json")["review"]
    assert [instance["decision"] for instance in listed] == ["excluded"] * 2
    best = report(found.run).models[0]
    assert (best.model, best.solve, best.difficulty) == ("model-2", 1, None)
    review.decide(found.run, SECOND, 2, "kept")
    assert report(found.run).plays == 12
    assert "not in the review queue" in teachback("duel", "review", found.run, FIRST, "--exclude", 1, code=1)


def test_a_pasted_author_is_asked_step_by_step(url):
    solver = {"kind": "endpoint", "name": "chat", "model": "m2", "base_url": url}
    run_id = create(duel(url, authors=[{"kind": "pasted", "name": "chat"}], solvers=[solver])).id
    for step, reply in (
        ("plan", plan()),
        ("code", fenced(trail())),
        ("review", verdict()),
        ("counter", fenced(trail())),
    ):
        assert "waiting for pasted replies" in teachback("runs", "resume", run_id, code=1)
        [awaited] = awaited_replies(run_id)
        assert awaited.lane.endswith(step)
        lifecycle.paste_reply(run_id, awaited.lane, reply)
    [outcome] = teachback("runs", "resume", run_id, "--json")["environments"]
    assert (outcome["state"], outcome["reason"]) == ("unrevised", "The author changed nothing.")


def test_a_project_and_ready_made_files(url, endpoint, tmp_path):
    respond = endpoint.respond
    endpoint.respond = lambda r: says(fenced(LOCKERS)) if "tool open_locker is missing" in str(r) else respond(r)
    (tmp_path / "lockers.json").write_text(dumps(lockers_project()))
    one = duel(url, 1, counter_move=False).model_copy(update={"project": str(tmp_path / "lockers.json")})
    run_id = create(one.model_validate(one.model_dump(exclude={"domains"}))).id
    Writing(Record(run_id), Ledger(), Together(run_id)).environments()
    assert "Someone asks what a locker holds." in endpoint.requests[0]["messages"][0]["content"]
    assert Record(run_id).authoring("model-1 · project").result["steps"] == ["plan", "code", "code", "review"]

    endpoint.respond = lambda request: says("", ("act", '{"action": "1"}'))
    (tmp_path / "game.py").write_text(COUNTDOWN)
    (tmp_path / "bad.py").write_text("oops(")
    filed = {"kind": "file", "name": "paper", "path": [tmp_path / "game.py", tmp_path / "bad.py"]}
    found = finished(
        duel(url, authors=[filed], solvers=[{"kind": "endpoint", "name": "s", "model": "m1", "base_url": url}])
    )
    assert [(e.state, e.before and e.before.difficulty) for e in found.environments] == [
        ("unrevised", 1),
        ("dropped", None),
    ]
    assert "with a solve()" in teachback("duel", "train", found.run, "paper", code=1)


def test_the_recordings_replay_in_their_own_domain_however_the_solvers_play(endpoint):
    solver = {"kind": "endpoint", "name": "other", "model": "m", "base_url": endpoint.url, "tool_calls": "text"}
    example, domains = read_duel(EXAMPLE), ["causal diagnosis", "planning"]
    found = finished(
        example.model_validate(example.model_dump() | {"solvers": [solver], "seeds": 1, "domains": domains})
    )
    assert (found.status, found.plays) == ("done", 4)
    assert [(e.state, e.reason) for e in found.environments] == [
        outcome
        for name in ("diagnosis-c", "diagnosis-d")
        for outcome in (
            ("revised", None),
            ("dropped", f"The recording {name} was written for the domain causal diagnosis."),
        )
    ]
    assert any("recorded-a and recorded-b were recorded for a different prompt" in note for note in found.notes)


PLAY = '{"author": "a", "environment": 1, "solver": "s", "seed": 0, "hinted": false, "won": true, "extra": 1}\n'


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        (PLAY + "\n" + PLAY, "line 3: this play is already on line 1"),
        (PLAY + PLAY.replace('"won": true', '"won": 0.5'), "line 2: won:"),
        (PLAY.replace('"hinted": false, ', ""), "line 1: hinted: it is missing"),
        (PLAY + "{", "line 2: not valid JSON"),
        ("\n", "holds no plays"),
    ],
)
def test_bad_plays_are_named(tmp_path, lines, said):
    (tmp_path / "plays.jsonl").write_text(lines)
    result = teachback("duel", "score", tmp_path / "plays.jsonl", "--json", code=1)
    assert result["models"] == [] and said in result["error"] and "plays.jsonl" in result["error"]


PASTED = '[[authors]]\nkind = "pasted"\nname = "a"\n'
LOCAL = '[[solvers]]\nkind = "local"\nname = "s"\nmodel = "m"\n'


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("seed = 3\n" + PASTED + LOCAL, "Did you mean 'seeds'"),
        ('domains = ["planing"]\n' + PASTED + LOCAL, "Did you mean 'planning'"),
        ('domains = ["planning"]\nproject = "order-desk"\n' + PASTED + LOCAL, "not both"),
        (PASTED, "nobody would play"),
        (PASTED + LOCAL + LOCAL, "a solver appears twice"),
        (PASTED + "[[solvers]\n", "line 4"),
        (PASTED + '[[solvers]]\nkind = "student"\nname = "s"\nrun = "x"\nstudent = "y"\n', "no run 'x'"),
    ],
)
def test_bad_duel_files_are_named(tmp_path, text, said):
    (tmp_path / "duel.toml").write_text(text)
    with pytest.raises(TeachbackError, match=said):
        create(read_duel(tmp_path / "duel.toml"))
    assert runs.every() == []
