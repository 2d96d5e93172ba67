from playwright.sync_api import expect

from blocks.operations import edit, find, insert, move, remove
from blocks.project import Block, Project, loads
from blocks.templates import template
from builder.store import projects
from tests.browser.canvas import blocks, open_project, saved_project, spec, visit, wait_until_saved

EDITS = "**/api/projects/*/edits"


def field(page, name):
    return page.get_by_role("textbox", name=name, exact=True)


def edit_offline(page, name, text):
    page.route("**/api/**", lambda route: route.abort())
    field(page, name).fill(text)
    expect(page.locator(".save-status")).to_contain_text("Offline")


def test_two_tabs_merge_and_a_clash_overwrites_nothing(page, context):
    project_id = open_project(page, template("calculator"))
    other = context.new_page()
    visit(other, project_id)

    edit_offline(page, "Overview", "From the first tab.")
    field(other, "Goal").fill("From the second tab.")
    wait_until_saved(other)
    page.unroute_all()
    expect(field(page, "Goal")).to_have_value("From the second tab.")
    expect(field(other, "Overview")).to_have_value("From the first tab.")

    field(other, "Overview").fill("Rewritten.")
    expect(field(page, "Overview")).to_have_value("Rewritten.")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".notice")).to_contain_text("Cannot undo that.")

    edit_offline(page, "Goal", "Mine.")
    field(other, "Goal").fill("Theirs.")
    wait_until_saved(other)
    page.unroute_all()
    expect(page.locator(".obstacle")).to_contain_text("Goal was also changed somewhere else.")
    page.goto("/models")  # while its window is away, the other tab must leave the draft alone
    other.reload()
    wait_until_saved(other)
    expect(field(other, "Goal")).to_have_value("Theirs.")
    page.goto(f"/projects/{project_id}")
    page.reload()
    expect(field(page, "Goal")).to_have_value("Mine.")
    expect(page.locator(".obstacle")).to_contain_text("Tool “calculate” › Goal")
    expect(page.get_by_role("region", name="In this window")).to_contain_text("Mine.")
    expect(page.get_by_role("region", name="Saved elsewhere")).to_contain_text("Theirs.")
    page.get_by_role("button", name="Keep mine as a copy").click()
    expect(page.get_by_label("Project name")).to_have_value("Arithmetic with a calculator (copy)")
    assert find(saved_project(page), "goal-5").value("text") == "Mine."
    assert find(loads(projects.get(project_id).body), "goal-5").value("text") == "Theirs."
    assert not page.evaluate("Object.keys(localStorage).filter((key) => key.includes('draft'))")


def test_conflicts_are_settled_one_block_at_a_time(page):
    project_id = open_project(page, template("calculator"))
    for name in ("Overview", "Goal", "Setup note", "Output"):
        edit_offline(page, name, "Mine.")
    [setup] = template("calculator").blocks[0].all("setup")
    theirs = edit(edit(template("calculator"), "overview-2", "text", "Theirs."), "goal-5", "text", "Theirs.")
    projects.save(project_id, remove(theirs, setup.id), 1)
    page.unroute_all()
    for conflict, choice in (("Overview", "mine"), ("Goal", "theirs"), ("Setup note, which you changed", "theirs")):
        expect(page.locator(".obstacle")).to_contain_text(f"› {conflict}")
        page.get_by_role("button", name=f"Use {choice}").click()
    project = saved_project(page)
    texts = {block.kind: block.value("text") for block in project.root.walk()}
    assert [texts.get(kind) for kind in ("overview", "goal", "setup", "output")] == ["Mine.", "Theirs.", None, "Mine."]


def save_elsewhere(project_id, change):
    saved = projects.get(project_id)
    projects.save(project_id, change(loads(saved.body)), saved.revision)


def test_a_conflict_follows_the_other_tab_and_ends_when_they_agree(page):
    project_id = open_project(page, template("calculator"))
    edit_offline(page, "Goal", "Mine.")
    save_elsewhere(project_id, lambda project: edit(project, "goal-5", "text", "Theirs."))
    page.unroute_all()
    theirs = page.get_by_role("region", name="Saved elsewhere")
    expect(theirs).to_contain_text("Theirs.")
    save_elsewhere(project_id, lambda project: edit(project, "goal-5", "text", "Theirs, again."))
    expect(theirs).to_contain_text("Theirs, again.")
    save_elsewhere(project_id, lambda _: template("calculator"))
    assert find(saved_project(page), "goal-5").value("text") == "Mine."
    expect(page.locator(".obstacle")).to_have_count(0)


