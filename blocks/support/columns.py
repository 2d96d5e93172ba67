"""Finding a table's columns of numbers. A conversion that would lose something is not made."""

import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from blocks.support.errors import TeachbackError
from blocks.support.tables import Table, listed, quote

_MISSING = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}  # among numbers, these are NULL
_EXPONENT = r"([eE][-+][0-9]{1,2})?"
_STYLES = {  # by decimal mark. A leading 0 is not allowed, so that 007 stays text
    ".": re.compile(rf"-?(0|[1-9][0-9]{{0,17}}|[1-9][0-9]{{0,2}}(,[0-9]{{3}}){{1,5}})(\.[0-9]+)?{_EXPONENT}"),
    ",": re.compile(rf"-?(0|[1-9][0-9]{{0,17}}|[1-9][0-9]{{0,2}}([. ][0-9]{{3}}){{1,5}})(,[0-9]+)?{_EXPONENT}"),
}
_FLOAT_DIGITS = 17
_SORTED_WRONGLY = {  # what looks as if it could be compared, and as text cannot
    "numbers with a unit": re.compile(r"-?[$€£¥₹] ?-?[\d.,]+|-?[\d., ]+[%$€£¥₹]"),
    "dates that do not begin with the year": re.compile(
        r"\d{1,2}([./-])\d{1,2}\1\d{4}\b.*|\d{1,2}[ -][A-Z][a-z]+[ -]\d{2,4}"
    ),
}


def typed_columns(table: Table) -> tuple[dict[str, list[Any]], list[str]]:
    """Return each column's values, with None for a missing one, and a note on each thing that was decided."""
    columns = {name: [record.get(name) for _, record in table.rows] for name in table.columns}
    notes: list[str] = []
    if table.separator is None:
        return {name: _of_mixed(table, name, cells, notes) for name, cells in columns.items()}, notes
    texts = {name: [(cell or "").strip() for cell in cells] for name, cells in columns.items()}
    marks = "." if table.separator == "," else ".,"
    readings = {name: _readings(table, name, cells, marks, notes) for name, cells in texts.items()}
    evident = {mark for ways in readings.values() if len(ways) == 1 for mark in ways}
    mark = evident.pop() if len(evident) == 1 else None if table.separator == ";" else "."
    for name, ways in readings.items():
        if len(ways) == 2 and ways["."] != ways[","] and mark is None:
            place = next(n for n, pair in enumerate(zip(*ways.values(), strict=True)) if pair[0] != pair[1])
            raise TeachbackError(
                f"{table.place(table.rows[place][0])}: {texts[name][place]!r} could be {ways['.'][place]} or "
                f"{ways[','][place]}. Save the file with commas between cells, and a point before decimals."
            )
        own = (mark or ".") if len(ways) == 2 else next(iter(ways), None)
        if own and (lost := _loss(texts[name], own)):
            notes.append(f"The column {name} is kept as text, since {lost}.")
        elif own:
            columns[name] = ways[own]
            notes += _on_missing(name, texts[name])
            continue
        columns[name] = [cell or None for cell in texts[name]]
        for what, pattern in _SORTED_WRONGLY.items() if any(texts[name]) else ():
            if all(map(pattern.fullmatch, filter(None, texts[name]))):
                notes.append(f"The column {name} holds {what}. It is kept as text, and sorts as text.")
    return columns, notes


def _readings(table: Table, name: str, cells: list[str], marks: str, notes: list[str]) -> dict[str, list[Any]]:
    """The column's values, by each decimal mark that reads all of it."""
    plain = list(map(_plain, cells))
    filled = [place for place, cell in enumerate(plain) if cell.lower() not in _MISSING]
    strays = {mark: [place for place in filled if not _STYLES[mark].fullmatch(plain[place])] for mark in marks}
    if fewest := min(strays.values(), key=len):
        notes += _on_strays(table, name, cells, fewest, len(filled))
    return {mark: [_number(cell, mark) for cell in plain] for mark in marks if filled and not strays[mark]}


