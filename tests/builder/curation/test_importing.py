from pathlib import Path

import pytest

from blocks.settings import tool_inputs
from blocks.support.errors import TeachbackError
from blocks.templates import open_project
from builder.contest import Contest
from builder.contest.stored import StoredContest
from builder.curation import drafts, fitting, importing, review
from builder.curation.vetting import LEAK
from builder.engine.benchmarks import catalog, open_golden
from builder.engine.settings import Golden
from builder.reports.wording import notes
from builder.store import models, projects
from builder.study.creation import create_run
from golden.adapters import module
from tests.builder.curation.paper import LOOK, MODULE, ONE_THING, OUTLINE, TEXT, reply, write_pdf
from tests.support.endpoint import refuses, says

CLOAKROOM = Golden(name="cloakroom")


@pytest.fixture
def pdf(tmp_path):
    return write_pdf(tmp_path / "Cloakroom.pdf")


@pytest.fixture
def drafted(pdf):
    importing.start("cloakroom", pdf, "maker/Model-9", size=6)
    assert importing.advance("cloakroom", reply()) is None
    return catalog().standing("cloakroom")


def test_pasted_replies_on_the_command_line(golden, pdf, tmp_path):
    status, waiting = golden("from-paper", pdf, "--writer", "a chat", "--size", 6)
    assert (status, waiting["status"]) == (0, "waiting")
    assert "A single tool opens a locker" in " ".join(Path(waiting["prompt"]).read_text().split())

    invented = "Every locker must be closed again before the agent answers"
    (tmp_path / "reply.md").write_text(reply(rules=[{"rule": "Close it.", "passage": invented}]))
    status, refused = golden("from-paper", "--name", "cloakroom", "--reply", tmp_path / "reply.md")
    assert status == 1 and invented in refused["failures"][0]
    assert refused["failures"][0] in Path(refused["prompt"]).read_text()
    assert "cloakroom" not in catalog().names()

    (tmp_path / "reply.md").write_text(reply())
    status, done = golden("from-paper", "--name", "cloakroom", "--reply", tmp_path / "reply.md")
    assert (status, done["status"], done["verified"]) == (0, "in review", 6)
    assert tool_inputs(open_project(done["project"])) == {"open_locker": ["locker"]}
    assert [saved.name for saved in projects.every()] == ["Cloakroom"]
    assert LOOK in golden("review", "cloakroom", as_json=False)[1]
    assert "taken" in golden("from-paper", pdf, "--writer", "a chat")[1]["error"]


@pytest.mark.parametrize(
    ("bad", "failure"),
    [
        ("I cannot do that.", "no JSON code block"),
        (reply(""), "no Python code block"),
        (reply(tools=[OUTLINE["tools"][0] | {"name": "peek"}]), "peek"),
        (reply(MODULE.replace("1.0 if looked and right else 0.0", "1.0")), "Doing nothing"),
        (reply(setup=[f"For example: {module.draw(MODULE, 1, 0)['1']}"]), LEAK),
    ],
    ids=["prose", "no module", "other tools", "pays anything", "leak"],
)
def test_an_unsound_draft_is_refused(pdf, bad, failure):
    importing.start("cloakroom", pdf, "a chat", size=6)
    assert failure in " ".join(importing.advance("cloakroom", bad).failures)
    assert "cloakroom" not in catalog().names() and not projects.every()


def test_an_endpoint_gets_three_tries_and_an_outage_loses_nothing(pdf, endpoint):
    endpoint.script(says("Hm."), says("```json\n{", finish="length"), says("Hm."), refuses(400), says(reply()))
    importing.start("cloakroom", pdf, endpoint.settings(), size=6)
    assert importing.advance("cloakroom").failures and len(endpoint.requests) == 3
    assert importing.CUT_OFF in endpoint.requests[2]["messages"][0]["content"]
    with pytest.raises(TeachbackError, match="refused the request"):
        importing.advance("cloakroom")
    assert importing.advance("cloakroom") is None
    assert endpoint.requests[3] == endpoint.requests[4] and drafts.names() == []


