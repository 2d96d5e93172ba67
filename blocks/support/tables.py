"""Reading CSV as spreadsheets save it."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from io import StringIO
from pathlib import Path

from blocks.support.errors import TeachbackError
from blocks.support.files import read_text, slip

SEPARATORS = ",;\t"


def read_rows(path: Path, required: Sequence[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Rows with their line numbers, keyed as in `order_id` for `Order ID`. Title rows and blank rows are skipped."""
    lines = StringIO(read_text(path)).readlines()
    start = _header_index(path, lines, required)
    sniffer = csv.Sniffer()
    sniffer.preferred = sorted(SEPARATORS, key=lines[start].count, reverse=True)
    header: list[str] = []
    line = start + 1
    try:
        separator = sniffer.sniff(lines[start].replace('"', ""), SEPARATORS).delimiter
        reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
        for row in reader:
            names = list(map(_name, row))
            if not header:
                header = names
                if twice := [name for name, times in Counter(names).items() if name and times > 1]:
                    raise TeachbackError(f"{path}, line {line}: there are two columns {twice[0]!r}.")
            elif any(names[len(header) :]):
                raise TeachbackError(
                    f"{path}, line {line}: there are too many cells. Quote text that holds {separator!r}."
                )
            elif any(names) and names != header:
                yield line, dict(zip(header, row, strict=False))
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise TeachbackError(f"{path}, line {line}: not valid CSV ({error}).") from error


def _header_index(path: Path, lines: Sequence[str], required: Sequence[str]) -> int:
    """Of the first line with every required column. Failing that, the error is about the line that came nearest."""
    nearest, missing, found = 0, list(required), _cells(lines[0] if lines else "")
    for index, line in enumerate(lines):
        cells = _cells(line)
        if not (absent := [name for name in required if name not in cells]):
            return index
        if len(absent) < len(missing):
            nearest, missing, found = index, absent, cells
    raise TeachbackError(
        f"{path}, line {nearest + 1}: expected a header with the columns {', '.join(required)}. "
        f"There is no column {missing[0]!r}.{slip(missing[0], found - set(required))}"
    )


def _cells(line: str) -> set[str]:
    return set(map(_name, re.split(f"[{SEPARATORS}]", line.replace('"', ""))))


def _name(cell: str) -> str:
    return "_".join(cell.lower().split())
