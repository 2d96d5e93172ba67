"""Reading test cases as teams keep them. What a case leaves unsaid is worked out here, and the user is told."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from blocks.support.chats import RESULT_KEYS, SCHEMA_KEYS, first_of, unwrapped, written_call
from blocks.support.errors import TeachbackError
from blocks.support.hashing import content_hash
from blocks.support.tables import Record, Table, listed
from blocks.support.walking import leaves
from golden.cases.case import Case, Expected, mentions, to_text
from golden.quiz import sources
from golden.quiz.layouts import at, parsed
from golden.quiz.sources import Roles, as_text, is_empty
from students.rendering.formats import TextFormat
from students.tool_schemas import as_call, tool_from_schema, tools_from_calls
from students.types import Call, Tool

LONGEST_STATE = 6000  # characters. A student's whole episode has about twice as many

_LOOKING = re.compile(
    "find|get|list|search|lookup|look|read|fetch|query|check|show|view|retrieve|describe|count|calculate"
)
_CHANGING = re.compile("add|create|update|set|delete|remove|cancel|send|book|mark|clear|in|out|and|or")
_PROSE = re.compile(r"title|body|message|text|subject|notes?|comment|description|summary|reason|query|content")
_NAMES_AN_ID = re.compile(r"(?:\A|_)(?:id|ID)s?\Z|[a-z]I[dD]s?\Z")
_YEAR_OF_A_DATE = re.compile(r"\d{4}(?=-\d\d-\d\d)")
_IS_AN_ID = re.compile(r"[A-Za-z#]+[-_]?\d{3,}\w*|\S+@\S+\.\w+")


@dataclass(frozen=True)
class Cases:
    """A file's test cases as they were read."""

    cases: list[Case]
    notes: list[str]  # what was inferred, changed or left out

    def summary(self) -> str:
        return f"{len(self.cases):,} test case{'s' * (len(self.cases) != 1)} with tools."

    def first(self, count: int) -> list[dict[str, str]]:
        """Return the first cases as a student is given them, each with its expected calls."""
        return [
            {
                "question": f"{case.task()}\nTools: {', '.join(tool.name for tool in case.tools)}",
                "answer": ", ".join(map(str, case.expected)) or "No call",
                "scoring": "calls",
            }
            for case in self.cases[:count]
        ]

    def as_stored(self) -> str:
        return "".join(case.model_dump_json() + "\n" for case in self.cases)


@dataclass(frozen=True)
class _Written:
    """A case as its row has it."""

    place: str
    id: str
    request: str
    tools: list[Record]  # each has a name, and perhaps a description, a schema and results
    calls: list[Call]
    results: list[Call]
    state: Any
    answer: str


def read_cases(tables: Sequence[Table], columns: Roles, tool_list: Table | None) -> Cases:
    """Read the tables' cases. `tool_list` describes the tools that the cases only name."""
    rows, notes = [], []
    for table in tables:
        sources.require_roles(table, roles := sources.roles_of(table, columns), "question", "calls")
        notes += sources.notes_on(table, roles)
        for number, record in table.rows:
            with at(place := table.place(number)):
                rows.append(_written(place, record, roles, f"{table.name}-" * (len(tables) > 1)))
    shared = _listed_tools(tool_list) if tool_list else {}
    described = {
        tool["name"]: _without_results(tool) for row in rows for tool in row.tools if _has_schema(tool)
    } | shared
    inferred = {tool.name: tool for tool in tools_from_calls(c for row in rows for c in (*row.calls, *row.results))}
    every = [{"name": name} for name in shared or dict.fromkeys([*described, *inferred])]
    found: dict[str, Case] = {}
    said: dict[str, list[str]] = defaultdict(list)  # what each note is about
    for row in rows:
        with at(row.place):
            fields_of = [described.get(tool["name"], {}) | tool for tool in row.tools or every]
            case = _case(row, list({fields["name"]: fields for fields in fields_of}.values()), inferred, said)
            case = _with_callable_names(case, said)
            if case.id in found:
                if found[case.id] != case:
                    raise TeachbackError(f"an earlier case has the same {'id' if row.id else 'request'}.")
                said["Cases that repeat an earlier one are left out"].append(case.id)
            found[case.id] = case
    notes += [f"{note}: {listed(dict.fromkeys(about), 12)}." for note, about in said.items() if about]
    return Cases(list(found.values()), list(dict.fromkeys(notes)))


def _listed_tools(table: Table) -> dict[str, Record]:
    tools = {}
    for number, record in table.rows:
        with at(table.place(number)):
            fields = unwrapped({key: parsed(value) for key, value in record.items()}, "a tool")
            tools[tool_from_schema(fields).name] = fields
    return tools


