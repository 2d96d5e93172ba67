from itertools import combinations

import pytest
from playwright.sync_api import expect

from blocks.operations import find
from blocks.project import MAX_TASK_DEPTH, MAX_TEXT, Block, Project, dumps
from blocks.settings import tool_inputs
from blocks.spec import render
from blocks.templates import template
from builder.store import projects
from tests.browser.canvas import (
    blocks,
    build_from_blank,
    drag,
    drop_file,
    hold,
    label,
    open_project,
    point,
    saved_project,
    spec,
    tray,
    written,
)


def shown_spec(page):
    return "\n\n".join(spec(page).locator("p").all_text_contents()) + "\n"


def tool(name, *inputs):
    children = [Block(kind="input", id=i, values={"name": i, "text": "a value"}) for i in inputs]
    return Block(kind="tool", id=name, values={"name": name}, children=children)


def block(page, block_id):
    return page.locator(f".board [data-block={block_id}]")


def test_build_from_blank_then_undo_and_reload(page):
    build_from_blank(page)
    expect(spec(page)).to_contain_text("It takes expression, whole numbers joined by operators.")
    built = saved_project(page)
    assert shown_spec(page) == render(built)
    assert [child.kind for child in built.root.all("tool")[0].children] == ["goal", "input", "output"]

    drag(page, tray(page, "setup"), label(blocks(page, "overview")))
    page.keyboard.type("Numbers are whole")
    expect(spec(page)).to_contain_text("Numbers are whole.")
    while blocks(page, "setup").count():  # on a busy machine the typing may count as several steps
        page.get_by_role("button", name="Undo").click()
    expect(spec(page)).not_to_contain_text("Numbers")
    assert saved_project(page) == built

    page.reload()
    expect(page.get_by_label("Tool name")).to_have_value("calculate")
    assert shown_spec(page) == render(built)


def test_legal_slots_light_up_and_illegal_drops_say_why(page):
    open_project(page, template("calculator"))
    hold(page, tray(page, "input"), label(blocks(page, "output")))
    expect(page.locator(".board [data-legal]")).to_have_attribute("data-kind", "tool")
    assert abs(point(page.locator(".landing"))[1] - point(blocks(page, "output"), down=0)[1]) < 3
    page.keyboard.press("Escape")
    page.mouse.up()

    for source, target, reason in [
        (tray(page, "input"), label(blocks(page, "question")), "Input does not fit in Task “"),
        (tray(page, "goal"), label(blocks(page, "output")), "Tool “calculate” takes only 1 Goal block."),
        (tray(page, "tool"), label(blocks(page, "overview")), "It goes on the canvas."),
        (tray(page, "train"), point(page.locator(".board"), 0.5, 0.85), "A project takes only 1 Train block."),
        (label(blocks(page, "goal")), point(page.locator(".board"), 0.5, 0.85), "cannot stand alone. It goes in Tool."),
    ]:
        hold(page, source, target)
        expect(page.locator(".ghost-reason")).to_contain_text(reason)
        expect(page.locator(".landing")).to_have_count(0)
        page.mouse.up()
        expect(page.locator(".notice")).to_contain_text(reason)
    assert saved_project(page) == template("calculator")


def test_reorder_and_move_between_parents_while_zoomed_and_panned(page):
    open_project(page, Project(blocks=[tool("first", "a", "b", "c"), tool("second", "d")]))
    width = block(page, "first").bounding_box()["width"]
    page.get_by_label("Zoom out").click(click_count=2)
    before = block(page, "first").bounding_box()
    assert before["width"] < 0.75 * width
    page.mouse.move(250, 600)
    page.mouse.down()
    page.mouse.move(290, 570, steps=2)
    page.mouse.up()
    assert round(block(page, "first").bounding_box()["x"] - before["x"]) == 40

    def inputs():
        return [(t.id, "".join(i.id for i in t.children)) for t in saved_project(page).blocks]

    drag(page, label(block(page, "a")), point(block(page, "b"), down=0.9))
    assert inputs() == [("first", "bac"), ("second", "d")]
    drag(page, label(block(page, "c")), label(block(page, "d")))
    assert inputs() == [("first", "ba"), ("second", "cd")]
    drag(page, label(block(page, "second")), label(block(page, "first")))
    assert inputs() == [("second", "cd"), ("first", "ba")]
    assert shown_spec(page).startswith("Tool second.")


