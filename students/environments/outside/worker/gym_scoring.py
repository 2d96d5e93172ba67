"""Scoring an answer by Reasoning Gym's own scorer, without running the answer as code.

Several scorers pass the answer to `eval`, some of them through SymPy's parser. While one scores, that name stands for a
function that works out only literals and arithmetic. To the scorer, any other answer is one that it cannot parse.
"""

import ast
import re
import sys
import threading
from contextlib import suppress
from typing import Any

MOST_BITS = 100_000  # of any number on the way, since `9**9**9` would not end

_EVALUATING = ("reasoning_gym.", "sympy.parsing.sympy_parser")
_MATHEMATICS = re.compile(
    r"Integer|Float|Rational|Symbol|E|I|pi|a?(?:sin|cos|tan|cot|sec|csc)h?|exp|log|ln|sqrt|cbrt|[Aa]bs|sign|floor|"
    r"ceiling|factorial|Integral|integrate"
)
_OPERATORS = (ast.BinOp, ast.UnaryOp, ast.Compare, ast.operator, ast.unaryop, ast.cmpop)
_one_at_a_time = threading.Lock()


def score(dataset: Any, entry: dict[str, Any], answer: str) -> Any:
    """Return the dataset's reward for an answer to one of its entries."""
    with _one_at_a_time:
        namespaces = [vars(module) for name, module in list(sys.modules.items()) if name.startswith(_EVALUATING)]
        try:
            for namespace in namespaces:
                namespace["eval"] = _evaluate
            return dataset.score_answer(answer=answer, entry=entry)
        except (ValueError, TypeError, LookupError, ArithmeticError):  # some scorers raise on text they cannot parse
            return 0.0
        finally:
            for namespace in namespaces:
                namespace.pop("eval", None)


def _evaluate(text: str, library: dict[str, Any] | None = None, symbols: dict[str, Any] | None = None) -> Any:
    with suppress(ValueError):
        return ast.literal_eval(text)
    tree = ast.parse(text.lstrip(" \t"), mode="eval")
    if _bits(tree.body) > MOST_BITS:
        raise ValueError("Its numbers are too large.")
    names = {name: value for name, value in (library or {}).items() if _MATHEMATICS.fullmatch(name)}
    return eval(compile(tree, "<answer>", "eval"), names | {"__builtins__": {}}, symbols)


def _bits(node: ast.AST) -> int:
    """Return a bound on the length of an expression's numbers. Raises `ValueError` if it is not arithmetic."""
    match node:
        case ast.Constant(int(number)):
            return number.bit_length() or 1
        case ast.Constant(float()) | ast.Name() | ast.Call(ast.Name("Symbol"), [ast.Constant(str())], []):
            return 1
        case ast.Call(ast.Name("Float"), [ast.Constant(str(digits))], []):
            return 4 * (len(digits) + abs(int(digits.lower().partition("e")[2] or 0)))
        case ast.BinOp(base, ast.Pow() | ast.LShift(), power):
            return _bits(base) << min(_bits(power), 64)
        case ast.Call(ast.Name("factorial"), [argument], []):
            return (bits := _bits(argument)) << min(bits, 64)
        case ast.Call(ast.Name("exp"), [argument], []):
            return 1 << min(_bits(argument), 64)
        case ast.Call(ast.Name(), arguments, []):
            return sum(map(_bits, arguments))
    if not isinstance(node, _OPERATORS):
        raise ValueError("It is not a literal or arithmetic.")
    return sum(map(_bits, ast.iter_child_nodes(node)))
