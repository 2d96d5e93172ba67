"""docs/walkthrough.md, as written: its blocks in a browser, and then its commands with the real student."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from builder.authoring.recordings import recording
from builder.reports.report import report
from builder.store import runs
from tests.browser.canvas import SUMS, build_from_blank
from tests.builder.web.server_process import REPOSITORY

PAGE = (REPOSITORY / "docs" / "walkthrough.md").read_text()


def fenced_in(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_the_page_lists_what_the_tests_type_and_has_its_pictures():
    assert "".join(f"| {field} | {text} |\n" for field, text in SUMS.items()) in PAGE
    pictures = re.findall(r"\]\((images/.+?)\)", PAGE)
    assert len(pictures) == 4 and all((REPOSITORY / "docs" / picture).exists() for picture in pictures)


@pytest.mark.slow
def test_the_commands_end_in_a_verdict(page, tmp_path):
    build_from_blank(page)
    with page.expect_download() as exported:
        page.get_by_role("button", name="Export").click()
    exported.value.save_as(tmp_path / "sums.json")
    (tmp_path / "sums.toml").write_text(fenced_in("toml")[0])

    def shell(commands):
        path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        done = subprocess.run(["sh", "-ec", commands], cwd=tmp_path, env=os.environ | path, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout.decode()

    before, after = fenced_in("sh")
    assert "Tool calculate." in shell(before) and "Tool calculate." in (tmp_path / "prompt.txt").read_text()
    (tmp_path / "reply.md").write_text(recording("calculator-b").replies[-1].reply)  # in place of the reader's chat
    printed = shell(after)
    [run] = runs.every()
    answer = report(run.id).answer
    assert run.status == "done" and answer and answer in " ".join(printed.split())
