"""Reading the user's questions and answers from a table, and reading them again once they are installed."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path
from string import ascii_uppercase
from typing import Any, cast, get_args

from blocks.support.errors import SetOption, TeachbackError
from blocks.support.files import read_json_lines, slip, suggest
from blocks.support.grids import column_name
from blocks.support.tables import DELIMITED, Record, Table, listed, quote, read_rows
from golden.quiz import sources
from golden.quiz.answers import chosen, plain
from golden.quiz.benchmark import PLAIN_NUMBER, TRUE_OR_FALSE, Question, Scoring, default_id
from golden.quiz.keys import read_keys
from golden.quiz.layouts import AnswerIs, Entry, at, entries
from golden.quiz.sources import Roles, as_text, is_empty

_BY_ROW = ("scoring", "tolerance")  # columns that have no role, and are always known by these names
_MEDIA = ("image", "images", "image_url", "image_1", "figure", "audio", "video")
_STORED_OPTION = re.compile(r"(?:option|choice)?[ _]?([a-z])")
_LETTER = re.compile(r"\(?[A-J][.)]?")
_OPTIONS_IN_TEXT = re.compile(r"(?is)(?<!\w)A[.):\]].*(?<!\w)B[.):\]]")
_POINTS_TO_OPTIONS = re.compile(r"(?i)\bwhich (?:one )?of (?:the following|these)\b[^:\n.?]*[.?:]?\Z")


@dataclass(frozen=True)
class Questions:
    """A file's questions as they were read."""

    questions: list[Question]
    notes: list[str]  # what was inferred, changed or left out

    def summary(self) -> str:
        return f"{len(self.questions):,} question{'s' * (len(self.questions) != 1)}."

    def first(self, count: int) -> list[dict[str, str]]:
        """Return the first questions as a student is asked them, each with its key and its scoring."""
        shown = self.questions[:count]
        return [
            {"question": q.prompt(), "answer": " or ".join((q.answer, *q.also)), "scoring": q.scoring} for q in shown
        ]

    def as_stored(self) -> str:
        """Return JSON Lines in our own layout, from which nothing needs to be inferred again."""
        records = (
            {"id": q.id, "question": q.text, "answer": q.answer, "scoring": q.scoring, "tolerance": str(q.tolerance)}
            | ({"options": q.options} if q.options else {})
            | ({"also": q.also} if q.also else {})
            for q in self.questions
        )
        return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def read_questions(
    tables: Sequence[Table], columns: Roles, scoring: Scoring | None, answer_is: AnswerIs | None
) -> Questions:
    """Read questions from these tables. `scoring` is for rows with no options and no scoring of their own."""
    found: list[Entry] = []
    notes: list[str] = []
    for table in tables:
        roles = _checked_roles(table, columns)
        own, inferred = entries(table, roles, answer_is)
        for entry in own:
            with at(entry.place):
                id = as_text(entry.record.get(roles["id"][0])) if roles["id"] else ""
            kept = {name: entry.record.get(name) for name in (*_BY_ROW, *_MEDIA) if name not in _used(roles)}
            entry.record = kept | {"id": f"{table.name}-{id}" if id and len(tables) > 1 else id}
        found += own
        notes += [*sources.notes_on(table, roles, _BY_ROW), *inferred]
    found, left_out = _answerable(found, scoring)
    notes += left_out + _score(found, scoring)
    questions, repeats = _questions((entry.place, _as_record(entry)) for entry in found)
    if repeats:
        which = listed((f"{_short(place)} repeats {_short(first)}" for place, first in repeats.items()), 20)
        notes.append(f"Rows that repeat an earlier one are left out: {len(repeats)}. {which[0].upper()}{which[1:]}.")
    return Questions(questions, list(dict.fromkeys(notes)))


def read_stored(path: Path, scoring: Scoring | None) -> list[Question]:
    """Read an installed benchmark's file, in which nothing is inferred. The first release kept the user's own."""
    rows = read_rows(path, ("question", "answer")) if path.suffix.lower() in DELIMITED else read_json_lines(path)
    named = ((f"{path}, line {line}", {column_name(key): cell for key, cell in row.items()}) for line, row in rows)
    return _questions(named, scoring)[0]


