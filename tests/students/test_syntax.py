import ast
import gc

import pytest

from students.syntax import parse


class Litter:
    """Garbage whose finalizer parses, as one that prints a traceback does, and leaves more garbage."""

    def __init__(self, collected):
        self.cycle, self.collected = self, collected

    def __del__(self):
        ast.parse("x")
        self.collected.append(True)
        if len(self.collected) < 20:
            Litter(self.collected)


def test_a_parse_survives_a_finalizer_that_parses():
    collected = []
    Litter(collected)
    assert len(parse("y = f(g(h([1, 2])))\n" * 2000).body) == 2000
    while len(collected) < 20:
        gc.collect()


def test_garbage_is_collected_again_after_a_failed_parse():
    with pytest.raises(SyntaxError):
        parse("(")
    assert gc.isenabled()
