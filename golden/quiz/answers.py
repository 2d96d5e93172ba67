"""Reading a free-text answer. An answer that hedges between several is wrong."""

import re
import unicodedata
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction

from golden.quiz.final import statements, unmarked
from golden.quiz.numbers import stated_number

_NUMBER = re.compile(r"(?<![\w.])-?(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,3}(?!\d))?")
_LEAD = re.compile(r"\A\s*(?:the )?(?:correct |final )?(?:answers?|options?)(?: is| are)?\b\s*:?\s*", re.I)


def plain(text: str) -> str:
    """Without case, spacing, surrounding quotes or a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".").strip("\"'“”‘’`* ").rstrip(".")


def is_exact(answer: str, expected: str) -> bool:
    stated = [unmarked(statement) for statement in statements(answer)[:1]]
    return plain(expected) in map(plain, (answer, _LEAD.sub("", answer), *stated))


def numbers(text: str) -> set[Decimal]:
    text = re.sub(r"-[$€£]", "-", text.replace("−", "-"))
    return {Decimal(found.replace(",", "")) for found in _NUMBER.findall(text)}


def is_number(answer: str, expected: Decimal, question: str, tolerance: Decimal = Decimal(0)) -> bool:
    stated = stated_number(answer, question)
    return stated is not None and abs(stated - Fraction(expected)) <= Fraction(tolerance)


def chosen(answer: str, options: Mapping[str, str]) -> set[str]:
    """The keys of the reply's last statement that names any; or else those that open it, or its last sentence."""
    last = re.split(r"(?<=[.!?])\s+|\n", answer.strip())[-1]
    named = re.findall(r"(?:\b(?i:option|choice|is|it's|be|pick|choose|with)\s+|(?=\())([*(]*[A-Z]\b.*)", last)
    for text in (*statements(answer), answer, *named[:1]):
        if (keys := _opening_keys(unmarked(text).strip("$"), options)) is not None:
            return keys
    return set()


def _opening_keys(answer: str, options: Mapping[str, str]) -> set[str] | None:
    """The keys that open its lines, as in `B`, `A, C and D` or `(B) Its text`; or one option's own text.

    If it begins with anything else, such as reasoning, only its last line counts. A hedge has no keys.
    """
    text, keys = _LEAD.sub("", answer.replace("*", "")).strip(), {key.casefold(): key for key in options}
    quoted = {key for key, option in options.items() if option and plain(text) == plain(option)}
    if quoted and plain(text) not in keys:
        return quoted
    key = rf"\b(?:{'|'.join(map(re.escape, options))})\b"
    run = rf"{key}(?:(?:[ ,;/&|()\"']|\b(?:and|or|maybe|perhaps|possibly)\b)+{key})*"
    opening = re.compile(rf"^[ \t(\[\"'-]*({run})(?!-\w)(?= *(?:$|[^\w\s]|(?:because|since|as|which)\b))", re.I | re.M)
    if not opening.match(text):
        text = _LEAD.sub("", text.rpartition("\n")[2])
    runs = opening.findall(text)
    if any(re.search(r"\b(?:or|maybe|perhaps|possibly)\b", one, re.I) for one in runs):
        return set()
    found = {keys[k.casefold()] for one in runs for k in re.findall(key, one, re.I)}
    joined = set(text.rstrip("."))  # as in ACD
    return found or (joined if joined and joined <= options.keys() else None)
