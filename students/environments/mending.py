"""Making the sandbox's Python agree with CPython, where it would differ in silence.

A module is not the main program, and its `re` is a layer over Monty's, whose engine has Rust's rules for `$`, for
replacement templates, for an empty match after another, and for the classes of characters beyond ASCII. Monty makes
lists of generator expressions, `zip`, `enumerate` and `reversed`, so one that is kept becomes an iterator again.
"""

import ast
from collections.abc import Iterator
from functools import lru_cache

from students.syntax import parse

_RE = r'''
import re as _teachback_native

_TEACHBACK_PARTS = _teachback_native.compile(r"(?s)\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|.")
_TEACHBACK_ESCAPES = _teachback_native.compile(r"(?s)\\(?:g<(\w+)>|(0[0-7]{0,2}|[0-7]{3})|(\d\d?)|(.))|[^\\]+")


def _teachback_exact(pattern, flags, string):
    """Compile a pattern so that it means on this string what it means in CPython."""
    if isinstance(pattern, _TeachbackPattern):
        pattern, flags = pattern.pattern, pattern.given
    if not isinstance(string, str) or (string.isascii() and not (string.endswith("\n") and "$" in pattern)):
        return _teachback_native.compile(pattern, flags)
    inline = _teachback_native.match(r"\(\?([a-z]+)\)", pattern)
    letters = inline.group(1) if inline else ""
    only_ascii = flags & _teachback_native.A or "a" in letters
    beyond = [] if only_ascii else [one for one in set(string) if not one.isascii()]
    inside = {
        "w": "0-9A-Za-z_" + "".join([one for one in beyond if one.isalnum()]),
        "d": "0-9" + "".join([one for one in beyond if one.isdecimal()]),
        "s": r" \t\n\r\f\v" + "".join([one for one in beyond if one.isspace()]),
    }
    word, swaps = "[" + inside["w"] + "]", {}
    if not string.isascii():
        for name in inside:
            swaps["\\" + name], swaps["\\" + name.upper()] = "[" + inside[name] + "]", "[^" + inside[name] + "]"
        swaps[r"\b"] = f"(?:(?<={word})(?!{word})|(?<!{word})(?={word}))"
        swaps[r"\B"] = f"(?:(?<={word})(?={word})|(?<!{word})(?!{word}))"
    if not (flags & _teachback_native.M or "m" in letters):
        swaps["$"] = r"(?=\n?\Z)"
    parts = []
    for part in _TEACHBACK_PARTS.findall(pattern):
        if part[0] == "[":
            pieces = _teachback_native.findall(r"(?s)\\.|.", part)
            part = "".join([inside.get(piece[1:], piece) for piece in pieces])
        parts.append(swaps.get(part, part))
    return _teachback_native.compile("".join(parts), flags)


class _TeachbackEmptyMatch:
    def __init__(self, place, found):
        self.place, self.found = place, found

    def group(self, name=0):
        return "" if name == 0 else self.found.group(name)

    def groups(self):
        return self.found.groups()

    def start(self):
        return self.place

    def end(self):
        return self.place

    def span(self):
        return (self.place, self.place)


def _teachback_may_be_empty(exact):
    """Say whether a pattern may match an empty stretch, as it can without matching "" if it looks around."""
    pattern = exact.pattern
    if "(?=" in pattern or "(?<" in pattern or "\\b" in pattern:
        return exact.search("") is not None or any([mark in pattern.replace("(?", "") for mark in "*?|{"])
    return exact.search("") is not None


def _teachback_matches(exact, string, most=0):
    """List the matches. CPython also counts an empty one where another has just ended."""
    found = list(exact.finditer(string))
    if _teachback_may_be_empty(exact):
        following, native, found = _teachback_native.compile("(?s:.)(?:" + exact.pattern + ")", exact.flags), found, []
        for match in native:
            found.append(match)
            after = following.match(string[match.end() - 1 :]) if match.group() else None
            if after is not None and after.end() == 1:
                found.append(_TeachbackEmptyMatch(match.end(), after))
    return found[:most] if most else found


def _teachback_expand(template, match):
    parts = []
    for part in _TEACHBACK_ESCAPES.finditer(template):
        name, octal, number, letter = part.groups()
        if name or number:
            name = name or number
            parts.append(match.group(int(name) if name.isdigit() else name) or "")
        elif octal:
            parts.append(chr(int(octal, 8)))
        elif letter and letter in "abfnrtv\\":
            parts.append("\a\b\f\n\r\t\v\\"["abfnrtv\\".index(letter)])
        elif letter and letter.isascii() and letter.isalpha():
            raise _teachback_native.error("bad escape \\" + letter)
        else:
            parts.append(part.group())
    return "".join(parts)


class _TeachbackRe:
    def __init__(self):
        self.I = self.IGNORECASE = _teachback_native.I
        self.M = self.MULTILINE = _teachback_native.M
        self.S = self.DOTALL = _teachback_native.S
        self.A = self.ASCII = _teachback_native.A
        self.NOFLAG = 0
        self.escape, self.Match, self.Pattern = _teachback_native.escape, _teachback_native.Match, _TeachbackPattern
        self.error = self.PatternError = _teachback_native.error

    def compile(self, pattern, flags=0):
        return pattern if isinstance(pattern, _TeachbackPattern) else _TeachbackPattern(pattern, flags)

    def search(self, pattern, string, flags=0):
        return _teachback_exact(pattern, flags, string).search(string)

    def match(self, pattern, string, flags=0):
        return _teachback_exact(pattern, flags, string).match(string)

    def fullmatch(self, pattern, string, flags=0):
        return _teachback_exact(pattern, flags, string).fullmatch(string)

    def finditer(self, pattern, string, flags=0):
        return iter(_teachback_matches(_teachback_exact(pattern, flags, string), string))

    def findall(self, pattern, string, flags=0):
        exact = _teachback_exact(pattern, flags, string)
        if not _teachback_may_be_empty(exact):
            return exact.findall(string)
        found = [match.groups() or (match.group(),) for match in _teachback_matches(exact, string)]
        return [(groups[0] or "") if len(groups) == 1 else tuple([one or "" for one in groups]) for groups in found]

    def split(self, pattern, string, maxsplit=0, flags=0):
        parts, done = [], 0
        for match in _teachback_matches(_teachback_exact(pattern, flags, string), string, maxsplit):
            parts.extend([string[done : match.start()], *match.groups()])
            done = match.end()
        return parts + [string[done:]]

    def sub(self, pattern, repl, string, count=0, flags=0):
        exact = _teachback_exact(pattern, flags, string)
        if not isinstance(repl, str) or ("\\" not in repl and not _teachback_may_be_empty(exact)):
            return exact.sub(repl, string, count)
        parts, done = [], 0
        for match in _teachback_matches(exact, string, count):
            parts.extend([string[done : match.start()], _teachback_expand(repl, match)])
            done = match.end()
        return "".join(parts) + string[done:]


class _TeachbackPattern:
    def __init__(self, pattern, flags):
        self.pattern, self.given, self.flags = pattern, flags, _teachback_native.compile(pattern, flags).flags

    def search(self, string):
        return _teachback_re.search(self, string)

    def match(self, string):
        return _teachback_re.match(self, string)

    def fullmatch(self, string):
        return _teachback_re.fullmatch(self, string)

    def finditer(self, string):
        return _teachback_re.finditer(self, string)

    def findall(self, string):
        return _teachback_re.findall(self, string)

    def split(self, string, maxsplit=0):
        return _teachback_re.split(self, string, maxsplit)

    def sub(self, repl, string, count=0):
        return _teachback_re.sub(self, repl, string, count)


_teachback_re = _TeachbackRe()
'''


