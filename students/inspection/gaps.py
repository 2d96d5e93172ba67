"""What the sandbox's Python lacks beyond the contract's own list, so that a repair can name the cause of a crash."""

import re
from typing import NamedTuple


class Gap(NamedTuple):
    sign: str  # a pattern that finds its use in a module
    advice: str
    example: str  # an expression that is true in Python, and not in the sandbox


GAPS = (
    Gap(
        r"\.sub\([^\n]*(?:lambda\b|,\s*[a-z_]\w*\s*,\s*[a-z_]\w*\s*\))",
        "re.sub takes no function",
        "re.sub('a', lambda found: 'b', 'a') == 'b'",
    ),
    Gap(r"\bre\.(?:VERBOSE|X)\b", "there is no re.VERBOSE", "bool(re.match('a b', 'ab', re.VERBOSE))"),
    Gap(r"\.maketrans\(", "there is no str.maketrans", "'a'.translate(str.maketrans('a', 'b')) == 'b'"),
    Gap(r"\bcallable\(", "there is no callable()", "callable(len)"),
    Gap(
        r"\b(?:any|all|next)\((?!\[)[^\n]*\bfor\b",
        "a generator expression is worked out in full, so any() and all() do not stop early",
        "any(1 // n for n in (1, 0))",
    ),
)


def advice(source: str) -> str:
    """A sentence to append to a crash's message, if the module uses something that the sandbox lacks."""
    used = [gap.advice for gap in GAPS if re.search(gap.sign, source)]
    return f" In this Python, {'; '.join(used)}." if used else ""