def test_main_blocks_go_anywhere_never_overlap_and_tidy(page):
    open_project(page, template("calculator"))
    home = blocks(page, "tool").bounding_box()
    target = point(page.locator(".board"), 0.6, 0.75)
    drag(page, label(blocks(page, "tool")), target)
    assert all(abs(a - b) < 2 for a, b in zip(point(label(blocks(page, "tool"))), target, strict=True))
    assert saved_project(page).root.all("tool")[0].position is not None

    page.get_by_role("textbox", name="Question").first.fill("A long question.\n" * 25)
    assert blocks(page, "question").first.bounding_box()["height"] > 300
    assert "A long question." in render(saved_project(page))
    boxes = [main.bounding_box() for main in page.locator(".main-block").all()]
    for a, b in combinations(boxes, 2):
        apart = [a[s] + a[e] <= b[s] or b[s] + b[e] <= a[s] for s, e in (("x", "width"), ("y", "height"))]
        assert any(apart)

    page.get_by_label("Tidy").click()
    assert all(main.position is None for main in saved_project(page).blocks)
    assert blocks(page, "tool").bounding_box() == home


def test_tasks_nest_up_to_the_limit_and_not_inside_themselves(page):
    chain = Block(kind="task", id="innermost")
    for level in range(MAX_TASK_DEPTH - 1):
        chain = Block(kind="task", id=f"level{level}", children=[chain])
    open_project(page, Project(blocks=[chain]))
    page.get_by_label("Show everything").click()
    mouth = block(page, "innermost").locator(".block-mouth")
    drag(page, tray(page, "task"), mouth)
    expect(page.locator(".notice")).to_contain_text(f"nest at most {MAX_TASK_DEPTH} levels")
    drag(page, label(block(page, "level3")), mouth)
    expect(page.locator(".notice")).to_contain_text("cannot go inside itself")
    drag(page, label(block(page, "innermost")), point(page.locator(".board"), 0.1, 0.3))
    assert [main.id for main in saved_project(page).blocks] == [chain.id, "innermost"]


def test_keyboard_alone(page):
    open_project(page, Project())

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    def tab_to(target, key):
        for _ in range(30):
            if target.evaluate("element => element === document.activeElement"):
                return
            press(key)
        raise AssertionError(f"{key} does not reach {target}")

    tab_to(tray(page, "environment"), "Tab")
    tab_to(tray(page, "tool"), "ArrowDown")
    press("Enter")
    expect(page.get_by_label("Tool name")).to_be_focused()
    press(*"one", "Escape", "a", "Enter", "x", "Escape", "d", "Enter", "End", "2", "Escape")
    assert tool_inputs(saved_project(page)) == {"one": ["x", "x2"]}
    press("Alt+ArrowUp")
    assert tool_inputs(saved_project(page)) == {"one": ["x2", "x"]}

    press("ArrowUp", "ArrowUp", "d", "Enter", "Control+a", *"two", "Escape", "ArrowDown", "ArrowDown", "Delete")
    expect(page.get_by_role("status")).to_have_text("Input “x2” deleted.")
    press("m")
    expect(page.get_by_role("menuitem")).to_have_text(["Tool “one”"])
    press("Enter")
    assert tool_inputs(saved_project(page)) == {"one": ["x2", "x", "x"], "two": []}
    press("Control+z", "Control+z")
    assert tool_inputs(saved_project(page)) == {"one": ["x2", "x"], "two": ["x2", "x"]}
    press("Control+Shift+z")
    assert tool_inputs(saved_project(page)) == {"one": ["x2", "x"], "two": ["x"]}

    tab_to(blocks(page, "tool").first, "ArrowUp")
    press("?")
    expect(page.get_by_role("menu")).to_contain_text("Something the student can call.")
    press("Escape", "ArrowLeft", "Shift+ArrowRight")
    first = saved_project(page).blocks[0]
    assert first.collapsed and first.position is not None


