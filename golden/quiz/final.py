"""Finding where a reply states its final answer, after any reasoning or change of mind."""

import re
from fractions import Fraction

LONGEST = 20_000  # characters of a reply that are read, from its end
_MOST = 8  # statements that are tried


SCALES: dict[str, int | Fraction] = {
    **{"dozen": 12, "hundred": 10**2, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12},
    **{"万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8},
    **{word: Fraction(1, n) for word, n in (("thirds", 3), ("fifths", 5), ("tenths", 10), ("hundredths", 100))},
}
SENTENCE_END = re.compile(r"(?<=[.!?。])(?<!\\!)\s+|\n+")
WORD = re.compile(r"(?<![\\A-Za-z])(?!(?:sqrt|log|ln|sin|cos|tan|exp|pi)(?![a-z]))[A-Za-z]{2,}")  # of prose

_BOX = re.compile(r"\\(?:boxed|fbox)\s*\{")
_STATED = re.compile(
    r"^[ \t]*####(?![ \t]*(?:final |step )\b)"
    r"|\b(?:answers?|option|choice)[*_\" ]*(?:(?:is|are|(?:would|should|must) be)\b[ :]*|[:=])"
    r"|(?:答案|答え|정답)\s*[是为は은:：]*",
    re.I | re.M,
)
_CORRECTION = re.compile(r"\b(?:wait|actually|correction|sorry|oops|i mean|on second thought)\b[\s,.:!]*", re.I)
_LEAD = re.compile(r"\A(?:(?:no|it|that|is|'s|’s|should be|must be)\b[\s,]*)+", re.I)
_NEXT_TAG = re.compile(r"</answer>[\s,]*(?:(?:or|and)\s*)?<answer>", re.I)
_ALTERNATIVE = re.compile(r"[\s$,]*(?:\\text\{\s*)?(or|and)?[\s$}]*")
_THINKING_END = re.compile(r"</think(?:ing)?>|\[/THINK\]")
_SUPPOSING = re.compile(r"\b(?:if|had|otherwise)\b", re.I)
_SYMBOLS = {  # for the words that change the number beside them
    r"(?<=\d) plus (?=\d)": " + ",
    r"(?<=\d) minus (?=\d)": " - ",
    r"(?<=\d) times (?=\d|pi\b)": " * ",
    r"(?<=\d) divided by (?=\d)": "/",
    r"(?<=\d) to the power of (?=\d)": "^",
    r"(?<=\d) and a half\b": ".5",
    r"(?<=\d) remainder (?=\d)": ", ",
    r"(?<![\w)])(?<![\d)] )-\((\d+)\)": r"-\1",
    r"(?:\b(?:negative|minus) |负)(?=\d)": "-",
    r"\b(?:the )?square root of (?=\d)": "√",
    r"\bhalf of (\d+)(?=\.?$)": r"\1/2",
    r"(?:^|(?<=\bis )|(?<=: ))(?:less|fewer) than (?=\d)": "< ",
    r"(?:^|(?<=\bis )|(?<=: ))(?:more|greater) than (?=\d)": "> ",
}


class Boxed(str):
    """A statement that stood in a box, so that all of it is the answer."""


def visible(reply: str) -> str:
    """The end of a reply, without its thinking. Of one with `<answer>` tags, only what they hold is left."""
    reply = _NEXT_TAG.sub(" or ", _THINKING_END.split(reply)[-1][-LONGEST:])
    *before, tagged = re.split("<answer>", reply, flags=re.I)
    return f"Answer: {re.split('</answer>', tagged, flags=re.I)[0].strip()}" if before else reply


def in_symbols(reply: str) -> str:
    """Return the reply with its arithmetic in symbols, so that `negative 3` or `3 times pi` is not read as 3."""
    for words, symbol in _SYMBOLS.items():
        reply = re.sub(words, symbol, reply, flags=re.I | re.M)
    return reply


def statements(reply: str) -> list[str]:
    """What the reply puts forward as its answer, the latest first: in a box, or after words such as `The answer is`.

    Only another answer overrules a box. A remark on it, such as `This answer is 2 more than before`, does not.
    """
    reply = visible(reply)
    boxed: list[tuple[int, str]] = [(place, Boxed(text)) for place, text in boxes(reply)]
    said = [(match.end(), _line_from(reply, match.end())) for match in _STATED.finditer(reply)]
    last = max((place for place, _ in boxed + said), default=len(reply))
    said += [(m.end(), _LEAD.sub("", _line_from(reply, m.end()))) for m in _CORRECTION.finditer(reply, last)]
    said = [one for one in said if not boxed or one[0] < boxed[-1][0] or _overrules(reply[: one[0]], one[1])]
    return [text for _, text in sorted(boxed + said, reverse=True)[:_MOST] if text.strip()]


def _overrules(before: str, statement: str) -> bool:
    """Whether its first sentence is a value with at most one word after it, and is not about some other case."""
    if "would" in before[-12:] and _SUPPOSING.search(SENTENCE_END.split(before[-300:])[-1]):
        return False
    value, *rest = WORD.split(SENTENCE_END.split(unmarked(statement))[0])
    return bool(re.match(r"[^<>]*?\w", value)) and len(rest) <= 1


def boxes(text: str) -> list[tuple[int, str]]:
    """The place and the content of each `\\boxed{…}`. Boxes side by side are joined, so that a hedge stays one."""
    found: list[tuple[int, str]] = []
    end = 0
    while opening := _BOX.search(text, end):
        link, depth = _ALTERNATIVE.fullmatch(text, end, opening.start()), 1
        for brace in re.finditer("[{}]", text[opening.end() :]):
            if not (depth := depth + (1 if brace[0] == "{" else -1)):
                break
        else:
            return found
        content, end = text[opening.end() :][: brace.start()], opening.end() + brace.end()
        if found and link:
            content = f"{found.pop()[1]}{' or' if link[1] == 'or' else ','} {content}"
        found.append((opening.end(), content))
    return found


def unmarked(text: str) -> str:
    """The text without Markdown's emphasis and LaTeX's wrappers."""
    text = re.sub(r"\\(?:text|textbf|mathrm|mathbf|mbox)\s*\{([^{}]*)\}", r"\1", text)
    return re.sub(r"\*\*|__|`|\\[()\[\]]", "", text).strip()


def _line_from(reply: str, start: int) -> str:
    """The rest of the line, or all that follows if that is empty."""
    line, _, rest = reply[start:].partition("\n")
    return line.strip() if line.strip(" *_:$") else rest.strip()
