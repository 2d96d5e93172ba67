"""The tables that a user's benchmark is read from, and which of their columns has which role."""

import datetime
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from string import ascii_lowercase
from typing import Any

from blocks.support.errors import SetOption, TeachbackError
from blocks.support.files import slip, suggest
from blocks.support.grids import Row, column_name, is_blank
from blocks.support.tables import Record, Table, from_records, listed, quote, read_tables, require_few_rows, table_names

Roles = Mapping[str, Sequence[str]]  # the columns that have each role

NAMES = {  # the column that is taken for each role unless the user names others, by preference
    "question": ("question", "problem", "query", "prompt", "input", "instruction", "request", "user_input"),
    "answer": (
        *("answer", "answerkey", "correct_answer", "target", "cop", "label", "mc1_targets", "solution", "answers"),
        *("right_answer", "best_answer", "correct_option", "expected_answer", "expected_output", "ground_truth"),
        *("ideal", "output"),
    ),
    "options": ("options", "choices"),
    "wrong": ("incorrect_answers", "wrong_answers", "distractors"),
    "context": ("passage", "context", "article", "system_prompt", "system"),
    "id": ("id",),
    "calls": ("expected_calls", "expected_tool_calls", "reference_tool_calls", "expected_tools", "tool_calls"),
    "tools": ("tools", "functions", "available_tools"),
    "results": ("tool_results", "tool_outputs", "mock_results", "mocks", "results"),
    "state": ("initial_state", "starting_state", "state"),
}
QUIZ_ROLES = ("question", "answer", "options", "wrong", "context", "id")
CASE_ROLES = ("question", "calls", "tools", "results", "state", "answer", "context", "id")
TOOL_LIST = "tools"  # the name of a sheet, or of a list in a JSON object, that describes the cases' tools

OPTION_COLUMN = re.compile(r"(?:(?:option|choice|answer|alternative)_?|op)?([a-z])|(?:option|choice|answer)_?(\d{1,2})")
_WRONG_COLUMN = re.compile(
    r"(?:(?:incorrect|wrong|false)(?:_?(?:answer|option|choice))?|distractor)_?(?:\d{1,2}|[a-z])?"
)
_HEADERLESS = ("question", "a", "b", "c", "d", "answer")  # as MMLU's files are
_SINGLE = ("id", "calls", "tools", "results", "state")  # the roles that only one column can have


def from_file(path: Path, chosen: Roles, sheets: Collection[str]) -> list[Table]:
    """Read the tables to take from a file. If several of its sheets hold questions, `sheets` must choose."""
    names = table_names(path)
    for sheet in set(sheets) - set(names):
        raise TeachbackError(f"{path} has no sheet {sheet!r}. {suggest(sheet, names)}")

    def group(*roles: str) -> set[str]:
        given = [part for role in roles for name in chosen.get(role, ()) for part in (name, *name.split(","))]
        return set(map(column_name, given)) or {name for role in roles for name in NAMES[role]}

    wanted = group("question"), group("answer") | group("calls")
    tables = read_tables(path, wanted, only=sheets, as_shown=True, headless=_as_mmlu)
    tables = [table.with_column_names() for table in tables if table.rows]
    if not tables:
        raise TeachbackError(f"{path} holds no questions.")
    fitting = [table for table in tables if all(table.columns.keys() & names for names in wanted)]
    if len(fitting) > 1 and not sheets:
        sizes = listed(f"{quote(table.name)} ({len(table.rows):,} rows)" for table in fitting)
        raise TeachbackError(f"{path} has questions in {sizes}: choose one or more.", SetOption("sheet", "NAME"))
    if not sheets:
        tables = fitting or [max(tables, key=lambda table: len(table.rows))]
    if unread := [name for name in names if name not in (TOOL_LIST, *(table.name for table in tables))]:
        tables[0] = replace(tables[0], notes=(f"Not read: {listed(map(quote, unread))}.", *tables[0].notes))
    return tables


def from_dataset(source: Path | str, subset: str | None, split: str | None) -> Table:
    """Read a folder that `datasets` saved, or a data set on the Hub. The split is `test` unless there is only one."""
    import datasets  # it is slow to import

    try:
        data = datasets.load_from_disk(source) if isinstance(source, Path) else datasets.load_dataset(source, subset)
    except (OSError, ValueError) as error:
        raise TeachbackError(f"Cannot load the data set {source}: {error}") from error
    notes: tuple[str, ...] = ()
    if isinstance(data, dict):
        if (split := split or ("test" if len(data) > 1 else next(iter(data)))) not in data:
            cause = f"{source} has no split {split!r}. {suggest(split, list(data))}"
            raise TeachbackError(cause, SetOption("split", "NAME"))
        if others := [name for name in data if name != split]:
            notes = (f"The split {quote(split)} is read, and not {listed(map(quote, others))}.",)
        data = data[split]
    require_few_rows(source, len(data))
    return replace(from_records(str(source), "", enumerate(data, 1), "row").with_column_names(), notes=notes)