def test_a_long_paper_is_read_in_parts_that_fit(tmp_path, endpoint):
    filler = "".join(f"Remark {n} concerns related work and nothing else.\n" for n in range(2500))
    (tmp_path / "long.md").write_text(f"{filler}{TEXT}\n")
    drafted = iter([reply(rules=[]) + "x" * 11_000, reply()])

    def respond(request):
        prompt = request["messages"][0]["content"]
        if not prompt.startswith("Below is part"):
            return says(next(drafted))
        return says(
            f"1. {LOOK}\n\n{ONE_THING}\n\nLockers are painted green on the inside." if LOOK in prompt else "NONE"
        )

    endpoint.respond = respond
    importing.start("long", tmp_path / "long.md", endpoint.settings(), context=16_000, size=6)
    assert importing.advance("long") is None
    *readings, first, repair = prompts = [request["messages"][0]["content"] for request in endpoint.requests]
    assert len(readings) == 4 and all(f"Remark {n} " in "".join(readings) for n in range(0, 2500, 7))
    assert LOOK in first and ONE_THING in first and "painted green" not in first and "earlier_reply" in repair
    for prompt, request in zip(prompts, endpoint.requests, strict=True):
        assert len(prompt.encode()) / fitting.BYTES_PER_TOKEN + request["max_tokens"] <= 16_000


def test_a_draft_scores_nothing_until_approved_and_any_change_voids_that(drafted):
    name = "cloakroom"
    with pytest.raises(TeachbackError, match="is a model's draft"):
        open_golden(CLOAKROOM)
    changes = [
        lambda standing: review.decide(standing, "1", "reject", "tester"),
        lambda standing: review.correct(
            standing, "2", "tester", question=f"Hello. {standing.source.items[1].question}"
        ),
        lambda _: review.replace_module(name, MODULE.replace("A guest", "A visitor"), "tester"),
        lambda _: (catalog().folder(name) / "environment.py").write_text(MODULE + "\n# edited\n"),
        lambda _: catalog().redraw(name),
    ]
    for change in changes:
        approved = review.approve_benchmark(catalog().standing(name), "tester")
        review.decide(approved, "3", "approve", "tester")
        assert open_golden(CLOAKROOM)[0].version == approved.benchmark.version
        change(approved)
        with pytest.raises(TeachbackError, match="changed since it was approved"):
            open_golden(CLOAKROOM)
        with pytest.raises(TeachbackError, match="changed since you opened it"):
            review.approve_benchmark(approved, "tester")


def test_a_corrected_module_is_inspected_and_a_refused_one_changes_nothing(drafted):
    with pytest.raises(TeachbackError, match="fails inspection"):
        review.replace_module("cloakroom", MODULE.replace("looked and right", "True"), "tester")
    assert catalog().open("cloakroom").version == drafted.benchmark.version


def test_a_report_warns_of_a_writer_who_is_an_author_and_of_other_versions(drafted, endpoint):
    def noted(model):
        author = {"kind": "endpoint", "name": "first", "base_url": endpoint.url, "model": model}
        contest = Contest.model_validate({"authors": [author], "golden": ["cloakroom"]})
        return " ".join(notes(run := create_run(contest), StoredContest.of(run)))

    standing = review.approve_benchmark(drafted, "tester")
    assert "maker/Model-9 wrote the benchmark cloakroom and is also the author first" in noted("model-9")
    assert "wrote the benchmark" not in (other := noted("model-90")) and "different version" not in other
    review.approve_benchmark(review.decide(standing, "1", "reject", "tester"), "tester")
    assert "2 other runs used a different version" in noted("model-90")


def test_a_corrected_model_is_the_one_that_is_asked(golden, pdf, endpoint):
    endpoint.respond = lambda request: refuses(404, "No such model.")
    golden("from-paper", pdf, "--base-url", endpoint.url, "--model", "mistyped")
    golden("from-paper", pdf, "--base-url", endpoint.url, "--model", "second")
    models.save("mine", endpoint.settings())
    golden("from-paper", "--name", "cloakroom", "--model", "mine")
    models.save("mine", endpoint.settings().model_copy(update={"model": "fourth"}))
    golden("from-paper", "--name", "cloakroom")
    asked = list(dict.fromkeys(request["model"] for request in endpoint.requests))
    assert asked == ["mistyped", "second", endpoint.settings().model, "fourth"]
    assert "only its writer can change" in golden("from-paper", "--name", "cloakroom", "--size", 7)[1]["error"]


def test_an_import_stops_at_its_cap_and_keeps_count(pdf, endpoint):
    most = fitting.cap(importing.start("cloakroom", pdf, endpoint.settings(), size=6)).tokens
    (costly := says("Hm.")).body["usage"] = {"prompt_tokens": most - 1000, "completion_tokens": 1}
    endpoint.respond = lambda request: costly
    with pytest.raises(TeachbackError, match="Stopped at the cap"):
        importing.advance("cloakroom")
    assert len(endpoint.requests) == 1 and drafts.get("cloakroom").spent.tokens == most - 999
