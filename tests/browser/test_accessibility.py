"""Every page of the app passes axe-core in light and dark, and fits a phone."""

import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from blocks.project import Project
from blocks.templates import template
from builder.duel.creation import create
from builder.engine.execution import execute
from builder.store import models as saved_models
from builder.store import projects
from builder.study.creation import create_run
from tests.browser.axe import overflows, violations
from tests.browser.canvas import blocks, click_when_connected, open_project, wait_until_saved
from tests.browser.staged import finished_run, waiting_run
from tests.browser.test_benchmarks import upload
from tests.builder.curation.paper import write_pdf
from tests.builder.web.server_process import REPOSITORY
from tests.support.contests import execute_inline, tiny_contest
from tests.support.duels import duel, ladder, models
from tests.support.endpoint import FakeEndpoint
from tests.support.ladders import staged_calibration

pytestmark = pytest.mark.slow

# Each address, with something that shows only once its content is there. A new page needs a line here.
PAGES = {
    "/": ".tile-link",
    "/projects/{project}": ".file-field li",
    "/projects/{blank}": ".problems",
    "/projects/{project}/draft": "text=Who writes it?",
    "/example": ".standings",
    "/standings": "tbody th",
    "/editor?run={run}&lane=able": ".cm-content[aria-label]",
    "/projects/{project}/exam": "text=Start the draft",
    "/runs/new?again={run}": ".power",
    "/models": "text=stand-in",
    "/runs": ".run-row",
    "/runs/new?project={project}": ".outlook .notice",
    "/runs/new?demo=1": ".power",
    "/runs/compare?runs={run},{waiting}": ".standings",
    "/runs/{run}": ".standings",
    "/runs/{waiting}": ".paste-box",
    "/runs/{run}/questions": ".question-grid",
    "/runs/{run}/author?lane=able": ".said",
    "/duels": ".run-row",
    "/duels/new": "text=Start the duel",
    "/duels/{duel}": "text=Head to head",
    "/duels/{duel}/environments": "tbody th",
    "/duels/{duel}/environment?name={environment}": ".pair-grid",
    "/duels/{duel}/review": "text=Exclude",
    "/calibration": "text=Start the calibration",
    "/calibration/{calibration}": ".standings",
    "/golden": ".shelf-row",
    "/golden/{benchmark}": "text=This version",
    "/golden/{benchmark}/review": ".review-item",
    "/runs/missing": ".empty-state",
    "/nowhere": ".empty-state",
}
TESTED_APART = ["/golden/{name}/import", "/studies/{study}"]


@pytest.fixture(scope="module")
def stocked(server, tmp_path_factory):
    """The names that fill the addresses in, of things in the server's home."""
    endpoint = FakeEndpoint()
    endpoint.respond = models(ladder)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TEACHBACK_HOME", str(server.home))
        saved_models.save("stand-in", endpoint.settings())
        execute(duel_id := create(duel(endpoint.url)).id)
        endpoint.close()
        return {
            "project": projects.create(template("text-to-sql")).id,
            "blank": projects.create(Project()).id,
            "run": finished_run(tmp_path_factory.mktemp("replies")),
            "waiting": waiting_run("a pasted author"),
            "duel": duel_id,
            "environment": quote("model-1 · planning"),
            "calibration": staged_calibration(),
            "benchmark": "help-desk",
        }


def assert_sound(page):
    faults = violations(page) + overflows(page)
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("address", PAGES)
def test_a_page(page, stocked, address):
    page.goto(address.format(**stocked))
    expect(page.locator(PAGES[address]).first).to_be_visible()
    assert_sound(page)


def test_the_list_has_every_page():
    def shape(address):
        return re.sub(r"\{\w+\}", "{}", address.partition("?")[0])

    sources = "".join(path.read_text() for path in (REPOSITORY / "builder" / "web").rglob("*.py"))
    routes = re.findall(r'^@ui\.page\("([^"]+)"', sources, re.MULTILINE)
    assert len(routes) > 15
    assert set(map(shape, routes)) <= set(map(shape, [*PAGES, *TESTED_APART]))


def test_a_study(page, tmp_path, tiny_llama):
    settings = {"budget": None, "budgets": [200, 400], "method": "warm_start"}
    page.goto(f"/studies/{execute_inline(create_run(tiny_contest(tmp_path, tiny_llama, **settings)).id)}")
    expect(page.get_by_role("region", name="The answer")).to_be_visible()
    assert_sound(page)


def test_a_paper_import_and_its_dialog(page, tmp_path):
    upload(page, "Import a paper", write_pdf(tmp_path / "Cloakroom.pdf"))
    assert_sound(page)
    page.get_by_label("Model", exact=True).fill("filed")
    page.get_by_role("button", name="Read the paper").click()
    expect(page.get_by_role("group", name="Prompt")).to_be_visible()
    assert_sound(page)


@pytest.mark.parametrize(
    ("address", "opener", "content"),
    [("/models", "Add a model", ".dialog"), ("/runs/{run}/questions", "able on", ".dialog .call")],
)
def test_a_dialog(page, stocked, address, opener, content):
    page.goto(address.format(**stocked))
    click_when_connected(page, page.get_by_role("button", name=opener).first)
    expect(page.locator(content).first).to_be_visible()
    assert_sound(page)


def test_the_canvas_with_a_conflict_a_notice_and_a_menu(page):
    project_id = open_project(page, template("order-desk"))
    blocks(page, "input").first.press("Delete")
    wait_until_saved(page)
    blocks(page, "tool").first.press("?")
    assert_sound(page)
    page.keyboard.press("Escape")
    page.route("**/api/**", lambda route: route.abort())
    page.get_by_label("Project name").fill("Mine")
    projects.save(project_id, Project(name="Theirs"), projects.get(project_id).revision)
    page.unroute_all()
    expect(page.locator(".versions")).to_be_visible()
    assert_sound(page)


def test_the_checks_find_what_is_wrong(page):
    page.goto("/models")
    page.get_by_role("heading", level=1).evaluate("h => h.style.cssText = 'width: 500px; color: #15151b'")
    [contrast], [*_, whole_page] = violations(page), overflows(page)
    assert contrast.startswith("dark, color-contrast") and "<html" in whole_page