def _used(roles: Roles) -> set[str]:
    return {name for names in roles.values() for name in names}


def _checked_roles(table: Table, columns: Roles) -> Roles:
    roles, place = sources.roles_of(table, columns), table.place(table.header or table.rows[0][0])
    sources.require_roles(table, roles, "question", "answer")
    if any(not is_empty(record.get(name)) for name in roles.get("tools", ()) for _, record in table.rows):
        cause = f"{place}: its questions come with tools, but no column holds the expected calls."
        raise TeachbackError(cause, SetOption("column", "calls=NAME"))
    unused = table.columns.keys() - _used(roles) - set(_BY_ROW)
    for name in (*_BY_ROW, *sources.NAMES["options"] * (not roles["options"])):
        if name not in table.columns and (advice := slip(name, unused, 0.85)):
            raise TeachbackError(f"{place}: there is no {name}.{advice}")
    return {role: roles[role] for role in sources.QUIZ_ROLES}


def _answerable(found: list[Entry], scoring: Scoring | None) -> tuple[list[Entry], list[str]]:
    """The entries that someone could answer from what they are shown, and a note on the others for each reason."""
    free = [entry for entry in found if not entry.options]
    letters_are_options = len(free) < len(found) or all(_LETTER.fullmatch(as_text(entry.keys)) for entry in free)
    kept, reasons = [], defaultdict(list)
    for entry in found:
        if reason := _why_unanswerable(entry, letters_are_options, bool(scoring)):
            reasons[reason].append(entry.place)
        else:
            kept.append(entry)
    if not kept:
        reason, places = next(iter(reasons.items()))
        remedy = SetOption("column", "options=NAME,NAME") if "no options" in reason else None
        raise TeachbackError(f"{places[0]}: nobody could answer this question or the others, since {reason}.", remedy)
    return kept, [f"Left out, since {why}: {listed(map(_short, places), 20)}." for why, places in reasons.items()]


def _why_unanswerable(entry: Entry, letters_are_options: bool, scored_by_user: bool) -> str | None:
    if any(not is_empty(entry.record.get(name)) for name in _MEDIA):
        return "it needs a picture or a recording, and a student is shown only text"
    if entry.options:
        right = {entry.options.get(letter) for key in entry.keys for letter in key.split(", ")}
        twins = sum(text in right for text in entry.options.values()) > len(", ".join(entry.keys).split(", "))
        return "its right option is there twice" if twins else None
    if scored_by_user or not is_empty(entry.record.get("scoring")) or not entry.keys:
        return None
    if letters_are_options and _LETTER.fullmatch(entry.keys[0]) and not _OPTIONS_IN_TEXT.search(entry.text):
        return "its key is a letter, and it has no options"
    if _POINTS_TO_OPTIONS.match(entry.text) and plain(entry.keys[0]) not in plain(entry.text):
        return "it asks for a choice, and has no options"
    return None


def _score(found: Sequence[Entry], scoring: Scoring | None) -> list[str]:
    """Give each entry that has no options its scoring and its bare keys. Those that name no scoring share one."""
    groups: dict[Scoring | None, list[Entry]] = defaultdict(list)
    for entry in (entry for entry in found if not entry.options and entry.keys):
        with at(entry.place):
            groups[_scoring(entry.record)].append(entry)
    notes, cut = [], []
    for own, group in groups.items():
        kind, keys = read_keys([entry.keys for entry in group], own or scoring)
        if not own and not scoring:
            notes.append(f"Scoring, inferred from the keys: {kind} for {len(group):,}.")
        for entry, bare in zip(group, keys, strict=True):
            cut += [(entry.keys[0], key) for key in bare[:1] if plain(key) != plain(entry.keys[0])]
            entry.keys, entry.record["scoring"] = list(bare), kind
    if cut:
        notes.append(f"Keys that are cut to their result: {len(cut):,}. {quote(cut[0][0])} is {quote(cut[0][1])}.")
    if several := Counter(len(entry.keys) > 1 for entry in found if not entry.options)[True]:
        notes.append(f"Questions with several answers, any one of which is right: {several:,}.")
    return notes


