"""Attaching files to Data blocks."""

import random
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from blocks.data import pack, tables
from blocks.operations import find
from blocks.project import Block, Project, loads
from blocks.templates import template
from builder.store import projects
from tests.browser.canvas import blocks, choose_file, drop_file, open_project, saved_project, spec, written


def world(**values):
    children = [Block(kind="overview", id="overview"), Block(kind="data", id="data", values=values)]
    return Project(blocks=[Block(kind="environment", children=children)])


def test_a_file_is_chosen_refused_dropped_and_undone(page, tmp_path):
    open_project(page, world())
    data = blocks(page, "data")
    orders = written(tmp_path / "My orders.csv", "id,total\n1,5\n2,7\n")
    choose_file(data.get_by_role("button", name="Choose or drop a file"), orders)
    expect(data.get_by_role("listitem")).to_have_text(["my_orders 2 rows"])
    expect(spec(page)).to_contain_text("Data: My orders. The table my_orders has 2 rows")

    drop_file(data, written(tmp_path / "stock.json", "{nope"))
    expect(data.get_by_role("alert")).to_contain_text("stock.json, line 1: not valid JSON")
    drop_file(data, written(tmp_path / "stock.json", '{"parts": [{"id": 1}], "<b>bins</b>": [1, 2, 3]}'))
    expect(data.get_by_role("listitem")).to_have_text(["b_bins_b 3 rows", "parts 1 row"])
    expect(data.get_by_role("alert")).to_have_count(0)
    saved = find(saved_project(page), "data")
    assert saved.value("name") == "My orders" and len(tables(saved.value("file"))) == 2

    page.get_by_role("button", name="Undo").click()
    expect(data.get_by_role("listitem")).to_have_text(["my_orders 2 rows"])
    page.get_by_role("button", name="Undo").click()
    assert not any(find(saved_project(page), "data").values.values())

    open_project(page, template("text-to-sql"))
    [packed] = [block.value("file") for block in template("text-to-sql").root.walk() if block.kind == "data"]
    expect(data.get_by_role("listitem")).to_have_count(len(tables(packed)))
    data.locator(".block-fold").click()
    assert packed[:30] not in page.locator(".editor").inner_html()


def test_leaving_waits_for_a_file_that_is_being_read(page, tmp_path):
    project_id, held = open_project(page, world()), []
    page.route("**/api/data?*", lambda route: held.append(route))
    page.route("**/runs/new?*", lambda route: route.fulfill(body=projects.get(project_id).body))

    def run_while_reading(path):
        with page.expect_request("**/api/data?*"):
            drop_file(blocks(page, "data"), path)
        page.get_by_role("button", name="Run a contest").click()
        expect(page.locator(".save-status")).to_contain_text("Reading a file")
        held.pop().continue_()

    run_while_reading(written(tmp_path / "broken.json", "{nope"))
    expect(page.locator(".notice")).to_contain_text("A file was not attached")
    with page.expect_response("**/runs/new?*") as departure:
        run_while_reading(written(tmp_path / "orders.csv", "id\n1\n"))
    assert [table.name for table in tables(find(loads(departure.value.text()), "data").value("file"))] == ["orders"]


def test_a_database_of_25_megabytes_is_attached_and_what_is_left_out_is_named(page, tmp_path):
    with closing(sqlite3.connect(tmp_path / "large.sqlite")) as database, database:
        database.execute("CREATE TABLE pages (body BLOB)")
        database.execute("CREATE VIEW sizes AS SELECT length(body) FROM pages")
        database.executemany("INSERT INTO pages VALUES (zeroblob(?))", [[1_000_000]] * 25)
    open_project(page, world())
    drop_file(blocks(page, "data"), tmp_path / "large.sqlite")
    expect(blocks(page, "data").get_by_role("listitem")).to_have_text(["pages 25 rows"])
    saved_project(page)
    page.reload()
    expect(blocks(page, "data").get_by_role("note")).to_contain_text("sizes")


@pytest.mark.slow
def test_drafts_and_undo_work_with_megabytes_of_data(page, tmp_path):
    (tmp_path / "noise.txt").write_text(random.Random(0).randbytes(4_700_000).hex())
    packed = pack(tmp_path / "noise.txt")
    assert len(packed) > 7_000_000  # more than localStorage holds, and more than a third of a project's limit
    open_project(page, world(name="Noise", file=packed))

    page.route("**/edits", lambda route: route.abort())
    blocks(page, "data").focus()
    for key in ("Delete", "Control+z", "Control+Shift+z", "Control+z"):
        page.keyboard.press(key)
    for _ in range(2):
        blocks(page, "data").first.press("d")
    expect(page.locator(".notice")).to_contain_text("larger than the limit of 20 MB")
    page.get_by_role("textbox", name="Overview").fill("Kept.")
    page.wait_for_function("Object.values(localStorage).some((draft) => draft.includes('Kept.'))")
    page.reload()
    expect(page.get_by_role("textbox", name="Overview")).to_have_value("Kept.")
    page.unroute_all()
    expect(blocks(page, "data").get_by_role("listitem")).to_have_text(["noise 1 row"] * 2)
    [environment] = saved_project(page).blocks
    assert [block.value("file") == packed for block in environment.all("data")] == [True, True]
    assert environment.children[0].value("text") == "Kept."
