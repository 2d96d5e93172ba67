"""Attaching files to Data blocks."""

import random

import pytest
from playwright.sync_api import expect

from blocks.data import pack, tables
from blocks.operations import find
from blocks.project import Block, Project
from blocks.templates import template
from tests.browser.canvas import blocks, drop_file, open_project, saved_project, spec


def world(**values):
    children = [Block(kind="overview", id="overview"), Block(kind="data", id="data", values=values)]
    return Project(blocks=[Block(kind="environment", children=children)])


def test_a_file_is_chosen_refused_dropped_and_undone(page):
    open_project(page, world())
    data = blocks(page, "data")
    with page.expect_file_chooser() as chooser:
        data.get_by_role("button", name="Choose or drop a file").click()
    chooser.value.set_files({"name": "My orders.csv", "mimeType": "text/csv", "buffer": b"id,total\n1,5\n2,7\n"})
    expect(data.get_by_role("listitem")).to_have_text(["my_orders 2 rows"])
    expect(spec(page)).to_contain_text("Data: My orders. The table my_orders has 2 rows")

    drop_file(data, "stock.json", "{nope")
    expect(data.get_by_role("alert")).to_contain_text("stock.json, line 1: not valid JSON")
    drop_file(data, "stock.json", '{"parts": [{"id": 1}], "<b>bins</b>": [1, 2, 3]}')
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
