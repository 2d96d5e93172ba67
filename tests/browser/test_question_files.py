"""Question files and test cases as people really keep them, uploaded from disk."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from builder.engine.benchmarks import catalog
from tests.browser.canvas import click_when_connected

CASES = Path(__file__).parents[1] / "fixtures" / "cases" / "questions"


def open_dialog(page):
    page.goto("/golden")
    click_when_connected(page, page.get_by_role("button", name="Add your own"))
    return page.get_by_role("dialog")


def choose(page, name):
    page.locator(".drop-zone input[type=file]").first.set_input_files(CASES / name)
    expect(page.locator(".drop-zone b").first).to_have_text(name)


def toggle(page, label, *options):
    field = page.locator(".q-select").filter(has=page.locator(".q-field__label").get_by_text(label, exact=True))
    field.locator(".q-select__dropdown-icon").click()
    for option in options:
        page.get_by_role("option", name=option, exact=True).click()
    page.get_by_role("heading", name="Add your own benchmark").click()
    expect(page.get_by_role("option")).to_have_count(0)


def add(page, verified):
    page.get_by_role("button", name="Add and verify").click()
    expect(page.get_by_role("region", name="This version")).to_contain_text(verified)


@pytest.mark.release
def test_the_preview_names_what_is_inferred_and_columns_sheets_and_context_can_be_chosen(page):
    dialog = open_dialog(page)
    read = dialog.get_by_role("region", name="As read")
    for file, said in {
        "whole-number-keys.jsonl": "numeric for 7",
        "padded-keys.jsonl": "numeric for 5",
        "math-keys.jsonl": "math for 8",
        "several-answers.jsonl": "Key: mercury or quicksilver",
        "right-and-wrong-columns.csv": "Not used: “Explanation” and “Record ID”.",
        "formatted-keys.xlsx": "as the sheet shows them, such as 25% in B2",
        "two-answer-columns.xlsx": "two-answer-columns.xlsx, sheet “Q”, row 1: there are two columns",
        "two-sheets.xlsx": "choose one or more. See “Sheets”.",
    }.items():
        choose(page, file)
        expect(dialog).to_contain_text(said)
    toggle(page, "Sheets", "Algebra", "Geometry")
    expect(read).to_contain_text("5 questions.")

    choose(page, "notes-named-context.csv")
    expect(dialog).to_contain_text("no column holds the question")
    toggle(page, "Question", "Ask")
    toggle(page, "Right answer", "Gold")
    expect(read).to_contain_text("“Context” is shown to the student before each question")
    toggle(page, "Context", "Context")
    expect(read).to_contain_text("Not used: “Context”.")
    expect(read).not_to_contain_text("Reviewer note")

    choose(page, "answer-columns.xlsx")
    expect(read).to_contain_text("D. Snow")
    toggle(page, "Options", "Answer A")
    expect(read).to_contain_text("Not used: “Answer A”.")
    add(page, "3 of 3")
    assert {tuple(one.options) for one in catalog().open("answer-columns").questions.values()} == {("B", "C", "D")}


@pytest.mark.release
def test_a_wrong_file_is_removed_and_test_cases_are_added_with_a_list_of_their_tools(page, tmp_path):
    dialog = open_dialog(page)
    choose(page, "two-sheets.xlsx")
    expect(dialog).to_contain_text("Geometry")
    page.get_by_role("button", name="Remove two-sheets.xlsx").click()
    expect(dialog).not_to_contain_text("two-sheets")
    expect(dialog.get_by_label("Name")).to_have_value("")

    choose(page, "tool-cases.jsonl")
    expect(dialog).to_contain_text("2 test cases with tools.")
    (tmp_path / "tools.json").write_text(json.dumps([{"name": "find_person", "description": "Finds a colleague."}]))
    page.locator(".drop-zone input[type=file]").last.set_input_files(tmp_path / "tools.json")
    expect(page.get_by_role("button", name="Remove tools.json")).to_be_visible()
    add(page, "2 of 2")
    assert catalog().tools("tool-cases")[0].description == "Finds a colleague."


@pytest.mark.release
def test_one_wrong_file_among_a_benchmarks_files_is_removed(page, tmp_path):
    page.goto("/golden")
    click_when_connected(
        page, page.get_by_role("group", name="supchain-bench").get_by_role("button", name="From files")
    )
    for name in ("TradeOrders.csv", "wrong.zip"):
        (tmp_path / name).write_text("Something else.")
    page.locator(".drop-zone input[type=file]").set_input_files([tmp_path / "TradeOrders.csv", tmp_path / "wrong.zip"])
    page.get_by_role("button", name="Remove wrong.zip").click()
    expect(page.locator(".drop-zone b")).to_have_text("TradeOrders.csv")
    page.get_by_role("button", name="Add and verify").click()
    expect(page.get_by_role("alert")).to_contain_text("The upload lacks FulfillmentOrders.csv")
