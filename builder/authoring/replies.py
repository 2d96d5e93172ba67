"""Finding the module in a reply."""

import re
import textwrap

FENCE = re.compile(
    r"^(?P<indent>[ \t]*)(?P<fence>`{3,}+|~{3,}+)[^\n`]*\n(?P<code>.*?)(?:^(?P=indent)(?P=fence)[`~]*[ \t]*$|\Z)",
    re.M | re.S,
)
THINKING = re.compile(r"\A\s*<(think|thinking)>.*?(</\1>|\Z)|\A.*?^</think>", re.M | re.S)
_WORLD, _SOLVE = re.compile(r"^class Environment\b", re.M), re.compile(r"^def solve\(", re.M)
_DEFINITION = re.compile(r"^(import |from \w+ import |def |class |[A-Z_]+(: [^=\n]+)? = )", re.M)


def as_written(reply: str) -> str:
    """Without what an editor or a copy from a web page adds."""
    return reply.removeprefix("\ufeff").replace("\r\n", "\n").replace("\N{NO-BREAK SPACE}", " ")


def extract_module(reply: str) -> str | None:
    """The last fence that holds a whole module; failing that, the fences that hold its parts; or else bare code."""
    text = THINKING.sub("", as_written(reply), count=1)
    blocks = [textwrap.dedent(match["code"]) for match in FENCE.finditer(text)]
    whole = [block for block in blocks if _WORLD.search(block) and _SOLVE.search(block)]
    parts = "\n".join(block for block in blocks if _DEFINITION.search(block))
    source = next((candidate for candidate in (*whole[-1:], parts, text) if _WORLD.search(candidate)), None)
    return source and source.strip("\n") + "\n"