def support(code: str) -> str:
    """Return the definitions that must run before some mended code."""
    return _RE * ("_teachback_re" in code) + "_teachback_iter = iter"


@lru_cache(64)
def mended(source: str) -> str:
    """Return the source as the sandbox runs it. Every line keeps its number."""
    try:
        tree = parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return source  # the sandbox will say what is wrong with it
    lines = source.encode().splitlines(keepends=True)
    for line, start, end, text in sorted(_edits(tree), reverse=True):
        lines[line - 1] = lines[line - 1][:start] + text.encode() + lines[line - 1][end:]
    return b"".join(lines).decode()


def _edits(tree: ast.Module) -> Iterator[tuple[int, int, int, str]]:
    """Yield each edit's line, the bytes at which it starts and ends, and its text."""
    for kept in _kept_iterators(tree):
        assert kept.end_lineno and kept.end_col_offset
        yield kept.lineno, kept.col_offset, kept.col_offset, "(_teachback_iter("
        yield kept.end_lineno, kept.end_col_offset, kept.end_col_offset, "))"
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare):
            sides = [node.left, *node.comparators]
            if any(isinstance(part, ast.Constant) and part.value == "__main__" for part in ast.walk(node)):
                names = (side for side in sides if isinstance(side, ast.Name) and side.id == "__name__")
                yield from ((n.lineno, n.col_offset, n.col_offset + len(n.id), "'environment'") for n in names)
        elif isinstance(node, ast.Import | ast.ImportFrom) and node.end_lineno and node.end_col_offset:
            if isinstance(node, ast.Import):
                bound = [f"{name.asname or 're'} = _teachback_re" for name in node.names if name.name == "re"]
            else:
                imported = [name for name in node.names if node.module == "re" and name.name != "*"]
                bound = [f"{name.asname or name.name} = _teachback_re.{name.name}" for name in imported]
            yield from ((node.end_lineno, node.end_col_offset, node.end_col_offset, f"; {one}") for one in bound)


def _kept_iterators(tree: ast.Module) -> Iterator[ast.expr]:
    """Yield the iterators that Monty makes as lists, but for those that a loop or a library uses up on the spot."""
    own = {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    spent: set[ast.AST] = set()
    for node in ast.walk(tree):  # parents come first
        match node:
            case ast.For(iter=source) | ast.comprehension(iter=source):
                spent.add(source)
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name), arguments) if name not in own:
                spent.update(arguments)
            case ast.JoinedStr():  # Python 3.11 does not know the places of its parts
                spent.update(ast.walk(node))
        match node:
            case ast.GeneratorExp() if node not in spent:
                yield node
            case ast.Call(ast.Name("zip" | "enumerate" | "reversed" as name)) if node not in spent and name not in own:
                yield node
