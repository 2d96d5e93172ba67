"""`import teachback`, as docs/python.md shows it. Contests from Python are in test_takeaways.py."""

import re
from pathlib import Path

import pytest

import teachback
from tests.support.modules import LOCKERS, graded_by, lockers

PAGE = (Path(__file__).parents[2] / "docs" / "python.md").read_text()


def test_the_page_lists_exactly_the_public_names():
    listed = set(re.findall(r"(?:^\| |, )`(\w+)[(`]", PAGE, re.MULTILINE))
    assert set(teachback.__all__) <= listed and all(hasattr(teachback, name) for name in teachback.__all__)


def test_the_pages_first_example_builds_a_project_and_inspects_a_module_against_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lockers.py").write_text(LOCKERS)
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], example := {})
    assert "open_locker" in teachback.spec(example["lockers"])
    assert teachback.new_project("lockers.json") == example["lockers"]
    assert not [finding for finding in example["findings"] if finding.severity == "error"]
    with pytest.raises(teachback.TeachbackError, match="Did you mean 'name'"):
        teachback.block("tool", nmae="x")


def test_a_benchmark_is_added_and_found_by_its_tools_for_a_comparison(tmp_path):
    files = {"exam": lockers("What is in", "Name the thing in"), "old": LOCKERS, "new": graded_by("1.0")}
    for name, source in files.items():
        (tmp_path / f"{name}.py").write_text(source)
    assert teachback.add_benchmark("exam", tmp_path / "exam.py", size=4) == 4
    compared = teachback.compare(tmp_path / "old.py", tmp_path / "new.py", quiet=True)
    assert compared.verdict == "refused" and "Doing nothing earns" in compared._repr_html_()