def test_sentences_and_problems_lead_to_their_blocks(page):
    open_project(page, template("order-desk"))
    last = blocks(page, "tool").last
    expect(last).not_to_be_in_viewport()
    spec(page).locator("[data-family=tool].sentence").last.click()
    expect(blocks(page, "output").last).to_be_focused()
    expect(blocks(page, "output").last).to_be_in_viewport(ratio=0.99)

    last.get_by_label("Input name").first.fill("not a name")
    expect(last.locator("[data-kind=input] .block-problem")).to_contain_text("A name starts with a letter")
    last.locator(".block-fold").first.click()
    expect(last.get_by_label("1 to fix")).to_be_visible()
    page.locator(".problems button").click()
    expect(page.get_by_role("group", name="Input “not a name”")).to_be_focused()


def test_html_stays_text_and_overlong_text_is_refused(page):
    html = '<img src=x onerror="throw 1"><b>{{ 7 * 7 }}</b></script>`${x}`'
    open_project(page, template("calculator"))
    overview = page.get_by_role("textbox", name="Overview")
    for field in (overview, page.get_by_label("Tool name"), page.get_by_label("Project name")):
        field.fill(html)
    overview.fill("x" * (MAX_TEXT + 1))
    expect(page.locator(".notice")).to_contain_text("50,001 characters")
    expect(overview).to_have_value(html)
    assert find(saved_project(page), "overview-2").values["text"] == html
    expect(spec(page)).to_contain_text(html)
    expect(page.locator(".editor img")).to_have_count(0)
    page.goto("/")
    expect(page.get_by_role("link", name=html)).to_be_visible()


