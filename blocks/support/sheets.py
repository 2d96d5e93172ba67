"""The cells of an Excel workbook, by their values or as the sheet shows them."""

import datetime
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

from blocks.support.errors import TeachbackError
from blocks.support.grids import Row

MOST_ROWS = 100_000
MAX_UNZIPPED = 200_000_000  # bytes

_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_UNCALCULATED = re.compile(rb'<c r="([A-Z]+\d+)"(?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_LITERAL = re.compile(r'"([^"]*)"|\\(.)|\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].')
_DIGITS = re.compile(r"([#0?][#0?,]*)?(?:\.([#0?]+))?(,*)(?:[eE][-+](0+))?")


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: list[Row]
    notes: list[str]


def sheet_names(path: Path) -> list[str]:
    with _opened(path) as reader:
        return [sheet.title for sheet in reader.wb.worksheets]


def read_sheets(path: Path, only: Collection[str], as_shown: bool) -> list[Sheet]:
    """Read the sheets named in `only`, or all of them. With `as_shown`, numbers are text in their cells' formats."""
    with _opened(path) as reader:
        parts = {sheet.name: relation.target for sheet, relation in reader.parser.find_sheets()}
        chosen = (sheet for sheet in reader.wb.worksheets if sheet.title in only or not only)
        return [_sheet(path, sheet, reader.archive.read(parts[sheet.title]), as_shown) for sheet in chosen]


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from openpyxl.reader.excel import ExcelReader  # it is slow to import

    try:
        with path.open("rb") as file:
            reader = ExcelReader(file, read_only=True, data_only=True)
            with closing(reader.archive):
                if sum(member.file_size for member in reader.archive.infolist()) > MAX_UNZIPPED:
                    raise TeachbackError(f"{path} unpacks to more than the limit of {MAX_UNZIPPED // 10**6} MB.")
                reader.read()
                yield reader
    except (OSError, ValueError, LookupError, TypeError, SyntaxError, zipfile.BadZipFile, zlib.error) as error:
        raise TeachbackError(f"Cannot read {path} as an Excel workbook: {error}") from error


def _sheet(path: Path, sheet: Any, xml: bytes, as_shown: bool) -> Sheet:
    from openpyxl.utils import range_boundaries

    if formula := _UNCALCULATED.search(xml):
        raise TeachbackError(
            f"{path}, sheet “{sheet.title}”: the formula in {formula[1].decode()} has never been calculated. "
            "Open the workbook in a spreadsheet program, and save it."
        )
    sheet.reset_dimensions()  # some programs write wrong ones, which would cut the sheet short
    rows, notes = dict[int, Row](), list[str]()
    for number, cells in enumerate(sheet.iter_rows(), 1):
        values = [_value(cell, as_shown) for cell in cells]
        if (row := Row(number, values)).filled:
            rows[number] = row
            notes = notes or _on_formats(values, cells)
        if len(rows) > MOST_ROWS:
            raise TeachbackError(f"{path} has more than the limit of {MOST_ROWS:,} rows.")
    merged = []
    for area in _MERGED.findall(xml):
        left, top, _, bottom = range_boundaries(area.decode())
        if top in rows and bottom > top and left <= len(rows[top].cells):
            merged.append(area.decode())
            for cells in (rows[n].cells for n in range(top + 1, min(bottom, next(reversed(rows))) + 1) if n in rows):
                cells += [None] * (left - len(cells))
                cells[left - 1] = rows[top].cells[left - 1]
    notes += [f"A cell that is merged over several rows, such as {area}, counts in each." for area in merged[:1]]
    return Sheet(sheet.title, list(rows.values()), notes)


def _on_formats(values: list[Any], cells: list[Any]) -> list[str]:
    for value, cell in zip(values, cells, strict=True):
        if isinstance(cell.value, int | float) and isinstance(value, str) and cell.number_format != "General":
            return [f"Numbers with a format are read as the sheet shows them, such as {value} in {cell.coordinate}."]
    return []


def _value(cell: Any, as_shown: bool) -> Any:
    value = cell.value
    if isinstance(value, datetime.datetime):
        is_iso = cell.number_format.replace("\\", "").lower().removesuffix(";@") == "yyyy-mm-dd"
        return value.date().isoformat() if is_iso else value.date() if value.time() == datetime.time() else value
    if type(value) in (int, float) and (as_shown or re.fullmatch(r"00+", cell.number_format)):  # as for a postcode
        return shown(value, cell.number_format)
    return value


def shown(value: float, number_format: str) -> str:
    """Write a number as a sheet shows it, but with no thousands separator and with a minus sign if it is negative."""
    number = Decimal(f"{value:.15g}")  # all the digits that a sheet keeps
    literals: list[str] = []

    def set_aside(match: re.Match[str]) -> str:
        literals.append(match[1] or match[2] or match[3] or "")
        return "\0"

    pattern, sign = _LITERAL.sub(set_aside, number_format).split(";")[0], "-" * (number < 0)
    if fraction := re.search(r"[?#]+/([?#]+|\d+)", pattern):
        exact, under = Fraction(abs(number)), fraction[1]
        near = Fraction(round(exact * int(under)), int(under)) if under.isdigit() and int(under) else None
        return sign + str(exact.limit_denominator(10 ** len(under) - 1) if near is None else near)
    digits = next((match for match in _DIGITS.finditer(pattern) if match[1] or match[2]), None)
    if digits is None or re.search("[#0?]", pattern[digits.end() :]) or not number.is_finite():
        return f"{number:f}"
    whole, decimals = digits[1] or "", digits[2] or ""
    thousands = len(digits[3]) + len(whole) - len(whole.rstrip(","))  # each comma at the end divides by 1,000
    number = abs(number).scaleb(2 * pattern.count("%") - 3 * thousands)
    if digits[4]:
        text = f"{float(number):.{len(decimals)}E}"
    else:
        rounded = number.quantize(Decimal(1).scaleb(-len(decimals)), ROUND_HALF_UP, Context(prec=400))
        before, _, after = f"{rounded:f}".partition(".")
        after, sign = after.rstrip("0").ljust(decimals.count("0"), "0"), sign * bool(rounded)
        text = before.zfill(whole.count("0")) + f".{after}" * bool(after)
    written = pattern[: digits.start()] + text + pattern[digits.end() :]
    return sign + re.sub("\0", lambda _: literals.pop(0), written).strip()
