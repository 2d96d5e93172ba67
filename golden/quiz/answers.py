"""Reading a free-text answer. An answer that hedges between several is wrong."""

import re
import unicodedata
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction

from golden.quiz.final import SENTENCE_END, statements, unmarked, visible
from golden.quiz.numbers import stated_number

TRUE_OR_FALSE = {"true": "", "false": ""}

_TRUTHS = {"true": "true", "yes": "true", "false": "false", "no": "false"}
_VERDICT = re.compile(r"\W*(true|yes|false|no)\b(?= *(?:$|[^\w\s-]|- |(?:because|since|as|or)\b))", re.I)
_OTHER_VERDICT = re.compile(r"(?<!not )\b(true|false)\b|(?:\b(?:or|and|maybe|perhaps) |/)(yes|no)\b", re.I)
_LEAD = re.compile(r"\A\s*(?:the )?(?:correct |final )?(?:answers?|options?)(?: is| are)?\b\s*:?\s*", re.I)


def plain(text: str) -> str:
    """Without case, spacing, surrounding quotes or a final full stop."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".").strip("\"'“”‘’`* ").rstrip(".")


def is_exact(answer: str, expected: str) -> bool:
    if plain(expected) in _TRUTHS and _truth(answer) == {_TRUTHS[plain(expected)]}:
        return True
    stated = [unmarked(statement) for statement in statements(answer)[:1]]
    return plain(expected) in map(plain, (answer, _LEAD.sub("", visible(answer)), *stated))


def is_number(answer: str, expected: Decimal, question: str, tolerance: Decimal = Decimal(0)) -> bool:
    stated = stated_number(answer, question)
    return stated is not None and abs(stated - Fraction(expected)) <= Fraction(tolerance)


def chosen(answer: str, options: Mapping[str, str]) -> set[str]:
    """The keys of the reply's last statement that names any; or else those that open it, or its last sentence."""
    if options == TRUE_OR_FALSE:
        return _truth(answer)
    answer = visible(answer)
    last = SENTENCE_END.split(answer.strip())[-1]
    named = re.findall(r"(?:\b(?i:option|choice|is|it's|be|pick|choose|with)\s+|(?=\())([*(]*[A-Z]\b.*)", last)
    for text in (*statements(answer), answer, *named[:1]):
        if (keys := _opening_keys(unmarked(text).strip("$"), options)) is not None:
            return keys
    return set()


def _truth(answer: str) -> set[str]:
    """Read `true` or `false`, for which yes and no also stand. A sentence that says both gives neither."""
    answer = visible(answer).strip()
    last = SENTENCE_END.split(answer)[-1]
    ending = re.findall(r"\b(?:is|it's) \W*((?:true|false)\W*)$", last, re.I) if "whether" not in last else []
    for text in (*statements(answer), answer, last, *ending):
        sentence = SENTENCE_END.split(unmarked(text))[0]
        if opening := _VERDICT.match(sentence):
            words = [opening[1], *(one or other for one, other in _OTHER_VERDICT.findall(sentence))]
            said = {_TRUTHS[word.lower()] for word in words}
            return said if len(said) == 1 else set()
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
