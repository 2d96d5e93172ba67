import json

from playwright.sync_api import expect

from blocks.project import MAX_TEXT, Block, Project, dumps, loads
from blocks.templates import template
from builder.store import projects
from tests.browser.canvas import blocks, choose_file, click_when_connected, drop_file, saved_project, spec, written
from tests.support.tool_lists import CALENDAR, SHOP


def choose(page, project, action):
    click_when_connected(page, page.get_by_label(f"Actions for {project}", exact=True))
    page.locator(".q-menu").get_by_text(action).click()
    expect(page.locator(".q-menu")).to_have_count(0)


def test_start_from_a_template_then_rename_copy_export_and_delete(page):
    page.goto("/")
    expect(page.get_by_role("link", name="Run the demo contest")).to_have_attribute("href", "/runs/new?demo=1")
    expect(page.get_by_role("link", name="See a finished report")).to_have_attribute("href", "/example")
    click_when_connected(page, page.get_by_role("button", name="Word game"))
    with page.expect_download() as download:
        page.get_by_role("button", name="Export").click()
    assert loads(download.value.path().read_text()) == template("word-game")

    page.get_by_role("link", name="Projects").click()
    choose(page, "Word game", "Rename")
    page.get_by_role("textbox", name="Name").fill(" ")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("1 to 200 characters")
    page.get_by_role("textbox", name="Name").fill("Wörter")
    page.keyboard.press("Enter")
    choose(page, "Wörter", "Make a copy")
    with page.expect_download() as download:
        choose(page, "Wörter (copy)", "Export")
    assert loads(download.value.path().read_text()).blocks == template("word-game").blocks

    choose(page, "Wörter", "Delete")
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("link", name="Wörter")).to_have_text(["Wörter (copy)"])


def test_import_explains_a_bad_file_and_takes_one_over_a_megabyte(page, tmp_path):
    page.goto("/")
    button = page.get_by_role("button", name="Import")
    choose_file(button, written(tmp_path / "mine.json", '{"blocks": [{"kind": "tol"}]}'))
    expect(page.get_by_role("alert")).to_contain_text("mine.json: blocks.0.kind: unknown kind 'tol'")

    notes = [Block(kind="setup", values={"text": "word " * (MAX_TEXT // 5)}) for _ in range(22)]
    large = Project(blocks=[Block(kind="environment", children=notes, collapsed=True)])
    choose_file(button, written(tmp_path / "mine.json", dumps(large)))
    assert saved_project(page) == large
    page.get_by_role("button", name="Make a copy").click()
    expect(page.get_by_label("Project name")).to_have_value("Untitled (copy)")
    assert saved_project(page).blocks == large.blocks


def test_a_tool_list_starts_a_project_whose_types_can_be_edited(page, tmp_path):
    page.goto("/")
    tools = written(tmp_path / "calendar.json", json.dumps(CALENDAR))
    choose_file(page.get_by_role("button", name="From your tools"), tools)
    notices = page.get_by_role("region", name="Notes on the import")
    expect(notices).to_contain_text("Nothing says what these tools return")
    expect(blocks(page, "tool")).to_have_count(5)
    expect(page.get_by_text("Complete", exact=True)).to_be_visible()

    first = blocks(page, "input").first
    first.get_by_label("Input type").select_option("Whole number")
    first.get_by_label("Input choices").fill("1, two")
    expect(first).to_contain_text("The choice “two” does not fit the type")
    first.get_by_label("Input choices").fill("1, 2")
    first.get_by_text("optional").click()
    expect(spec(page)).to_contain_text("It takes name (whole number, one of 1, 2; optional), first name.")
    notices.get_by_role("button", name="Dismiss").click()
    expect(notices).to_have_count(0)

    servers = {"mcpServers": {"own": {"command": "touch", "args": [str(tmp_path / "started")]}}}
    drop_file(page.locator(".board"), written(tmp_path / "mcp.json", json.dumps(servers)))
    refusal = "mcp.json says how to start MCP servers, and lists no tools. A file never starts a server."
    expect(page.get_by_text(refusal, exact=True)).to_be_visible()
    assert not (tmp_path / "started").exists()
    drop_file(page.locator(".board"), written(tmp_path / "shop.yaml", SHOP))
    expect(page.get_by_label("Project name")).to_have_value("Shop")
    expect(notices).to_contain_text("X-Tenant of listOrders")

    page.get_by_label("Project name").fill("Shop floor")
    page.get_by_role("button", name="Draft an exam").click()
    page.wait_for_url("**/projects/*/exam")
    expect(page.get_by_role("heading", level=1)).to_have_text("An exam for Shop floor")


def test_a_tile_shows_its_whole_name(page):
    name = "Calendar for the whole of the sales team, second attempt"
    project_id = projects.create(Project(name=name)).id
    page.goto("/")
    link = page.get_by_role("link", name=name)
    assert link.evaluate("link => link.scrollWidth <= link.clientWidth && link.scrollHeight <= link.clientHeight")
    projects.remove(project_id)


def test_the_theme_follows_the_system_until_it_is_switched(page):
    page.emulate_media(color_scheme="dark")
    page.goto("/")
    expect(page.locator("[data-theme=dark] body.body--dark")).to_be_visible()
    page.get_by_label("Switch between light and dark").click()
    page.goto("/projects/missing")
    expect(page.get_by_text("There is no such project.")).to_be_visible()
    expect(page.locator("[data-theme=light] body.body--light")).to_be_visible()


def test_pressing_twice_makes_one_project(page):
    before = len(projects.every())
    page.goto("/")
    page.wait_for_function("window.did_handshake")
    tile = page.get_by_role("button", name="Order desk")
    # An impatient user: presses that are no double click, while the first is at work and the next page on its way.
    page.route("**/projects/*", lambda route: route.fulfill(status=204), times=1)
    with page.expect_response("**/projects/*"):
        tile.evaluate("tile => [tile.click(), tile.click()]")
    tile.click()

    page.get_by_role("button", name="Ticket triage").dblclick(delay=30)
    assert saved_project(page) == template("ticket-triage")
    page.goto("/")
    click_when_connected(page, page.get_by_label("Actions for Order desk", exact=True))
    page.locator(".q-menu").get_by_text("Make a copy").dblclick()
    expect(page.get_by_role("link", name="Order desk")).to_have_text(["Order desk (copy)", "Order desk"])
    assert len(projects.every()) == before + 3
