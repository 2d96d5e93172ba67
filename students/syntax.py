"""Parsing Python in a process that has several threads."""

import ast
import gc
import threading
from typing import Any

_one_at_a_time = threading.Lock()


def parse(source: str, mode: str = "exec") -> Any:
    """Python 3.11 counts the tree's depth in shared state, and raises `SystemError` if another parse cuts in.

    Any library may parse, and so does printing a traceback. They can cut in only while garbage is being collected.
    """
    with _one_at_a_time:
        collecting = gc.isenabled()
        gc.disable()
        try:
            return ast.parse(source, mode=mode)
        finally:
            if collecting:
                gc.enable()
