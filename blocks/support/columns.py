"""Reading a CSV file whose columns are not known beforehand: its separator, its header and its columns of numbers."""

import csv
import re
import unicodedata
from collections.abc import Sequence
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import Any

from blocks.support.errors import TeachbackError
from blocks.support.files import read_text
from blocks.support.tables import SEPARATORS, _cells, _name, read_rows

Numbered = tuple[int, list[str]]  # a row's cells, with its first line

_SAMPLE = 50  # rows, among which the header must be
_MISSING = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}  # among numbers, these are NULL
_EXPONENT = r"([eE][-+][0-9]{1,2})?"
_STYLES = {  # by decimal mark. A leading 0 is not allowed, so that 007 stays text
    ".": re.compile(rf"-?(0|[1-9][0-9]{{0,17}}|[1-9][0-9]{{0,2}}(,[0-9]{{3}}){{1,5}})(\.[0-9]+)?{_EXPONENT}"),
    ",": re.compile(rf"-?(0|[1-9][0-9]{{0,17}}|[1-9][0-9]{{0,2}}([. ][0-9]{{3}}){{1,5}})(,[0-9]+)?{_EXPONENT}"),
}


def separator_of(text: str) -> str:
    """The separator that splits the most of the first rows."""
    return max(SEPARATORS, key=lambda mark: sum(len(row) > 1 for _, row in split_rows(text, mark, _SAMPLE)))


def split_rows(text: str, separator: str, limit: int | None = None) -> list[Numbered]:
    """The rows that are not blank, without the empty cells at their ends."""
    reader, rows, line = csv.reader(StringIO(text), delimiter=separator, skipinitialspace=True), [], 1
    try:
        for row in islice(reader, limit):
            while row and not row[-1].strip():
                row.pop()
            rows += [(line, row)] * bool(row)
            line = reader.line_num + 1
    except csv.Error as error:
        raise TeachbackError(f"Line {line} is not valid CSV ({error}).") from error
    return rows


def typed_rows(path: Path) -> list[dict[str, Any]]:
    """The rows by column name. A column is of numbers if all its cells are, and an empty cell is None."""
    text = read_text(path)
    separator = separator_of(text)
    rows = _named_rows(path, text, separator)
    lines, names = [line for line, _ in rows], filter(None, dict.fromkeys(name for _, row in rows for name in row))
    columns = {name: [row.get(name, "").strip() for _, row in rows] for name in names}
    marks = "." if separator == "," else ".,"
    readings = {name: _as_numbers(path, name, lines, cells, marks) for name, cells in columns.items()}
    evident = {mark for ways in readings.values() if len(ways) == 1 for mark in ways}
    mark = evident.pop() if len(evident) == 1 else None if separator == ";" else "."
    typed: dict[str, Sequence[Any]] = {}
    for name, ways in readings.items():
        if len(ways) == 2 and ways["."] != ways[","] and mark is None:
            place = next(n for n, pair in enumerate(zip(*ways.values(), strict=True)) if pair[0] != pair[1])
            raise TeachbackError(
                f"{path}, line {lines[place]}: {columns[name][place]!r} could be {ways['.'][place]} or "
                f"{ways[','][place]}. Save the file with commas between cells, and a point before decimals."
            )
        typed[name] = ways.get(mark or ".") or next(iter(ways.values()), [cell or None for cell in columns[name]])
    return [dict(zip(typed, cells, strict=True)) for cells in zip(*typed.values(), strict=True)]


def _named_rows(path: Path, text: str, separator: str) -> list[tuple[int, dict[str, str]]]:
    """The header is the first row that reaches the last column and is mostly filled, which a title does not."""
    sample = split_rows(text, separator, _SAMPLE)
    wide = [(line, row) for line, row in sample if len(row) > 1]
    below = [len(row) > 1 for line, row in sample if wide and line > wide[0][0]]
    if not wide or (wide[0] != sample[0] and sum(below) <= len(below) / 2):  # one column, where a comma is text
        rows = split_rows(text, "\0")
        return [(line, {_name(rows[0][1][0]): row[0]}) for line, row in rows[1:]]
    width = max(len(row) for _, row in wide)
    full = [(line, row) for line, row in wide if len(row) == width and sum(map(bool, row)) >= width / 2]
    is_data = len(full) < 2 or any(_STYLES["."].fullmatch(cell) for cell in full[0][1])  # a row with too many cells
    header = (wide if is_data else full)[0][0]
    return list(read_rows(path, sorted(_cells(text.split("\n", header)[header - 1]) - {""})))


def _as_numbers(path: Path, name: str, lines: list[int], cells: list[str], marks: str) -> dict[str, list[Any]]:
    """The column's values, by each decimal mark that reads all of it. A stray text among numbers is refused."""
    plain = [unicodedata.normalize("NFKC", cell).replace("−", "-") for cell in cells]
    filled = [place for place, cell in enumerate(plain) if cell.lower() not in _MISSING]
    strays = {mark: [place for place in filled if not _STYLES[mark].fullmatch(plain[place])] for mark in marks}
    fewest = min(strays.values(), key=len)
    words = [place for place in fewest if not re.fullmatch(r"[-+0-9 ]+", plain[place])]  # 007 makes a column of codes
    if words == fewest and 0 < len(fewest) <= max(1, len(filled) // 20) and len(filled) > 2:
        raise TeachbackError(
            f"{path}, line {lines[fewest[0]]}: the column {name} is of numbers, but this row has {cells[fewest[0]]!r}. "
            "Correct or remove it, as you would a row of totals. To keep the column as text, attach JSON or SQLite."
        )
    return {mark: [_number(cell, mark) for cell in plain] for mark in marks if filled and not strays[mark]}


def _number(cell: str, mark: str) -> int | float | None:
    if cell.lower() in _MISSING:
        return None
    digits = re.sub(f"[^-+0-9eE{mark}]", "", cell).replace(",", ".")
    return int(digits) if digits.lstrip("-").isdecimal() else float(digits)
