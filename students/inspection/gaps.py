"""What the sandbox's Python lacks beyond the contract's own list, so that a repair can name the cause of a crash."""

import re
from typing import NamedTuple


class Gap(NamedTuple):
    sign: str  # a pattern that finds its use in a module
    symptom: str  # a pattern that finds the errors which it can cause
    advice: str
    example: str  # an expression that is true in Python, and not in the sandbox


GAPS = (
    Gap(
        r"\.sub\([^\n]*(?:lambda\b|,\s*[a-z_]\w*\s*,\s*[a-z_]\w*\s*\))",
        "TypeError",
        "re.sub takes no function",
        "re.sub('a', lambda found: 'b', 'a') == 'b'",
    ),
    Gap(
        r"\bre\.(?:VERBOSE|X)\b", "AttributeError", "there is no re.VERBOSE", "bool(re.match('a b', 'ab', re.VERBOSE))"
    ),
    Gap(
        r"\.maketrans\(", "AttributeError", "there is no str.maketrans", "'a'.translate(str.maketrans('a', 'b')) == 'b'"
    ),
    Gap(r"\bcallable\(", "NameError", "there is no callable()", "callable(len)"),
    Gap(
        r"\b(?:any|all|next)\((?!\[)[^\n]*\bfor\b",
        r"(?:Index|Key|ZeroDivision|Type|Value|Attribute)Error",
        "a generator expression is worked out in full, so any() and all() do not stop early",
        "any(1 // n for n in (1, 0))",
    ),
)


def advice(source: str, failure: str) -> str:
    """Return a sentence to append to a failure, if the line that it names uses something that the sandbox lacks."""
    place = re.search(r"\(line (\d+)\)", failure)
    line = "".join(source.split("\n")[int(place[1]) - 1 : int(place[1])]) if place else ""
    used = [gap.advice for gap in GAPS if re.search(gap.sign, line) and re.search(gap.symptom, failure)]
    return f" In this Python, {'; '.join(used)}." if used else ""