def _written(place: str, record: Record, roles: Roles, prefix: str) -> _Written:
    def cell(role: str) -> Any:
        value = parsed(record.get(roles[role][0])) if roles[role] else None
        if re.search("[\ud800-\udfff]", json.dumps(value, ensure_ascii=False, default=as_text)):
            raise TeachbackError("it holds text that is not valid Unicode.")
        return None if is_empty(value) else value

    if not (request := sources.wording(record, roles)):
        raise TeachbackError("there is no request.")
    if record.get(roles["calls"][0]) is None or (cell("calls") is None and parsed(record[roles["calls"][0]]) != []):
        raise TeachbackError("it has no expected calls. Where no call is right, give an empty list.")
    calls = list(map(_call, _members(cell("calls"))))
    tools = [unwrapped({"name": one} if isinstance(one, str) else one, "a tool") for one in _members(cell("tools"))]
    given = cell("results")
    if isinstance(given, dict) and "name" not in given:
        given = [{"name": name, "result": result} for name, result in given.items()]
    results = [call for call in calls if call.output is not None] + list(map(_result, _members(given)))
    id, answer = as_text(cell("id")), cell("answer")
    text = "" if isinstance(answer, list | dict) else as_text(answer)
    return _Written(place, id and prefix + id, request, tools, calls, results, cell("state"), text)


def _members(value: Any) -> list[Any]:
    """A list, one member alone, or text that has a member on each line or names between commas."""
    if isinstance(value, str):
        if value.lstrip()[:1] in "[{":
            raise TeachbackError(f"{value[:40]!r} is not valid JSON.")
        return [part.strip() for part in re.split("\n" if "(" in value else r"[\n,;|]", value) if part.strip()]
    return value if isinstance(value, list) else [] if value is None else [value]


def _call(value: Any) -> Call:
    """A call is an object, a tool's name, or text such as `find(name="Rosa")`."""
    if not isinstance(value, str):
        return as_call(written_call(value))
    if re.fullmatch(r"[\w.-]+", value):
        return Call(name=value)
    calls = TextFormat(describe_tools=False).read(value, ()).calls
    if not calls or "argument_1" in calls[0].arguments:
        raise TeachbackError(f'the call {value[:80]!r} cannot be read. Write it as name(key="value").')
    return calls[0]


def _result(value: Any) -> Call:
    if (call := as_call(written_call(value))).output is None:
        raise TeachbackError(f"a result of {call.name} has none of {listed(map(repr, RESULT_KEYS))}.")
    return call


def _has_schema(fields: Record) -> bool:
    return first_of(fields, SCHEMA_KEYS) is not None


def _without_results(fields: Record) -> Record:
    return {key: value for key, value in fields.items() if key not in (*RESULT_KEYS, "results")}


def _results_of(fields: Record) -> list[Call]:
    """A tool's own results: one for any arguments, or a list of them, each with its arguments."""
    name, always = fields["name"], first_of(fields, RESULT_KEYS)
    each = [one | {"name": name} if isinstance(one, dict) else one for one in _members(fields.get("results"))]
    return [*map(_result, each), *[Call(name=name, output=always)] * (not is_empty(always) or always in ([], {}))]


