"""Settings and plays as people save and mistype them, and the CSV that they open in a spreadsheet."""

import csv
import json
from pathlib import Path

import pytest

from blocks.support.errors import TeachbackError
from blocks.support.files import MAX_FILE_BYTES, MAX_TOML_BYTES
from blocks.templates import open_project
from builder.contest import read_contest
from builder.duel.plays import read_plays
from builder.duel.settings import EXAMPLE, read_duel
from builder.reports import export, page
from builder.reports.model import Measured, Row

PLAY = {"author": "Zoë", "environment": "e", "solver": "b", "seed": 1, "hinted": False, "won": True}
SAMPLES = {
    read_contest: (Path(__file__).parents[2] / "docs" / "two-hosted-authors.toml").read_text(),
    read_duel: EXAMPLE.read_text(),
    read_plays: "".join(json.dumps(PLAY | {"hinted": h}, ensure_ascii=False) + "\n" for h in (False, True)),
}


def read(reader, folder, text, encoding="utf-8"):
    (folder / "mine").write_bytes(text.encode(encoding))
    return reader(folder / "mine")


@pytest.mark.parametrize("reader", SAMPLES)
@pytest.mark.parametrize("ending", ["\r\n", "\r", " \n\n"])
def test_a_mark_line_endings_and_blank_lines_change_nothing(tmp_path, reader, ending):
    text = SAMPLES[reader]
    assert read(reader, tmp_path, text.replace("\n", ending), "utf-8-sig") == read(reader, tmp_path, text)


@pytest.mark.parametrize(
    ("reader", "old", "new", "message"),
    [
        (read_contest, "base_url", "baseurl", "Did you mean 'base_url'"),
        (read_contest, 'kind = "endpoint"', 'kind = "Endpont"', "Did you mean 'endpoint'\\?$"),
        (read_duel, "kind =", "knid =", "Did you mean 'kind' where it says 'knid'"),
        (read_duel, "max_calls", "MaxCalls", "limits: .*Did you mean 'max_calls'"),
        (read_duel, "name = ", "name\N{NO-BREAK SPACE}= ", "line 3.*no-break spaces"),
        (read_duel, "1536", "[" * 5000, "nested too deeply"),
        (read_plays, "solver", "solvr", "line 1: .*Did you mean 'solver' where it says 'solvr'"),
        (read_plays, "true}", "true,}", "line 1: not valid JSON"),
        (read_plays, "{", "[\n{", "line 1: .*one whole record to a line"),
    ],
    ids=lambda value: str(value)[:20] if isinstance(value, str) else "",
)
def test_a_slip_is_named(tmp_path, reader, old, new, message):
    with pytest.raises(TeachbackError, match=f"mine.*{message}"):
        read(reader, tmp_path, SAMPLES[reader].replace(old, new))


def test_another_encoding_is_named_with_its_line(tmp_path):
    with pytest.raises(TeachbackError, match=r"mine is not UTF-8 text \(line 2\)"):
        read(read_plays, tmp_path, "\n" + SAMPLES[read_plays], "cp1252")


@pytest.mark.parametrize(
    ("reader", "limit"),
    [(read_duel, MAX_TOML_BYTES), (read_plays, MAX_FILE_BYTES), (lambda path: open_project(str(path)), MAX_FILE_BYTES)],
)
def test_a_file_past_the_limit_is_refused_unread(tmp_path, reader, limit):
    with (tmp_path / "mine").open("wb") as file:
        file.write(b"\xff")  # reading it would be another error
        file.truncate(limit + 1)
    with pytest.raises(TeachbackError, match=f"limit of {limit // 10**6} MB"):
        reader(tmp_path / "mine")


@pytest.mark.parametrize("start", "=+-@\t\r")
def test_no_exported_cell_is_a_formula(tmp_path, monkeypatch, start):
    text = f"{start}SUM(1)"
    figures = {"score": 0.0, "gain": -0.25, "interval": (-0.5, 0.0), "score_interval": (0.0, 0.0)}
    row = Row.model_construct(
        **dict.fromkeys(page.COLUMNS, text) | figures, measures={text: Measured(value=0, against_baseline=None)}
    )
    [cells] = csv.DictReader(export.as_csv(page.sheet([row])).splitlines(keepends=True))
    assert set(cells.values()) == {f"'{text}", "-0.25", "-0.5", "0.0", "0", "False", "0.95"} and f"'{text}" in cells
    # The only text in a duel's CSV is its models' names.
    for name in ('"recorded-a"', '"SmolLM2-135M"'):
        with pytest.raises(TeachbackError, match="name: .* a character that is not allowed"):
            read(read_duel, tmp_path, SAMPLES[read_duel].replace(name, json.dumps(f"{start}A1")))
