"""Rows of cells, as a CSV file or a sheet holds them, and which of those rows is the header."""

import csv
import datetime
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from io import StringIO
from itertools import islice
from typing import Any, NamedTuple

from blocks.support.errors import TeachbackError

Wanted = Sequence[Collection[str]]  # a header has one column from each of these groups of names

SEPARATORS = ",;\t"
SAMPLE = 100  # rows, among which the header must be
_VALUE = re.compile(r"[-+$€£]?\d[\d.,:/T -]*%?")  # a number, a date or a time


class Row(NamedTuple):
    line: int  # the first, if a cell holds a line break
    cells: list[Any]

    @property
    def filled(self) -> int:
        return sum(not is_blank(cell) for cell in self.cells)

    @property
    def reach(self) -> int:
        """The number of cells up to the last that is not blank."""
        return next((n for n in range(len(self.cells), 0, -1) if not is_blank(self.cells[n - 1])), 0)

    @property
    def has_values(self) -> bool:
        """Whether it holds a number or a date, as data does and a header seldom does."""
        kinds = int | float | datetime.date
        return any(isinstance(cell, kinds) or _VALUE.fullmatch(str(cell).strip()) for cell in self.cells)


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def column_name(heading: Any) -> str:
    """Return the name by which a column is known: `order_id` for `Order ID`."""
    return "" if heading is None else "_".join(str(heading).lower().split())


def has_columns(headings: Iterable[Any], wanted: Wanted) -> bool:
    names = set(map(column_name, headings))
    return bool(wanted) and all(names.intersection(group) for group in wanted)


def split(text: str, source: str, wanted: Wanted) -> tuple[list[Row], str]:
    """Return a CSV file's rows that are not blank, and its separator, which is empty if it has one column."""
    lines = StringIO(text).readlines()
    for start in range(min(len(lines), SAMPLE) if wanted else 0):
        ways = {mark: row for mark in SEPARATORS for row in _sample(lines[start : start + 10], mark, 1)}
        if fitting := [mark for mark, row in ways.items() if row.line == 1 and has_columns(row.cells, wanted)]:
            mark = max(fitting, key=lambda mark: ways[mark].filled)
            titles = [row._replace(line=n + 1) for n in range(start) for row in _sample([lines[n]], mark)]
            return titles + _parsed(lines, start, mark, source), mark
    samples = {mark: _sample(lines, mark) for mark in SEPARATORS}
    mark = max(SEPARATORS, key=lambda mark: _regularity(samples[mark]))
    sample = [row for row in samples[mark] if not str(row.cells[0]).startswith("sep=")]
    below = [len(row.cells) > 1 for row in sample][next((n for n, row in enumerate(sample) if row.reach > 1), 0) :]
    if not any(row.reach > 1 for row in sample) or (sample[0].reach < 2 and sum(below[1:]) <= len(below[1:]) / 2):
        padded = bool(sample) and all(len(row.cells) > 1 for row in sample)
        return _parsed(lines, 0, mark if padded else "\0", source), ""
    start = samples[mark][likely_header(samples[mark])].line - 1
    return [row for row in samples[mark] if row.line <= start] + _parsed(lines, start, mark, source), mark


def likely_header(rows: Sequence[Row]) -> int:
    """Return the index of the header of a table whose columns are not known. The rows above it are titles."""
    rows = rows[:SAMPLE]
    widths = Counter(row.reach for row in rows if row.reach > 1)
    usual = max(widths, key=lambda width: (widths[width], width), default=1)
    for index, (row, below) in enumerate(zip(rows, rows[1:], strict=False)):
        is_label = str(row.cells[0]).strip().endswith(":") and row.filled == 2 and not below.has_values
        is_dated = row.has_values and not below.has_values and below.filled >= row.filled
        if is_label or (is_dated and (below.line > row.line + 1 or below.reach > row.reach)):
            continue  # as in "Exported, 2024-01-05"
        if row.reach >= usual and (row.filled > row.reach / 2 or row.cells[0] in ("", None) and row.reach == 2):
            return index
        # A header that is too short for its rows is still the header: they are then refused, and it is not lost.
        whole = row.filled == row.reach > 1 and not row.has_values and below.line == row.line + 1
        if whole and (below.has_values or row.reach >= max(3, usual - 1)):
            return index
    return next((index for index, row in enumerate(rows) if row.reach > 1), 0)


def _regularity(rows: Sequence[Row]) -> tuple[int, int]:
    """How many rows a separator splits into the same number of cells, and that number."""
    return max(((n, width) for width, n in Counter(len(r.cells) for r in rows).items() if width > 1), default=(0, 0))


def _sample(lines: Sequence[str], separator: str, limit: int = SAMPLE) -> list[Row]:
    """The first rows, as far as they can be read with this separator, which may be the wrong one."""
    rows: list[Row] = []
    with suppress(TeachbackError):
        rows.extend(islice(_rows(lines, 0, separator, strict=False), limit))
    return rows


def _parsed(lines: Sequence[str], start: int, separator: str, source: str) -> list[Row]:
    try:
        return list(_rows(lines, start, separator, strict=separator != "\0"))
    except TeachbackError as error:
        raise TeachbackError(f"{source}, {error}") from error


def _rows(lines: Sequence[str], start: int, separator: str, strict: bool) -> Iterator[Row]:
    reader = csv.reader(islice(lines, start, None), delimiter=separator, skipinitialspace=True, strict=strict)
    line = start + 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Row(line, cells)
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise TeachbackError(f"line {line}: not valid CSV ({error}).") from error
