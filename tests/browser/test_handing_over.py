"""Bundles and outside environments in the app."""

import zipfile

import pytest
from playwright.sync_api import expect

from builder.contest.admission import admit
from builder.contest.stored import StoredContest
from builder.engine import housekeeping
from builder.store import runs
from builder.study.creation import create_run
from students.policies.hosted.spending import Ledger
from tests.browser.canvas import click_when_connected
from tests.browser.forms import outlook
from tests.browser.staged import contest_of, finished_run
from tests.support.modules import LOCKERS

pytestmark = pytest.mark.release


def bundle_of(page, run_id, path, golden=False):
    page.goto(f"/runs/{run_id}")
    click_when_connected(page, page.get_by_role("button", name="Download"))
    page.get_by_text("Bundle, for another machine").click()
    link = page.get_by_role("link", name="Download the bundle")
    if golden:
        page.get_by_role("checkbox", name="Include the golden items").click()
        expect(link).to_have_attribute("href", f"/runs/{run_id}/export/bundle?golden=1")
    with page.expect_download() as download:
        link.click()
    download.value.save_as(path)
    return path


def upload(page, path):
    page.goto("/runs")
    click_when_connected(page, page.get_by_role("button", name="Import"))
    page.locator("input[type=file]").set_input_files(path)


def test_a_run_leaves_as_a_bundle_and_comes_back(page, tmp_path):
    run_id = finished_run(tmp_path)
    plain, full = (bundle_of(page, run_id, tmp_path / f"{golden}.zip", golden) for golden in (False, True))
    with zipfile.ZipFile(plain) as without, zipfile.ZipFile(full) as whole:
        told = [
            any(b"query_buyer_and_related" in one.read(name) for name in one.namelist()) for one in (without, whole)
        ]
    assert told == [False, True]
    housekeeping.delete(run_id)

    (tmp_path / "cut.zip").write_bytes(plain.read_bytes()[:900])
    upload(page, tmp_path / "cut.zip")
    expect(page.get_by_role("alert")).to_contain_text("cut.zip is not a bundle, or is damaged")
    upload(page, plain)
    expect(page.get_by_role("region", name="The answer")).to_contain_text("able")
    page.get_by_role("link", name="Questions").click()
    click_when_connected(page, page.get_by_role("button", name="able on").first)
    expect(page.get_by_role("dialog")).to_contain_text("This question was not in the bundle.")
    page.goto(f"/runs/new?again={run_id}")
    expect(outlook(page)).to_contain_text("2 students")


def test_outside_code_starts_only_on_a_click_and_never_for_an_imported_run(page, tmp_path):
    module, marker = tmp_path / "own.py", tmp_path / "started"
    module.write_text(f"{LOCKERS}\nopen({str(marker)!r}, 'w').close()\n")
    run = create_run(contest_of({"kind": "outside", "name": "own", "environment": f"python:{module}"}))
    admit(run, StoredContest.of(run), Ledger())
    runs.change(run.id, status="cancelled")
    marker.unlink()

    page.goto(f"/runs/new?again={run.id}")
    expect(outlook(page)).to_contain_text("own.py is your own trusted code")
    expect(page.get_by_label("Outside environment")).to_have_value(f"python:{module}")
    page.goto(author := f"/runs/{run.id}/author?lane=own")
    playground = page.get_by_role("region", name="Playground")
    expect(playground).to_contain_text("It runs with your rights and no sandbox.")
    expect(page.get_by_role("link", name="Edit a copy")).to_be_hidden()
    expect(page.get_by_role("region", name="Export")).to_be_hidden()
    assert not marker.exists()
    click_when_connected(page, playground.get_by_role("button", name="Start it and play"))
    expect(playground).to_contain_text("What is in locker")
    marker.unlink()

    runs.change(run.id, history=run.history | {"imported": True})
    page.goto(author)
    click_when_connected(page, playground.get_by_role("button", name="Start it and play"))
    expect(playground.get_by_role("alert")).to_contain_text("came in a bundle")
    page.goto(f"/runs/new?again={run.id}")
    expect(outlook(page)).to_contain_text("Choose at least one author.")
    assert not marker.exists()