def _is_lookup(fields: Record) -> bool:
    hints = fields["annotations"] if isinstance(fields.get("annotations"), dict) else {}
    if (stated := first_of(fields | hints, ("read_only", "readOnlyHint"))) is not None:
        return str(stated).lower() == "true"
    words = [word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", fields["name"])]
    return any(map(_LOOKING.fullmatch, words)) and not any(map(_CHANGING.fullmatch, words))


def _case(row: _Written, fields_of: list[Record], inferred: Mapping[str, Tool], said: dict[str, list[str]]) -> Case:
    tools = {}
    for fields in fields_of:
        tool = tool_from_schema(fields)
        if not _has_schema(fields):
            tool = tool.model_copy(update={"parameters": inferred.get(tool.name, tool).parameters})
            said["Tools with no schema take the inputs that the cases' calls give them"].append(tool.name)
        tools[tool.name] = tool
    lookups = tuple(fields["name"] for fields in fields_of if _is_lookup(fields))
    said["Lookups, which a student may also call where they are not expected"] += lookups
    said["Actions, which fail a case where they are not expected"] += [name for name in tools if name not in lookups]
    results = (*row.results, *(result for fields in fields_of for result in _results_of(fields)))
    id = row.id or content_hash((" ".join(row.request.split()), row.state))[:8]
    case = Case(id=id, request=row.request, tools=tuple(tools.values()), lookups=lookups, expected=(), results=results)
    returned = _texts([row.state, *(result.output for result in results)])
    known = f"{row.request}\n{returned}\n{_texts([tool.function_schema() for tool in tools.values()])}"
    expected = tuple(Expected(name=c.name, arguments=c.arguments, free=_prose(c, known)) for c in row.calls)
    said["Any text will do for"] += [f"{one.name}'s {name}" for one in expected for name in one.free]
    only_looks = all(call.name in lookups for call in row.calls)
    answer = row.answer if row.answer and row.calls and only_looks and mentions(returned, row.answer) else ""
    said["The reply must also hold the answer in"] += [id] * bool(answer)
    said["The reply's wording is not graded in"] += [id] * bool(row.answer and not answer)
    state, excluded = _with_missing_ids(case, row, known, said)
    if state is not None:
        said["Lookups with no results return the case's starting state"] += case.open_lookups
        said["The starting state is shown with the request, since no lookup returns it, in"] += [id] * (
            not case.open_lookups
        )
        if (size := len(to_text(state))) > LONGEST_STATE:
            excluded = (
                f"Its state has {size:,} characters, past the limit of {LONGEST_STATE:,}. Give its tools' results."
            )
    if absent := [call.name for call in row.calls if call.name not in tools]:
        excluded = f"It expects a call to {absent[0]}, which is not among its tools."
    said["Nobody could pass, so these are not verified"] += [f"{id} ({excluded})"] * bool(excluded)
    return case.model_copy(update={"expected": expected, "state": state, "answer": answer, "excluded": excluded})


def _with_callable_names(case: Case, said: dict[str, list[str]]) -> Case:
    """Endpoints take no dot in a tool's name, and a call that is written as text no hyphen either."""
    names = {tool.name: re.sub(r"\W", "_", tool.name) for tool in case.tools}
    if len(set(names.values())) < len(names):
        raise TeachbackError("two of its tools have names that differ only in their punctuation.")
    said["Tools that are renamed"] += [f"{old} to {new}" for old, new in names.items() if old != new]
    parts: dict[str, Sequence[Tool | Expected | Call]] = {
        "tools": case.tools,
        "expected": case.expected,
        "results": case.results,
    }
    renamed = {
        part: tuple(one.model_copy(update={"name": names.get(one.name, one.name)}) for one in members)
        for part, members in parts.items()
    }
    return case.model_copy(update=renamed | {"lookups": tuple(names[name] for name in case.lookups)})


def _with_missing_ids(case: Case, row: _Written, known: str, said: dict[str, list[str]]) -> tuple[Any, str | None]:
    """The case's state, and why nobody could pass the case, if that is so.

    An id that an expected call needs, and that the case gives nowhere, must have come from a lookup. So the lookups
    that have no results return it with the state. The same holds for a date whose year the case gives nowhere.
    """
    missing: dict[str, Any] = {}
    for call in row.calls:
        for name, value in call.arguments.items():
            ids = [one for one in _leaves(value) if _NAMES_AN_ID.search(name) or _IS_AN_ID.fullmatch(str(one))]
            years = [year[0] for one in _leaves(value) if (year := _YEAR_OF_A_DATE.match(str(one)))]
            if all(mentions(known, one) for one in ids) and all(year in known for year in years):
                continue
            if not set(case.open_lookups) - {call.name} or missing.setdefault(name, value) != value:
                return row.state, f"It needs the {name} {to_text(value)}, which neither its request nor a tool gives."
    if not missing:
        return row.state, None
    supplied = [f"{name} {to_text(value)} in {case.id}" for name, value in missing.items()]
    said["Ids and dates that a case needs and gives nowhere are returned by its lookups"] += supplied
    return missing | ({} if row.state is None else {"state": row.state}), None


def _prose(call: Call, known: str) -> tuple[str, ...]:
    """The arguments that are the writer's own words, which nobody else would hit upon."""
    texts = {name: value for name, value in call.arguments.items() if isinstance(value, str) and value.strip()}
    wordy = (name for name, text in texts.items() if len(text.split()) > 3 or _PROSE.fullmatch(name))
    return tuple(name for name in wordy if not mentions(known, texts[name]))


def _texts(value: Any) -> str:
    return "\n".join(map(str, _leaves(value, keys=True)))


def _leaves(value: Any, keys: bool = False) -> Iterable[Any]:
    return [leaf for leaf in leaves(value, keys) if leaf not in (None, "")]