def _as_record(entry: Entry) -> Record:
    keys = {"answer": entry.keys} if entry.options else {"answer": entry.keys[:1], "also": entry.keys[1:]}
    return entry.record | keys | {"question": entry.text, "options": entry.options}


def _short(place: str) -> str:
    """A place without its file: its line, after its sheet if it has one."""
    return re.sub(r"\A.*?, (?=(?:(?:sheet|list) “.*”, )?\w+ \d+\Z)", "", place)


def _questions(
    records: Iterable[tuple[str, Record]], scoring: Scoring | None = None
) -> tuple[list[Question], dict[str, str]]:
    """The questions, and for each place that is left out as a repeat, the place that it repeats."""
    repeats: dict[str, str] = {}
    found: dict[str, tuple[str, Question]] = {}
    for place, record in records:
        with at(place):
            question = _question(record, scoring)
            first, earlier = found.setdefault(question.id, (place, question))
            if earlier != question:
                raise TeachbackError(
                    f"{_short(first)} has the same {'id' if as_text(record.get('id')) else 'question'}."
                )
        if first != place:
            repeats[place] = first
    questions = [question for _, question in found.values()]
    # If any has several right options all say that they may, or the wording would give the count away.
    several = any(len(chosen(q.answer, q.options)) > 1 for q in questions if q.scoring == "choice")
    return [
        replace(q, several=several and q.scoring == "choice" and q.options != TRUE_OR_FALSE) for q in questions
    ], repeats


def _scoring(record: Record) -> Scoring | None:
    name = "" if is_empty(record.get("scoring")) else as_text(record["scoring"]).lower()
    if name and name not in get_args(Scoring):
        raise TeachbackError(f"unknown scoring {name!r}. {suggest(name, list(get_args(Scoring)))}")
    return cast(Scoring, name) or None


def _question(record: Record, default: Scoring | None) -> Question:
    text, answer, options = as_text(record.get("question")), as_text(record.get("answer")), _options(record)
    if not text:
        raise TeachbackError("there is no question.")
    scoring = _scoring(record) or ("choice" if options else default or "exact")
    if scoring == "choice" and not options and plain(answer) in TRUE_OR_FALSE:
        options, answer = TRUE_OR_FALSE, plain(answer)
    if scoring != "choice" and options:
        raise TeachbackError(f"it has options, but its scoring is {scoring}.")
    tolerance = "0" if is_empty(record.get("tolerance")) else as_text(record["tolerance"])
    if not PLAIN_NUMBER.fullmatch(tolerance) or Decimal(tolerance) < 0:
        raise TeachbackError(f"the tolerance {tolerance!r} is not a plain number from 0 up. Write it like 0.01.")
    if scoring == "numeric":
        answer = answer.replace("−", "-")
    id = as_text(record.get("id")) or default_id(text, options)
    also = tuple(map(as_text, record["also"])) if isinstance(record.get("also"), list) else ()
    question = Question(id, text, answer, scoring, options, True, Decimal(tolerance), also)
    if fault := question.fault():
        remedy = SetOption("scoring", "exact") if scoring == "numeric" and answer else None
        raise TeachbackError(fault[0].lower() + fault[1:], remedy)
    return question


def _options(record: Mapping[str, Any]) -> dict[str, str]:
    """Our own layout has an object. The other forms are those that the first release took."""
    given = record.get("options") or record.get("choices")
    if isinstance(given, dict):
        return {key.strip(): as_text(text) for key, text in given.items()}
    if given:
        texts = given if isinstance(given, list) else as_text(given).split("|")
        return dict(zip(ascii_uppercase, map(as_text, texts), strict=False))
    columns = {match[1].upper(): cell for name, cell in record.items() if (match := _STORED_OPTION.fullmatch(name))}
    return {key: text for key in sorted(columns) if (text := as_text(columns[key]))} if "A" in columns else {}