def test_two_added_users_are_one_conflict(page):
    project_id = open_project(page, template("calculator"))
    page.route("**/api/**", lambda route: route.abort())
    blocks(page, "environment").get_by_label("Add User").click()
    edit_offline(page, "User", "Mine.")
    user = Block(kind="user", values={"text": "Theirs."})
    save_elsewhere(project_id, lambda project: insert(project, user, project.blocks[0].id))
    page.unroute_all()
    page.get_by_role("button", name="Use theirs").click()
    assert saved_project(page).blocks[0].all("user") == [user]


def test_the_caret_stays_when_another_tab_moves_its_block(page):
    inputs = [Block(kind="input", id=name, values={"name": name, "text": "ad"}) for name in "abc"]
    tools = [Block(kind="tool", id="one", children=inputs), Block(kind="tool", id="two")]
    project_id = open_project(page, Project(blocks=tools))
    page.locator("[data-block=a]").get_by_label("Input meaning").press("End")
    page.keyboard.press("ArrowLeft")
    for parent, key in (("one", "b"), ("two", "c")):
        save_elsewhere(project_id, lambda project, parent=parent: move(project, "a", parent))
        expect(page.locator(f"[data-block={parent}] [data-block=a]:last-child")).to_be_visible()
        page.keyboard.press(key)
        wait_until_saved(page)
    assert find(saved_project(page), "a").value("text") == "abcd"


def test_edits_outlive_a_dead_server_and_a_closed_tab(page, context, server):
    project_id = open_project(page, template("calculator"))
    typist = context.new_page()
    open_project(typist, template("calculator"))
    typist.wait_for_function("window.did_handshake && !socket.active")  # so no reconnection can reload the page
    server.stop()
    try:
        field(typist, "Goal").fill("Typed across a restart.")
        expect(typist.locator(".spec .badge")).to_have_text("Not checked")
        field(page, "Overview").fill("Written with no server.")
        blocks(page, "tool").get_by_label("Add Input").click()
        page.get_by_role("button", name="Run a contest").click()
        expect(page.locator(".notice")).to_contain_text("not saved yet")
        page.goto("about:blank")
        page.close()
    finally:
        server.start()
    assert find(saved_project(typist), "goal-5").value("text") == "Typed across a restart."
    expect(typist.locator(".spec .badge")).to_have_text("Complete")
    expect(field(typist, "Goal")).to_be_focused()
    typist.keyboard.press("Control+z")
    assert saved_project(typist) == template("calculator")

    again = context.new_page()
    visit(again, project_id)
    expect(spec(again)).to_contain_text("Written with no server.")
    assert len(saved_project(again).root.all("tool")[0].all("input")) == 2


def test_a_save_whose_answer_is_lost_is_applied_once(page):
    def lose_answer(route):
        route.fetch()
        route.abort()

    open_project(page, template("calculator"))
    page.route(EDITS, lose_answer, times=1)
    # One batch that could not be replayed on its own result: the block that it edits is gone by then.
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now() / 1000") + 60)
    field(page, "Setup note").fill("Soon gone.")
    page.keyboard.press("Escape")
    page.keyboard.press("Delete")
    page.clock.resume()
    expect(page.locator(".save-status")).to_contain_text("Offline")
    field(page, "Goal").fill("Typed afterwards.")
    project = saved_project(page)
    assert not project.blocks[0].all("setup")
    assert find(project, "goal-5").value("text") == "Typed afterwards."


def test_reloading_or_running_right_after_typing_keeps_the_text(page):
    project_id = open_project(page, template("calculator"))
    field(page, "Goal").fill("Just before a reload.")
    page.reload()
    expect(spec(page)).to_contain_text("Just before a reload.")

    at_departure = []

    def arrive(route):
        at_departure.append(projects.get(project_id).body)
        route.fulfill(body="")

    page.route("**/runs/new?*", arrive)
    page.route(EDITS, lambda route: route.abort(), times=1)
    field(page, "Goal").fill("Just before a contest.")
    expect(page.locator(".save-status")).to_contain_text("Offline")
    page.get_by_role("button", name="Run a contest").click()
    page.wait_for_url(f"**/runs/new?project={project_id}")
    assert "Just before a contest." in at_departure[0]


def test_a_project_deleted_elsewhere_can_be_kept(page):
    project_id = open_project(page, template("calculator"))
    projects.remove(project_id)
    expect(page.locator(".obstacle")).to_contain_text("deleted")
    page.get_by_role("button", name="Keep mine as a copy").click()
    page.wait_for_url(lambda url: project_id not in url)
    assert saved_project(page).blocks == template("calculator").blocks
