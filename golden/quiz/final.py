"""Finding where a reply states its final answer, after any reasoning or change of mind."""

import re

LONGEST = 20_000  # characters of a reply that are read, from its end
_MOST = 8  # statements that are tried

SCALES = {"hundred": 10**2, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
SENTENCE_END = re.compile(r"(?<=[.!?。])(?<!\\!)\s+|\n+")
WORD = re.compile(r"(?<![\\A-Za-z])(?!(?:sqrt|log|ln|sin|cos|tan|exp|pi)(?![a-z]))[A-Za-z]{2,}")  # of prose

_BOX = re.compile(r"\\(?:boxed|fbox)\s*\{")
_STATED = re.compile(
    r"^[ \t]*####(?![ \t]*(?:final |step )\b)"
    r"|\b(?:answers?|option|choice)[*_\" ]*(?:(?:is|are|(?:would|should|must) be)\b[ :]*|[:=])"
    r"|(?:答案|答え|정답)\s*[是为は은:]*",
    re.I | re.M,
)
_CORRECTION = re.compile(r"\b(?:wait|actually|correction|sorry|oops|i mean|on second thought)\b[\s,.:!]*", re.I)
_LEAD = re.compile(r"\A(?:(?:no|it|that|is|'s|’s|should be|must be)\b[\s,]*)+", re.I)
_NEXT_TAG = re.compile(r"</answer>[\s,]*(?:(?:or|and)\s*)?<answer>", re.I)
_ALTERNATIVE = re.compile(r"[\s$,]*(?:\\text\{\s*)?(or|and)?[\s$}]*")


class Boxed(str):
    """A statement that stood in a box, so that all of it is the answer."""


def visible(reply: str) -> str:
    """The end of a reply, without its thinking. Of one with `<answer>` tags, only what they hold is left."""
    reply = _NEXT_TAG.sub(" or ", reply.rpartition("</think>")[2][-LONGEST:])
    *before, tagged = re.split("<answer>", reply, flags=re.I)
    return f"Answer: {re.split('</answer>', tagged, flags=re.I)[0].strip()}" if before else reply


def statements(reply: str) -> list[str]:
    """What the reply puts forward as its answer, the latest first: in a box, or after words such as `The answer is`.

    Only another answer overrules a box. A remark on it, such as `This answer is 2 more than before`, does not.
    """
    reply = visible(reply)
    boxed: list[tuple[int, str]] = [(place, Boxed(text)) for place, text in boxes(reply)]
    said = [(match.end(), _line_from(reply, match.end())) for match in _STATED.finditer(reply)]
    last = max((place for place, _ in boxed + said), default=len(reply))
    said += [(m.end(), _LEAD.sub("", _line_from(reply, m.end()))) for m in _CORRECTION.finditer(reply, last)]
    said = [(place, text) for place, text in said if not boxed or place < boxed[-1][0] or _is_bare(text)]
    return [text for _, text in sorted(boxed + said, reverse=True)[:_MOST] if text.strip()]


def _is_bare(statement: str) -> bool:
    """Whether its first sentence is a value, with at most one word after it."""
    value, *rest = WORD.split(SENTENCE_END.split(unmarked(statement))[0])
    return bool(re.search(r"\w", value)) and len(rest) <= 1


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
