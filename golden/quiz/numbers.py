"""Reading the number that a reply gives as its answer."""

import re
import unicodedata
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise

from golden.quiz import mathematics
from golden.quiz.final import SCALES, SENTENCE_END, WORD, Boxed, in_symbols, statements, unmarked, visible

_DIGITS = r"(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,3}(?!\d))?"
_NUMBER = re.compile(rf"(?<![A-Za-z\d_.])(-)?(?:(\d+) (?=\d+/\d))?({_DIGITS})(?:/({_DIGITS}))?")

_HEDGE = re.compile(r"\b(?:or|maybe|perhaps|possibly)\b|或", re.I)
_LISTED = re.compile(r"[\s,;/|~%-]*(?:and|to)?\s*")
_DENIED = re.compile(r"(?:\bnot|n't)\s*\Z", re.I)
_SCALE = re.compile(rf" ?({'|'.join(SCALES)})(?![a-z])", re.I)
_UNSOLVED = re.compile(r"(?:\d[a-z]|[a-z] ?[-+*/^] ?\d+) ?=[^=]*\Z")  # as in 2x = 3
_CONSTANT = re.compile(r"\\(?:pi|infty)\b|[π∞]")
_ALONE = re.compile(
    rf"\s*[-+]?(?:\d+ (?=\d+/))?{_DIGITS}(?:/{_DIGITS})?\s*[%°]?\s*(?:[mgshlA-Z]|[^\W\da-zα-ω_]*)\.?\s*"
)

# What makes a number a part of a larger expression, on each side of it. The letters that are left out are units.
_OPERAND = r"(?:[\d)}\]π]|(?<![A-Za-z'’])[b-z]|\\[a-z]+)"
_JOINED_BEFORE = re.compile(
    rf"(?:\\[a-z]+|\b(?:sqrt|log|ln|sin|cos|tan|exp)|[√∛±∓^<≤≥≠]|(?<![-=])>|\+/?-|\}}(?=\{{)|\w(?=[(_])_?"
    rf"|{_OPERAND} ?[-+*/×÷·])[ ({{\[]*\Z|{_OPERAND}(?=\Z)(?<=[^\d])"
)
_JOINED_AFTER = re.compile(
    r"[)}]*(?: ?(?:\\[a-z]+|[π√±∓^]|(?:sqrt|pi|squared|cubed|factorial)\b|/[xyzn]\b"
    r"|[-+*/×÷·] ?(?:[\d(\\√π]|(?:sqrt|log|ln|sin|cos|tan|exp|pi)\b)|[-+*×÷·] ?[b-z]\b)"
    r"|[_(]|:\d|\.\\(?:overline|bar|dot)|[abeijknqruvwxyz]\b|!(?=[=/]))"
)


def stated_number(reply: str, question: str) -> Fraction | None:
    """The value of the last statement that has one, or else the reply's last number.

    It is None for a hedge, for no number, and for an expression such as `3\\sqrt{2}`, whose value is no fraction.
    """
    reply = re.sub(r"(?m)^A:", "Answer:", visible(reply.replace(question, "") if len(question) > 20 else reply))
    for statement in statements(reply := in_symbols(reply)):
        whole = isinstance(statement, Boxed)
        text = _plain(statement) if whole else SENTENCE_END.split(_plain(statement))[0]
        if whole and not WORD.search(text):
            if _UNSOLVED.search(text):
                return None
            if not _ALONE.fullmatch(text.rpartition("=")[2]):
                return mathematics.value(statement)
        if whole or _found(text) or _CONSTANT.search(text):
            return _chosen(text, question, first=True)
    text = _plain(reply)
    sentences = [sentence for sentence in SENTENCE_END.split(text) if _found(sentence)]
    if not sentences or _is_list(text[-200:].rpartition("=")[2]):
        return None
    return _chosen(sentences[-1], question, first=False)


def _chosen(sentence: str, question: str, first: bool) -> Fraction | None:
    """A sentence may repeat the question's numbers, or the working, around its own."""
    if any(_HEDGE.search(link) for link in _links(sentence)):
        return None
    tail = sentence.rpartition("=")[2]
    result = tail if _found(tail) or _CONSTANT.search(tail) else sentence
    given = {value for value, _ in _found(_plain(question))}
    found = [(value, m) for value, m in _found(result) if not _DENIED.search(result, m.start() - 8, m.start())]
    if not found or _is_list(result):
        return None
    value, match = ([one for one in found if one[0] not in given] or found)[0 if first else -1]
    if _JOINED_BEFORE.search(result[: match.start()][-30:]) or _JOINED_AFTER.match(result, match.end()):
        return mathematics.value(mathematics.within_prose(result, first))
    scale = _SCALE.match(result, match.end())
    return value * SCALES[scale[1].lower()] if scale and scale[1].lower() not in question.lower() else value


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
    text = re.sub(r"(?<=[\d)])[⁰¹²³⁴-⁹⁻]+", r"^{\g<0>}", text)
    text = re.sub(r"\^\{?\\circ\}?|\\degree", "°", text).replace("\\%", "%")
    text = re.sub(r"\\(?:approx|Rightarrow|implies|to)\b|≈", "=", text)
    text = re.sub(r"\\(?:left|right|displaystyle|boxed|q?quad)\b|\\[ ;:]", " ", text)
    text = unicodedata.normalize("NFKC", text).translate(str.maketrans("−–—⁄٫٬", "---/.,"))
    text = re.sub(r"\d", lambda digit: str(unicodedata.decimal(digit[0])), text)
    text = re.sub(r"\\[dt]?frac\s*\{(-?[\d.,]+)\}\s*\{([\d.,]+)\}", r"⟦\1/\2", text)
    text = re.sub(r"(?<=\d) ?⟦", " ", text).replace("⟦", "")
    text = re.sub(r"\\?[$€£¥₹]|\\[,!]|(?<=[A-Za-z])\^\{?\d\}?", "", text.replace("{,}", ","))
    return re.sub(r"(?<=\d) (?=\d{3}(?!\d))", "", text) if re.fullmatch(r"\D*\d{1,3}( \d{3})+\D*", text) else text
