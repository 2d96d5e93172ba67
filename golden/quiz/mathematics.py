"""Comparing mathematical answers, by Math-Verify. It is slow to import, so that waits until it is needed."""

import logging
import re
import threading
from typing import Any

from golden.quiz.final import LONGEST, statements

SECONDS = 5  # for reading or comparing one expression

logging.getLogger("math_verify").setLevel(logging.ERROR)


def expressions(reply: str) -> list[Any]:
    """The reply's final answer as Math-Verify reads it. It is empty for a hedge, or if nothing can be read."""
    from math_verify import parse

    text = next(iter(statements(reply)), reply[-LONGEST:].strip().rpartition("\n")[2]).strip().rstrip(".")
    if re.search(r"\bor\b", text):
        return []
    is_prose = "$" in text.replace("\\$", "") or "\\(" in text or re.search(r"(?<![\\{A-Za-z])[A-Za-z]{2,} ", text)
    return list(parse(text if is_prose else f"${text}$", parsing_timeout=_seconds()))


def is_equal(reply: str, key: str) -> bool:
    from math_verify import parse, verify

    return bool(verify(parse(f"${key}$", parsing_timeout=_seconds()), expressions(reply), timeout_seconds=_seconds()))


def _seconds() -> Any:
    """Its time limit is a signal, which only the main thread gets. Runs grade there; other threads replay the keys."""
    return SECONDS if threading.current_thread() is threading.main_thread() else None
