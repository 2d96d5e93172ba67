"""The one way to read a table, from CSV, Excel, JSON or Parquet.

Nothing is dropped, merged or renamed in silence: a table's `notes` say so, for the user to be shown.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from blocks.support import grids, sheets
from blocks.support.errors import TeachbackError
from blocks.support.files import MAX_FILE_BYTES, json_lines, parse_json, read_text, slip
from blocks.support.grids import Row, Wanted, column_name, has_columns, is_blank
from blocks.support.sheets import MOST_ROWS

Record = dict[str, Any]
Numbered = tuple[int, Record]  # with its line, or its row
Headless = Callable[[Sequence[Row]], Sequence[str] | None]  # names the columns of rows that it knows to have no header

DELIMITED, JSON_LINES = (".csv", ".tsv"), (".jsonl", ".ndjson")
SUFFIXES = (*DELIMITED, ".xlsx", ".json", *JSON_LINES, ".parquet")


@dataclass(frozen=True)
class Table:
    source: str  # its file and any sheet, as an error names them
    name: str  # its sheet's, its key's in a JSON object, or its file's
    columns: Mapping[str, str]  # each heading as the file has it, by the name that keys the rows
    rows: list[Numbered]
    notes: tuple[str, ...] = ()
    unit: str = "line"  # what the rows' numbers count
    header: int = 0  # the header's number, or 0 if each record names its own fields
    separator: str | None = None  # of a CSV file, all of whose cells are text

    def place(self, number: int) -> str:
        return f"{self.source}, {self.unit} {number}"

    def with_column_names(self) -> "Table":
        """Return the table with its records keyed as a header's columns are, by `order_id` for `Order ID`."""
        names = {key: column_name(key) for key in self.columns}
        rows = [(number, {names[key]: value for key, value in record.items()}) for number, record in self.rows]
        for (number, record), (_, renamed) in zip(self.rows, rows, strict=True):
            if len(renamed) < len(record):
                _refuse_twins(self.place(number), [names[key] for key in record])
        return replace(self, columns={names[key]: heading for key, heading in self.columns.items()}, rows=rows)


def read_tables(
    path: Path,
    wanted: Wanted = (),
    *,
    only: Collection[str] = (),
    as_shown: bool = False,
    headless: Headless = lambda _: None,
) -> list[Table]:
    """Read a file's tables, or those that `only` names. A workbook has one for each sheet that is not empty.

    A row with the `wanted` columns is the header, and if any table has them, those that do not are passed over.
    With `as_shown`, a workbook's numbers are text as its sheets show them.
    """
    suffix = path.suffix.lower()
    if suffix in DELIMITED:
        rows, separator = grids.split(read_text(path), str(path), wanted)
        _refuse_shifted_cells(blank := Table(str(path), path.stem, {}, [], separator=separator), rows, wanted)
        return [_from_grid(blank, rows, wanted, headless)]
    if suffix == ".xlsx":
        found = [sheet for sheet in sheets.read_sheets(_within_limit(path), only, as_shown) if sheet.rows]
        fitting = [sheet for sheet in found if _named_header(sheet.rows, wanted) is not None]
        return [
            _from_grid(Table(source, sheet.name, {}, [], tuple(sheet.notes), "row"), sheet.rows, wanted, headless)
            for sheet in fitting or found
            for source in [f"{path}, sheet “{sheet.name}”"]
        ]
    if suffix == ".parquet":
        return [_parquet(_within_limit(path))]
    if suffix != ".json":
        return [from_records(str(path), path.stem, json_lines(read_text(path), str(path), unique_keys=True), "line")]
    tables = [table for table in _json(path) if table.name in only or not only]
    return [table for table in tables if has_columns(table.columns, wanted)] or tables


def table_names(path: Path) -> list[str]:
    """List a workbook's sheets, or the lists in a JSON object. Any other file has one table, named after it."""
    if path.suffix.lower() == ".xlsx":
        return sheets.sheet_names(_within_limit(path))
    return [table.name for table in _json(path)] if path.suffix.lower() == ".json" else [path.stem]


def read_rows(path: Path, required: Sequence[str]) -> list[Numbered]:
    """Read the rows of a CSV file that must have these columns, and whose other columns are of no interest."""
    wanted = [(name,) for name in required]
    rows, separator = grids.split(read_text(path), str(path), wanted)
    table = _from_grid(Table(str(path), path.stem, {}, [], separator=separator), rows, wanted, lambda _: None)
    if missing := [name for name in required if name not in table.columns]:
        raise TeachbackError(
            f"{table.place(table.header or 1)}: expected a header with the columns {', '.join(required)}. "
            f"There is no column {missing[0]!r}.{slip(missing[0], table.columns.keys() - set(required))}"
        )
    return table.rows


def from_records(source: str, name: str, values: Iterable[tuple[int, Any]], unit: str = "record") -> Table:
    """Make a table of numbered objects. Any other value becomes a row with one column, `value`."""
    rows = [(number, value if isinstance(value, dict) else {"value": value}) for number, value in values]
    return Table(source, name, {key: key for _, record in rows for key in record}, rows, unit=unit)


def require_few_rows(source: Path | str, count: int) -> None:
    if count > MOST_ROWS:
        raise TeachbackError(f"{source} has more than the limit of {MOST_ROWS:,} rows.")


def listed(names: Iterable[object], most: int = 8) -> str:
    """Join names for a note, as in `a, b and c`. Beyond `most`, the rest are counted."""
    words = list(map(str, names))
    words = [*words[:most], f"{len(words) - most:,} more"] if len(words) > most else words
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)