def roles_of(table: Table, chosen: Roles) -> dict[str, tuple[str, ...]]:
    """Return the columns of each role that this kind of table has: those that the user chose, or else the usual."""
    for role in chosen.keys() - NAMES.keys():
        raise TeachbackError(f"A column cannot be the {role!r}. {suggest(role, list(NAMES))}")
    given = {role: _named(table, role, names) for role, names in chosen.items()}
    free = [name for name in table.columns if not any(name in names for names in given.values())]
    usual = {role: tuple(name for name in names if name in free)[:1] for role, names in NAMES.items()}
    if usual["question"] == ("input",) and "instruction" in free:  # as in Alpaca
        usual["question"] = ("instruction", "input")
    usual["wrong"] = usual["wrong"] or tuple(filter(_WRONG_COLUMN.fullmatch, free))
    usual["options"] = usual["options"] or _option_columns(free)
    if given.get("wrong") or usual["options"] or given.get("options"):
        usual["options" if given.get("wrong") else "wrong"] = ()
    roles = usual | given
    if roles["calls"]:
        return {role: roles[role] for role in CASE_ROLES}
    return {role: roles[role] for role in (*QUIZ_ROLES, *["tools"] * bool(roles["tools"]))}


def require_roles(table: Table, roles: Roles, *required: str) -> None:
    for role in required:
        if not roles[role]:
            unused = table.columns.keys() - {name for names in roles.values() for name in names}
            advice = slip(role, unused) or f" The columns are {listed(map(quote, table.columns.values()), 12)}."
            cause = f"{table.place(table.header or table.rows[0][0])}: no column holds the {role}.{advice}"
            raise TeachbackError(cause, SetOption("column", f"{role}=NAME"))


def notes_on(table: Table, roles: Roles, also_used: Collection[str] = ()) -> list[str]:
    """Say what reading the table changed, where each role comes from, and which columns are not used."""

    def headings(names: Sequence[str]) -> str:
        return listed((quote(table.columns[name]) for name in names), 12)

    nouns = {"options": "options are", "wrong": "wrong options are", "calls": "expected calls are"}
    nouns |= {"tools": "tools are", "results": "tools' results are"}
    notes = [
        f"The {nouns.get(role, f'{role} is')} read from {headings(names)}."
        for role, names in roles.items()
        if names and role != "context" and tuple(names) != (role,)
    ]
    if roles["context"]:
        example = next((text for _, row in table.rows for name in roles["context"] if (text := row.get(name))), "")
        notes.append(
            f"{headings(roles['context'])} is shown to the student before each question, as in {quote(example)}."
        )
    used = {*also_used, *(name for names in roles.values() for name in names)}
    if unused := [name for name in table.columns if name not in used]:
        notes.append(f"Not used: {headings(unused)}.")
    return [*table.notes, *notes]


def wording(record: Record, roles: Roles) -> str:
    """Return a row's question after its context, or nothing if it has no question."""
    asked = [text for name in roles["question"] if (text := _prose(record.get(name)))]
    try:
        context = [text for name in roles["context"] if (text := _prose(record.get(name)))]
    except TeachbackError as error:
        raise TeachbackError("its context is not text.", SetOption("column", "context=")) from error
    return "\n\n".join([*context, *asked]) if asked else ""


def as_text(value: Any) -> str:
    """Return a cell as text, with a list's members joined by commas."""
    if isinstance(value, list):
        return ", ".join(map(as_text, value))
    if isinstance(value, dict):
        raise TeachbackError("a value is an object, where text was expected.")
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        raise TeachbackError("it holds a date, which is what a spreadsheet makes of 3/4. Format the column as text.")
    text = "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    return text.replace("\N{NO-BREAK SPACE}", " ").encode(errors="replace").decode().strip()


def is_empty(value: Any) -> bool:
    """Whether a cell holds nothing. pandas writes NaN for that, which alone differs from itself."""
    return is_blank(value) or value != value or value in ([], {})


def _prose(value: Any) -> str:
    """A question or a context: text, paragraphs, or chat messages, whose speakers are named if there are two."""
    if is_empty(value):
        return ""
    if isinstance(value, dict) and "stem" in value:  # as in ARC's own files
        return as_text(value["stem"])
    if isinstance(value, list) and all(isinstance(one, dict) and {"role", "content"} <= one.keys() for one in value):
        named = any(one["role"] == "assistant" for one in value)
        return "\n\n".join(f"{str(one['role']).capitalize()}: " * named + as_text(one["content"]) for one in value)
    return "\n\n".join(map(as_text, value)) if isinstance(value, list) else as_text(value)


def _named(table: Table, role: str, given: Sequence[str]) -> tuple[str, ...]:
    """The columns that the user named. Commas separate names, unless a column's name holds them."""
    parts = (part for name in given for part in ([name] if column_name(name) in table.columns else name.split(",")))
    names = tuple(dict.fromkeys(filter(None, map(column_name, parts))))
    for name in names:
        if name not in table.columns:
            raise TeachbackError(f"{table.source} has no column {name!r}. {suggest(name, list(table.columns))}")
    if len(names) > 1 and role in _SINGLE:
        raise TeachbackError(f"Only one column can hold the {role}.")
    return names


def _option_columns(names: Sequence[str]) -> tuple[str, ...]:
    """The columns that run on from A, or else from 0 or 1, as `Option A` and `Option B` do."""
    found = {match[1] or str(int(match[2])): name for name in names if (match := OPTION_COLUMN.fullmatch(name))}
    for labels in (ascii_lowercase, map(str, range(26)), map(str, range(1, 27))):
        run = [found.get(label) for label in labels]
        if len(columns := tuple(filter(None, run[: [*run, None].index(None)]))) > 1:
            return columns
    return ()


def _as_mmlu(rows: Sequence[Row]) -> Sequence[str] | None:
    fits = all(row.reach == len(_HEADERLESS) and str(row.cells[5]).strip() in tuple("ABCD") for row in rows)
    return _HEADERLESS if fits else None
