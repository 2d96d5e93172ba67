"""Packages and chats, downloaded from a contest's pages and a duel's."""

import json
import zipfile

import pytest
from playwright.sync_api import expect

from builder.duel.creation import create
from builder.duel.record import Record
from builder.engine.execution import execute
from builder.web.duels.shell import environment_url
from tests.browser.staged import finished_run
from tests.support.duels import SHARPER, duel, ladder, models

pytestmark = pytest.mark.slow


def downloaded(page, label):
    with page.expect_download() as download:
        page.get_by_role("region", name="Export").get_by_role("link", name=label).click()
    return zipfile.ZipFile(download.value.path())


def test_a_contests_environment(page, tmp_path):
    run_id = finished_run(tmp_path)
    page.goto(f"/runs/{run_id}/author?lane=able")
    assert b"def open_locker" in downloaded(page, "HUD").read("able_hud/able_hud/environment.txt")
    expect(page.get_by_role("link", name="Student able")).to_have_attribute(
        "href", f"/runs/{run_id}/export/student?name=able"
    )


def test_a_duels_environment_and_chats(page, endpoint):
    endpoint.respond = models(ladder)
    execute(run_id := create(duel(endpoint.url)).id)
    version = next(version for version in Record(run_id).scored.values() if SHARPER in version.source)
    page.goto(environment_url(run_id, version.entry.name))
    archive = downloaded(page, "OpenEnv")
    assert [archive.read(name).decode() for name in archive.namelist() if name.endswith(".txt")] == [version.source]

    chats = [json.loads(line) for line in page.request.get(f"/duels/{run_id}/download/chat").text().splitlines()]
    assert len(chats) == len(page.request.get(f"/duels/{run_id}/download/episodes").text().splitlines()) > 0
    assert {chat["tools"][0]["function"]["name"] for chat in chats} == {"open_box"}
    assert any(SHARPER in chat["messages"][0]["content"] for chat in chats if chat["environment"] == version.lane)
    assert page.request.get(f"/duels/{run_id}/download/golden-chat").status == 404