def quote(text: object, most: int = 60) -> str:
    """Put a cell or a name in quotation marks for a note, on one line and cut short if it is long."""
    words = " ".join(str(text).encode(errors="replace").decode().split())
    return f"“{words[:most]}{'…' * (len(words) > most)}”"


def _named_header(rows: Sequence[Row], wanted: Wanted) -> int | None:
    return next((index for index, row in enumerate(rows[: grids.SAMPLE]) if has_columns(row.cells, wanted)), None)


def _header(rows: Sequence[Row], wanted: Wanted) -> int:
    index = _named_header(rows, wanted)
    return grids.likely_header(rows) if index is None else index


def _from_grid(blank: Table, rows: Sequence[Row], wanted: Wanted, headless: Headless) -> Table:
    if not rows:
        return blank
    if _named_header(rows, wanted) is None and (given := headless(rows)):
        records = [(row.line, dict(zip(given, row.cells, strict=False))) for row in rows]
        note = f"There is no header, so the columns are taken to be {listed(given)}."
        return replace(blank, columns={name: name for name in given}, rows=records, notes=(*blank.notes, note))
    index, unit, notes = _header(rows, wanted), blank.unit, list(blank.notes)
    header, names = rows[index], list(map(column_name, rows[index].cells))
    _refuse_twins(blank.place(header.line), names)
    if titles := [row for row in rows[:index] if not str(row.cells[0]).startswith("sep=")]:
        texts = (quote(" ".join(str(cell) for cell in row.cells if not is_blank(cell))) for row in titles)
        notes.append(f"The header is {unit} {header.line}. What stands above it is left out: {listed(texts, 3)}.")
    elif header.has_values and _named_header(rows, wanted) is None:
        notes.append(f"{unit.capitalize()} {header.line} is read as the header, though it holds numbers or dates.")
    body, repeats = [], []
    for row in rows[index + 1 :]:
        if blank.separator and row.reach > len(names):
            raise _too_many_cells(blank, row)
        if (
            column_name(row.cells[0]) == names[0]
            and list(map(column_name, row.cells[: row.reach])) == names[: header.reach]
        ):
            repeats.append(row.line)
        else:
            body.append(row)
    if repeats:
        notes.append(f"The header is repeated, and left out, at {unit} {listed(repeats)}.")
    columns: dict[int, tuple[str, str]] = {}
    for place in range(max(row.reach for row in (header, *body))):
        if place < len(names) and names[place]:
            columns[place] = names[place], " ".join(str(header.cells[place]).split())
        elif any(place < len(row.cells) and not is_blank(row.cells[place]) for row in body):
            name = f"column_{place + 1}"
            while name in names:
                name += "_"
            columns[place] = name, name
            notes.append(f"Column {place + 1} has no heading, and is named {name}.")
    records = [
        (row.line, {name: row.cells[place] for place, (name, _) in columns.items() if place < len(row.cells)})
        for row in body
    ]
    return replace(blank, columns=dict(columns.values()), rows=records, notes=tuple(notes), header=header.line)


def _refuse_shifted_cells(blank: Table, rows: Sequence[Row], wanted: Wanted) -> None:
    """Where every line ends in a separator, a stray one pushes a cell into what would pass for an unnamed column."""
    index = _header(rows, wanted) if rows else 0
    for row in rows[index + 1 :]:
        if len(row.cells) > len(rows[index].cells) and row.reach > rows[index].reach:
            raise _too_many_cells(blank, row)


def _too_many_cells(table: Table, row: Row) -> TeachbackError:
    return TeachbackError(
        f"{table.place(row.line)}: there are too many cells. Quote text that holds {table.separator!r}."
    )


def _refuse_twins(place: str, names: Sequence[str]) -> None:
    if twins := [name for name, times in Counter(names).items() if name and times > 1]:
        raise TeachbackError(f"{place}: there are two columns {twins[0]!r}. Rename or remove one.")


def _json(path: Path) -> list[Table]:
    """An object has a table for each list of records, and one of keys and values for all that it holds besides."""
    value = parse_json(read_text(path), str(path), unique_keys=True)
    if not isinstance(value, dict):
        return [from_records(str(path), path.stem, enumerate(value if isinstance(value, list) else [value], 1))]
    lists = {key: inner for key, inner in value.items() if isinstance(inner, list)}
    if len(lists) < len(value):
        lists = {key: inner for key, inner in lists.items() if inner and all(isinstance(one, dict) for one in inner)}
    tables = [from_records(f"{path}, list “{key}”", key, enumerate(inner, 1)) for key, inner in lists.items()]
    if rest := [{"key": key, "value": inner} for key, inner in value.items() if key not in lists]:
        tables.append(from_records(str(path), f"{path.stem} details" if lists else path.stem, enumerate(rest, 1)))
    return tables


def _parquet(path: Path) -> Table:
    from pyarrow import ArrowException
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(path) as file:
            require_few_rows(path, file.metadata.num_rows)
            _refuse_twins(str(path), file.schema_arrow.names)
            rows = (row for batch in file.iter_batches() for row in batch.to_pylist())
            return from_records(str(path), path.stem, enumerate(rows, 1), "row")
    except (OSError, ValueError, ArrowException) as error:
        raise TeachbackError(f"Cannot read {path} as a Parquet file: {error}") from error


def _within_limit(path: Path) -> Path:
    if not path.is_file():
        raise TeachbackError(f"Cannot read {path}: there is no such file.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise TeachbackError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB.")
    return path
