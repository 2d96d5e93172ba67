"""Reading the number that a reply gives as its answer."""

import re
import unicodedata
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise

from golden.quiz.final import LONGEST, statements, unmarked

_DIGITS = r"(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,3}(?!\d))?"
_NUMBER = re.compile(rf"(?<![A-Za-z\d_.])(-)?(?:(\d+) (?=\d+/\d))?({_DIGITS})(?:/({_DIGITS}))?")
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+|\n+")
_HEDGE = re.compile(r"\b(?:or|maybe|perhaps|possibly)\b|或", re.I)
_LISTED = re.compile(r"[\s,;/|~%-]*(?:and|to)?\s*")
_DENIED = re.compile(r"(?:\bnot|n't)\s*\Z", re.I)


def stated_number(reply: str, question: str) -> Fraction | None:
    """The number of the last statement that has one, or else the reply's last. None for a hedge or no number."""
    reply = re.sub(r"(?m)^A:", "Answer:", reply.replace(question, "") if len(question) > 20 else reply)[-LONGEST:]
    given = {value for value, _ in _found(_plain(question))}
    for statement in map(_plain, statements(reply)):
        if _found(sentence := _SENTENCE_END.split(statement)[0]):
            return _chosen(sentence, given, first=True)
    text = _plain(reply.rpartition("</think>")[2])
    sentences = [sentence for sentence in _SENTENCE_END.split(text) if _found(sentence)]
    if not sentences or _is_list(text[-200:].rpartition("=")[2]):
        return None
    return _chosen(sentences[-1], given, first=False)


def _chosen(sentence: str, given: set[Fraction], first: bool) -> Fraction | None:
    """A sentence may repeat the question's numbers, or the working, around its own."""
    if any(_HEDGE.search(link) for link in _links(sentence)):
        return None
    result = tail if _found(tail := sentence.rpartition("=")[2]) else sentence
    values = [value for value, match in _found(result) if not _DENIED.search(result, match.start() - 8, match.start())]
    values = [value for value in values if value not in given] or values
    return values[0 if first else -1] if values and not _is_list(result) else None


def _is_list(text: str) -> bool:
    """Whether its last two different numbers stand side by side, as in `3, 4` or `3 to 4`."""
    return any(_LISTED.fullmatch(link) for link in _links(text)[-1:])


def _links(text: str) -> list[str]:
    """What stands between each two neighbouring numbers that differ."""
    return [text[a.end() : b.start()] for (one, a), (other, b) in pairwise(_found(text)) if one != other]


def _found(text: str) -> list[tuple[Fraction, re.Match[str]]]:
    found = []
    for match in _NUMBER.finditer(text):
        whole, top, bottom = (
            Fraction(Decimal(digits.replace(",", ""))) if digits else None for digits in match.groups()[1:]
        )
        if top is not None and bottom != 0:
            found.append((((whole or 0) + top / (bottom or 1)) * (-1 if match[1] else 1), match))
    return found


def _plain(text: str) -> str:
    """With ASCII digits and signs, and without currencies, units' powers and LaTeX."""
    text = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", unmarked(text))
    text = unicodedata.normalize("NFKC", text).translate(str.maketrans("−–—⁄٫٬", "---/.,"))
    text = re.sub(r"\d", lambda digit: str(unicodedata.decimal(digit[0])), text)
    text = re.sub(r"\\[dt]?frac\s*\{([^{}]*)\}\s*\{([^{}]*)\}", r"⟦\1/\2", text)
    text = re.sub(r"(?<=\d) ?⟦", " ", text).replace("⟦", "")
    text = re.sub(r"\\?[$€£¥₹]|\\[,!]|(?<=[A-Za-z])\^\{?\d\}?", "", text.replace("{,}", ","))
    return re.sub(r"(?<=\d) (?=\d{3}(?!\d))", "", text) if re.fullmatch(r"\D*\d{1,3}( \d{3})+\D*", text) else text
