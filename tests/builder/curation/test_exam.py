"""An exam that a model drafts from a project's spec."""

from pathlib import Path

import pytest

from blocks.project import dumps
from blocks.spec import render
from blocks.support.errors import TeachbackError
from blocks.templates import template
from builder.curation import drafts, fitting, importing, review
from builder.curation.vetting import ALIKE, NO_MODULE, SPEC_WORDING
from builder.engine.benchmarks import catalog, open_golden, own_benchmark
from builder.engine.settings import Golden
from builder.store import projects
from golden.adapters import module
from golden.catalog.origins import MODULE as MODULE_FILE
from golden.catalog.origins import PROJECT, Origin
from golden.catalog.verification import reference_scores
from tests.builder.curation.paper import MODULE, cloakroom
from tests.support.domains import SQL
from tests.support.endpoint import says


def fenced(source):
    return f"```python\n{source}```"


def test_an_endpoint_drafts_from_the_spec_under_a_cap_and_repairs(endpoint):
    saved, told = projects.create(project := cloakroom()), []
    endpoint.script(says("I would rather not."), says(fenced(MODULE)))
    draft = importing.start_exam("exam", project, endpoint.settings(), 4)
    assert importing.advance("exam", tell=told.append) is None
    first, repair = (request["messages"][0]["content"] for request in endpoint.requests)
    assert render(project).strip() in first and NO_MODULE in repair and "I would rather not." in repair
    assert f"capped at {fitting.cap(draft).tokens:,} tokens" in told[0]
    origin = catalog().origin("exam")
    assert (origin.drafted, origin.writer, origin.project_id) == (True, draft.endpoint.model, saved.id)
    assert catalog().exams_of("Cloakroom") == ["exam"] and len(projects.every()) == 1 and drafts.names() == []

    assert own_benchmark(project) is None
    with pytest.raises(TeachbackError, match="until a person approves it"):
        open_golden(Golden(name="exam"))
    catalog().put("another", Origin(kind="module", size=4), {MODULE_FILE: MODULE})
    review.approve_benchmark(catalog().standing("exam"), "tester")
    assert own_benchmark(project) == Golden(name="exam")


def test_a_reply_in_a_file_drives_it_from_the_command_line(golden, tmp_path):
    (project := tmp_path / "project.json").write_text(dumps(cloakroom()))
    (reply := tmp_path / "reply.md").write_text(fenced(MODULE))
    add = ("add", "exam", "--project", project)
    status, waiting = golden(*add, "--writer", "a chat", "--size", 4)
    assert (status, waiting["status"]) == (0, "waiting") and "sealed exam" in Path(waiting["prompt"]).read_text()
    assert "another spec" in golden("add", "exam", "--project", "calculator", "--reply", reply)[1]["error"]
    assert "project alone" in golden(*add, "--from", reply)[1]["error"]
    status, done = golden(*add, "--reply", reply)
    assert (status, done["status"], done["verified"], catalog().origin("exam").writer) == (0, "in review", 4, "a chat")
    assert golden("review", "exam")[1]["approval"] == "awaited" and projects.every() == []


def test_an_exam_whose_task_stands_in_the_spec_is_refused():
    project = cloakroom(f"Someone asks, for example: {module.draw(MODULE, 1, 0)['1']}")
    importing.start_exam("exam", project, "a chat", 4)
    assert importing.advance("exam", fenced(MODULE)).failures == [SPEC_WORDING]
    assert "exam" not in catalog().names()


def test_an_exam_of_one_item_over_and_over_is_refused(monkeypatch):
    monkeypatch.setattr("builder.curation.vetting.inspect", lambda *_, **__: [])
    importing.start_exam("exam", cloakroom(), "a chat", 4)
    assert importing.advance("exam", fenced(MODULE.replace("Random(seed)", "Random(1)"))).failures == [ALIKE]


def test_an_exam_queries_its_projects_data():
    files = {MODULE_FILE: SQL, PROJECT: dumps(template("text-to-sql"))}
    assert reference_scores(catalog().put("exam", Origin(kind="exam", size=4), files)) == {"do nothing": 0, "oracle": 1}
