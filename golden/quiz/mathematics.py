"""Comparing mathematical answers, by Math-Verify. It is slow to import, so that waits until it is needed.

Math-Verify is always given one whole expression. Left to search a text, it settles for any part that it can read.
"""

import logging
import re
import threading
from fractions import Fraction
from typing import Any

from golden.quiz.final import SCALES, SENTENCE_END, WORD, Boxed, in_symbols, statements, unmarked, visible

SECONDS = 5  # for reading or comparing one expression
_PLACES = 12  # to which decimals are compared

_DELIMITED = re.compile(r"(?<!\\)\$+(.+?)(?<!\\)\$+|\\\((.+?)\\\)|\\\[(.+?)\\\]", re.DOTALL)
_GROUP = re.compile(r"\\(?:text\w*|mbox|mathrm|begin|end)\s*\{[^{}]*\}")
_BASE = re.compile(r"(?<=\d)_\{?(\d+)\}?")
_SPELLINGS = (
    (r"√\s*(\d+|[a-z])|(?:√|(?<!\\)sqrt)\s*\(([^()]*)\)", r"\\sqrt{\1\2}"),
    (r"π|(?<![\\A-Za-z])pi\b", r"\\pi "),
    (r"\\mathrm\s*\{([ei])\}", r"\1"),  # which Math-Verify would drop as a unit
    ("±", r"\\pm "),
    ("−", "-"),
    ("²", "^2"),
    ("³", "^3"),
    (r"(?<=\d),\\!\s*(?=\d)", ""),
    (r"\^(\d{2,})", r"^{\1}"),
    *((rf"(?<=\d)\s*(?:\\text\{{\s*{word}\s*\}}|{word}\b)", rf"\\cdot {n}") for word, n in SCALES.items()),
)

logging.getLogger("math_verify").setLevel(logging.ERROR)


def stated(reply: str) -> str:
    """Return the reply's final expression, or its words if it has none. It is empty for a hedge."""
    said = statements(reply := in_symbols(visible(reply)))
    text = said[0] if said else reply.strip().rpartition("\n")[2]
    if not isinstance(text, Boxed):
        text = SENTENCE_END.split(text.strip())[0 if said else -1].replace("**", "")
    if re.search(r"\b(?:or|maybe|perhaps|possibly)\b", text):
        return ""
    return text if isinstance(text, Boxed) else within_prose(text, first=bool(said)) or text


def within_prose(sentence: str, first: bool) -> str:
    """Return the first or the last expression of a sentence. Those that `and` or a comma joins are one."""
    sentence = re.sub(r"\$\s*(?:,|,? and)\s*\$|\\\)\s*(?:,|,? and)\s*\\\(|(?<=\d),? and (?=-?\d)", ", ", sentence)
    parts = ["".join(groups) for groups in _DELIMITED.findall(sentence)]
    if not parts:
        sentence = _as_latex(sentence)
        masked = _GROUP.sub(lambda group: "#" * len(group[0]), sentence)
        cuts = [0, *(place for word in WORD.finditer(masked) for place in word.span()), len(sentence)]
        runs = (
            sentence[start:end].rstrip("( ").strip(" ,.:") for start, end in zip(cuts[::2], cuts[1::2], strict=True)
        )
        parts = [run for run in runs if re.search(r"[\d\\]", run)]
    return parts[0 if first else -1] if parts else ""


def is_equal(reply: str, key: str, question: str) -> bool:
    """Whether the reply's final expression is the key. A word such as `million` is a unit if the question has it."""
    if _as_text(key) in map(_as_text, (reply, *statements(reply)[:1])):
        return True
    for unit in (word for word in SCALES if word in question.lower()):
        reply = re.sub(rf"(?<=\d)\s*(?:\\text\{{\s*{unit}\s*\}}|{unit}\b)", "", reply)
    if _as_text(key) == _as_text(given := stated(reply)):
        return True
    if re.fullmatch(r"[^\W\d]{3,}", _as_text(key)) or not set(_BASE.findall(given)) <= set(_BASE.findall(key)):
        return False  # to Math-Verify a word is a product of its letters, and a number's base is nothing
    from math_verify import verify

    return bool(verify(_parsed(key), _parsed(given), _PLACES, timeout_seconds=_seconds()))


def value(expression: str) -> Fraction | None:
    """Return the value of an expression, if it is a fraction or a whole number."""
    from math_verify.errors import TimeoutException
    from math_verify.utils import timeout

    def evaluate(parsed: Any) -> Fraction | None:
        result = parsed.doit() if abs(parsed.evalf()) < 1e100 else None
        return Fraction(str(result)) if result is not None and (result.is_Rational or result.is_Float) else None

    parsed = [] if _BASE.search(expression) else _parsed(expression.rpartition("=")[2])
    try:
        found: Fraction | None = timeout(_seconds())(evaluate)(parsed[0])
    except (IndexError, AttributeError, TypeError, ValueError, ArithmeticError, TimeoutException):
        return None  # it is no expression, or not one of a number
    return found


def _parsed(expression: str) -> list[Any]:
    from math_verify import LatexExtractionConfig, parse

    boxed = f"$\\boxed{{{_as_latex(expression)}}}$"
    return list(parse(boxed, [LatexExtractionConfig()], "no_fallback", "first_match", _seconds()))


def _as_latex(text: str) -> str:
    for pattern, spelling in _SPELLINGS:
        text = re.sub(pattern, spelling, text)
    return text


def _as_text(expression: str) -> str:
    text = re.sub(r"(?<!\d) | (?!\d)|\\left|\\right", "", unmarked(expression)).strip("$").rstrip(".")
    return text.casefold() if text.isalpha() and len(text) > 2 else text


def _seconds() -> Any:
    """Its time limit is a signal, which only the main thread gets. Runs grade there; other threads replay the keys."""
    return SECONDS if threading.current_thread() is threading.main_thread() else None
