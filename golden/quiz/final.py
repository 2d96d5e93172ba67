"""Finding where a reply states its final answer, after any reasoning or change of mind."""

import re

LONGEST = 20_000  # characters of a reply that are read, from its end
_MOST = 8  # statements that are tried

_BOX = re.compile(r"\\(?:boxed|fbox)\s*\{")
_STATED = re.compile(
    r"^[ \t]*####(?![ \t]*(?:final |step )\b)"
    r"|\b(?:answers?|option|choice)[*_ ]*(?:(?:is|are|(?:would|should|must) be)\b[ :]*|[:=])"
    r"|(?:答案|答え|정답)\s*[是为は은:]*",
    re.I | re.M,
)
_CORRECTION = re.compile(r"\b(?:wait|actually|correction|sorry|oops|i mean|on second thought)\b[\s,.:!]*", re.I)
_LEAD = re.compile(r"\A(?:(?:no|it|that|is|'s|’s|should be|must be)\b[\s,]*)+", re.I)
_ALTERNATIVE = re.compile(r"[\s$,]*(?:\\text\{\s*)?(or|and)?[\s$}]*")


def statements(reply: str) -> list[str]:
    """What the reply puts forward as its answer, the latest first: in a box, or after words such as `The answer is`."""
    reply = reply.rpartition("</think>")[2][-LONGEST:]
    found = boxes(reply) + [(match.end(), _line_from(reply, match.end())) for match in _STATED.finditer(reply)]
    last = max((place for place, _ in found), default=len(reply))
    found += [(m.end(), _LEAD.sub("", _line_from(reply, m.end()))) for m in _CORRECTION.finditer(reply, last)]
    return [text for _, text in sorted(found, reverse=True)[:_MOST] if text.strip()]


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