def test_typing_goes_into_a_new_block_and_deletion_and_undo_say_what_changed(page):
    open_project(page, Project(blocks=[tool("first")]))
    tray(page, "tool").click()
    page.keyboard.type("find_orderr")
    page.keyboard.press("Backspace")
    assert tool_inputs(saved_project(page)) == {"first": [], "find_order": []}

    page.locator(".board").focus()
    tray(page, "input").press("Enter")
    expect(page.get_by_role("menuitem")).to_have_text(["Add to Tool “first”", "Add to Tool “find_order”"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    page.keyboard.type("id")
    built = saved_project(page)
    assert tool_inputs(built) == {"first": [], "find_order": ["id"]}

    blocks(page, "tool").last.focus()
    page.keyboard.down("Backspace")
    page.keyboard.down("Backspace")  # held down, so it repeats
    page.keyboard.up("Backspace")
    expect(page.locator(".notice")).to_contain_text("Tool “find_order” deleted, with 3 blocks inside.")
    page.locator(".notice").get_by_role("button", name="Undo").click()
    assert saved_project(page) == built

    page.get_by_role("textbox", name="Goal").fill("Out of sight.")
    page.mouse.move(*point(page.locator(".board"), 0.1, 0.8))
    page.mouse.wheel(0, 3000)
    expect(blocks(page, "goal")).not_to_be_in_viewport()
    page.get_by_label("Undo").click()
    expect(page.locator(".notice")).to_have_text("Undone: the edit to Tool “find_order” › Goal.")
    expect(page.locator(".changed[data-kind=goal]")).to_be_in_viewport(ratio=0.99)


def test_typing_on_after_enter_is_text_and_the_spec_says_it_as_the_canvas_does(page):
    answers = [Block(kind=kind, values={"text": kind}) for kind in ("bad", "good")]
    task = Block(kind="task", children=[Block(kind="attachment"), Block(kind="scoring", children=answers)])
    open_project(page, Project(blocks=[task, Block(kind="train", children=[Block(kind="student")])]))
    page.get_by_label("Student model").focus()
    page.keyboard.type("a\ndd")
    page.get_by_label("Attached text title").focus()
    page.keyboard.type("Odds\n  added")
    page.get_by_label("Task name").fill("注文。")
    assert len(list(saved_project(page).root.walk())) == 8
    assert shown_spec(page).startswith("Task 1: 注文。 Answers are scored like this. A bad answer bad. A good answer")
    assert "“Odds”:\n  added\n" in shown_spec(page) and "The student is add." in shown_spec(page)


def test_a_double_click_in_the_tray_adds_one_block(page):
    open_project(page, Project())
    tray(page, "tool").dblclick()
    page.keyboard.type("only")
    assert tool_inputs(saved_project(page)) == {"only": []}


def test_free_standing_tools_show_and_change_their_order_and_the_tray_fits(page):
    page.set_viewport_size({"width": 1280, "height": 720})
    tools = [tool(name).model_copy(update={"position": (400 - 150 * n, 150 * n)}) for n, name in enumerate("abc")]
    open_project(page, Project(blocks=tools))
    block(page, "c").get_by_role("button", name="Place 3 in the spec").click()
    page.get_by_role("menuitem", name="1. Before Tool “a”").click()
    assert saved_project(page).blocks == (tools[2], tools[0], tools[1])
    assert shown_spec(page).startswith("Tool c.")
    expect(block(page, "a").locator(".block-place")).to_have_text("2")
    assert page.locator(".tray-list").evaluate("list => list.scrollHeight <= list.clientHeight")
    expect(page.locator(".tray button").last).to_be_in_viewport(ratio=1)


def test_two_fingers_zoom_and_move_no_block(page, browser_name):
    if browser_name != "chromium":
        pytest.skip("Only Chromium lets a test put two fingers on the screen.")
    open_project(page, template("calculator"))
    touch = page.context.new_cdp_session(page)
    touch.send("Emulation.setTouchEmulationEnabled", {"enabled": True, "maxTouchPoints": 2})
    (x, y), width = point(label(blocks(page, "tool"))), blocks(page, "tool").bounding_box()["width"]
    for kind, reach in (("touchStart", 0), ("touchMove", 25), ("touchMove", 50)):
        fingers = [{"id": 0, "x": x - reach, "y": y}, {"id": 1, "x": x + 200 + reach, "y": y}]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert saved_project(page) == template("calculator")
    assert blocks(page, "tool").bounding_box()["width"] == pytest.approx(1.5 * width, rel=0.01)


def test_a_dropped_project_file_is_imported_and_a_copy_is_made_once(page, tmp_path):
    page.goto("/")
    drop_file(page.get_by_role("heading", level=1), written(tmp_path / "game.json", dumps(template("word-game"))))
    assert saved_project(page) == template("word-game")
    drop_file(page.locator(".board"), written(tmp_path / "orders.csv", "a,b"))
    expect(page.get_by_text("orders.csv cannot start a project")).to_be_visible()
    drop_file(page.locator(".board"), written(tmp_path / "desk.json", dumps(template("order-desk"))))
    expect(page.get_by_label("Project name")).to_have_value("Order desk")

    before = len(projects.every())
    page.get_by_label("Make a copy").evaluate("button => [button.click(), button.click()]")
    expect(page.get_by_label("Project name")).to_have_value("Order desk (copy)")
    assert len(projects.every()) == before + 1
    page.get_by_role("button", name="Draft", exact=True).click()
    expect(page.get_by_text("One author writes it for “Order desk (copy)”")).to_be_visible()