def _of_mixed(table: Table, name: str, cells: list[Any], notes: list[str]) -> list[Any]:
    """Cells that have types keep them, unless there is text among numbers or a number is too long."""
    for cell in filter(_is_too_long, cells):
        notes.append(f"The column {name} is kept as text, since {cell} has more digits than a number keeps.")
        return [str(cell) if isinstance(cell, int | Decimal) else cell for cell in cells]
    texts = {place: _plain(cell.strip()) for place, cell in enumerate(cells) if isinstance(cell, str)}
    numbers = sum(type(cell) in (int, float) for cell in cells)
    if not texts or not numbers:
        return cells
    filled = {place: text for place, text in texts.items() if text.lower() not in _MISSING}
    strays = [place for place, text in filled.items() if not _STYLES["."].fullmatch(text) or "," in text]
    if strays or (lost := _loss([*filled.values(), *(str(c) for c in cells if type(c) is float)], ".")):
        said = _on_strays(table, name, cells, strays, numbers + len(filled)) if strays else []
        notes += said or [
            f"The column {name} is kept as text, since {'it mixes text and numbers' if strays else lost}."
        ]
        return cells
    notes += _on_missing(name, list(texts.values()), blank=True)
    notes += [f"In the column {name}, text such as {quote(text)} is read as a number." for text in filled.values()][:1]
    return [_number(texts[place], ".") if place in texts else cell for place, cell in enumerate(cells)]


def _is_too_long(cell: Any) -> bool:
    if isinstance(cell, Decimal):
        return Decimal(str(float(cell))) != cell
    return isinstance(cell, int) and abs(cell) >= 2**63


def _on_strays(table: Table, name: str, cells: Sequence[Any], strays: list[int], filled: int) -> list[str]:
    """A few words among a sheet's numbers are refused. More make it a column of text, with a note if most are not."""
    number, cell = table.rows[strays[0]][0], cells[strays[0]]
    are_words = not any(re.fullmatch(r"[-+0-9 ]+", cells[place]) for place in strays)  # 007 makes a column of codes
    if table.header and are_words and len(strays) <= max(1, filled // 20) and filled > 2:
        raise TeachbackError(
            f"{table.place(number)}: the column {name} is of numbers, but this row has {cell!r}. "
            "Correct or remove it, as you would a row of totals. To keep the column as text, attach JSON or SQLite."
        )
    return [f"The column {name} is kept as text, since {table.unit} {number} has {quote(cell)}."] * (
        len(strays) <= filled / 2
    )


def _on_missing(name: str, cells: Sequence[str], blank: bool = False) -> list[str]:
    marks = dict.fromkeys(cell for cell in cells if _plain(cell).lower() in _MISSING and (cell or blank))
    return [f"The column {name} is of numbers, with NULL for {listed(map(quote, marks))}."] * bool(marks)


def _loss(cells: Sequence[str], mark: str) -> str | None:
    """Say what reading these as numbers would lose. The 0 of 3.10 counts beside 3.9, but not beside 8.25."""
    fractions = {cell: found[1] for cell in cells if (found := re.search(rf"\{mark}(\d+)\Z", _plain(cell)))}
    short = next((cell for cell, digits in fractions.items() if len(digits) == 1 and digits != "0"), None)
    for cell, digits in fractions.items():
        if short and re.fullmatch(r"[1-9]\d*0", digits):
            return f"{cell} beside {short} looks like a version, and a number would lose its last 0"
        if len(re.sub(r"\D", "", cell).strip("0")) > _FLOAT_DIGITS:
            return f"{cell} has more digits than a number keeps"
    return None


def _plain(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).replace("−", "-")


def _number(cell: str, mark: str) -> int | float | None:
    if cell.lower() in _MISSING:
        return None
    digits = re.sub(f"[^-+0-9eE{mark}]", "", cell).replace(",", ".")
    return int(digits) if digits.lstrip("-").isdecimal() else float(digits)
