"""Records of questions, from the files and data sets in which they come."""

import io
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from blocks.support.columns import separator_of, split_rows
from blocks.support.errors import TeachbackError
from blocks.support.files import MAX_FILE_BYTES, parse_json, read_json_lines, read_text, suggest
from blocks.support.tables import _cells, _name, read_rows

Record = dict[str, Any]
Numbered = tuple[int, Record]  # with its line, or its row

TABLES = (".csv", ".tsv")
MOST_RECORDS = 100_000
NAMES = {  # the columns that are taken for each role unless the user names another, the first of them by preference
    "question": ("question", "problem", "query", "prompt", "input"),
    "answer": ("answer", "answerkey", "correct_answer", "target", "cop", "label", "mc1_targets", "solution"),
    "options": ("options", "choices"),
    "context": ("passage", "context", "article"),
    "id": ("id",),
}
_HEADERLESS = ("question", "a", "b", "c", "d", "answer")  # as MMLU's files are


def records(path: Path, columns: Mapping[str, str], split: str | None = None) -> list[Numbered]:
    """`columns` are the user's names for the roles, by which a table's header is found."""
    suffix = path.suffix.lower()
    if path.is_dir():
        return from_dataset(path, split=split)
    if suffix in TABLES:
        return _table(path, columns)
    if suffix not in (".xlsx", ".parquet"):
        return list(objects(path))
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise TeachbackError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB.")
        return _sheet(path, columns) if suffix == ".xlsx" else _parquet(path)
    except (OSError, ValueError, KeyError, zipfile.BadZipFile) as error:
        raise TeachbackError(f"Cannot read {path} as a {suffix} file: {error}") from error


def from_dataset(source: Path | str, subset: str | None = None, split: str | None = None) -> list[Numbered]:
    """A folder that `datasets` saved, or a data set on the Hugging Face Hub. The split is `test` if there is one."""
    import datasets  # it is slow to import

    try:
        data = datasets.load_from_disk(source) if isinstance(source, Path) else datasets.load_dataset(source, subset)
    except (OSError, ValueError) as error:
        raise TeachbackError(f"Cannot load the data set {source}: {error}") from error
    if isinstance(data, dict):
        if (split := split or ("test" if len(data) > 1 else next(iter(data)))) not in data:
            raise TeachbackError(
                f"{source} has no split {split!r}. Name one with --split. {suggest(split, list(data))}"
            )
        data = data[split]
    return _numbered(source, len(data), data)


def objects(path: Path) -> Iterator[Numbered]:
    """The records of a JSON Lines file or a JSON list, with their lines."""
    listed = parse_json(read_text(path), str(path)) if path.suffix.lower() == ".json" else None
    for line, record in enumerate(listed, 1) if isinstance(listed, list) else read_json_lines(path):
        if not isinstance(record, dict):
            raise TeachbackError(f"{path}, line {line}: expected an object with a question and an answer.")
        yield line, {_name(key): value for key, value in record.items()}


def _table(path: Path, columns: Mapping[str, str]) -> list[Numbered]:
    text = read_text(path)
    if header := next(filter(None, (_required(_cells(line), columns) for line in text.split("\n", 50)[:50])), None):
        return list(read_rows(path, header))
    rows = split_rows(text, separator_of(text))
    if rows and all(len(row) == len(_HEADERLESS) and row[-1].strip() in tuple("ABCD") for _, row in rows):
        return [(number, dict(zip(_HEADERLESS, row, strict=True))) for number, row in rows]
    try:
        return list(read_rows(path, [_name(columns.get(role, role)) for role in ("question", "answer")]))
    except TeachbackError as error:
        raise TeachbackError(f"{error} Name other columns with --column question=NAME --column answer=NAME.") from error


def _required(cells: set[str], columns: Mapping[str, str]) -> list[str] | None:
    """The question's and the answer's columns, if these cells are a header."""
    choices = ((_name(columns[role]),) if role in columns else NAMES[role] for role in ("question", "answer"))
    found = [name for names in choices for name in [next((name for name in names if name in cells), None)] if name]
    return found if len(found) == 2 else None


def _sheet(path: Path, columns: Mapping[str, str]) -> list[Numbered]:
    """The rows of the first sheet that has a header."""
    from openpyxl import load_workbook

    book = load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    for sheet in book.worksheets:
        header: Sequence[str] = ()
        found: list[Numbered] = []
        for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
            _limit(path, number)
            names = [_name(str(cell or "")) for cell in row]
            if not header and _required(set(names), columns):
                header = names
            elif header and any(cell is not None for cell in row):
                found.append((number, dict(zip(header, row, strict=False))))
        if header:
            return found
    raise TeachbackError(
        f"{path} has no row that names a question and an answer. Name the columns with "
        "--column question=NAME --column answer=NAME."
    )


def _parquet(path: Path) -> list[Numbered]:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        return _numbered(
            path, file.metadata.num_rows, (row for batch in file.iter_batches() for row in batch.to_pylist())
        )


def _numbered(source: Path | str, count: int, rows: Any) -> list[Numbered]:
    _limit(source, count)
    return [(number, {_name(key): value for key, value in row.items()}) for number, row in enumerate(rows, 1)]


def _limit(source: Path | str, count: int) -> None:
    if count > MOST_RECORDS:
        raise TeachbackError(f"{source} has more than the limit of {MOST_RECORDS:,} rows.")


def as_text(value: Any) -> str:
    """A cell as text, with a list's members joined by commas."""
    if isinstance(value, list):
        return ", ".join(map(as_text, value))
    text = "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    return text.replace("\N{NO-BREAK SPACE}", " ").encode(errors="replace").decode().strip()
