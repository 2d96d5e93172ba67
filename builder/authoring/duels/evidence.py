"""What an author is shown before its counter-move: how the solvers did, with nothing that says who they are."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, zip_longest

from blocks.support.files import digest
from students.rendering.formats import TextFormat, to_json
from students.types import Episode

TRANSCRIPTS = 3
MAX_TEXT = 1500  # characters of one task, turn or output

Wins = Mapping[tuple[str, int], tuple[bool, bool]]  # by solver and seed: without and with the hint


def evidence(lane: str, wins: Wins, episode: Callable[[str, int, bool], Episode], names: Sequence[str]) -> str:
    """Solvers are numbered anew for each environment. `names` are struck from what they wrote."""
    solvers = sorted({solver for solver, _ in wins}, key=lambda solver: digest(f"{lane}/{solver}"))
    lines = ["Wins, by solver:"]
    for number, solver in enumerate(solvers, 1):
        pairs = [pair for (who, _), pair in wins.items() if who == solver]
        without, hinted = (sum(side) for side in zip(*pairs, strict=True))
        lines.append(f"- Solver {number}: {without} of {len(pairs)} without the hint, {hinted} of {len(pairs)} with it")
    for solver, seed in _chosen(lane, wins):
        played = [episode(solver, seed, hinted) for hinted in (False, True)]
        lines += ["", f'<pair solver="{solvers.index(solver) + 1}" seed="{seed}">', f"Task: {_cut(played[0].task)}"]
        for condition, one in zip(("Without", "With"), played, strict=True):
            lines += ["", f"{condition} the hint ({str(one.ending).replace('_', ' ')}, reward {one.reward:g}):"]
            lines += _turns(one, names)
        lines.append("</pair>")
    return "\n".join(lines) + "\n"


def _chosen(lane: str, wins: Wins) -> list[tuple[str, int]]:
    """As many different outcomes as there are."""
    by_outcome = defaultdict(list)
    for key in sorted(wins, key=lambda key: digest(f"{lane}/{key}")):
        by_outcome[wins[key]].append(key)
    in_turn = chain.from_iterable(zip_longest(*(by_outcome[outcome] for outcome in sorted(by_outcome))))
    return [key for key in in_turn if key][:TRANSCRIPTS]


def _turns(episode: Episode, names: Sequence[str]) -> list[str]:
    known = "|".join(re.escape(name) for name in sorted(names, key=len, reverse=True) if len(name) > 3) or "(?!)"
    lines = []
    for turn in episode.turns:
        written = TextFormat(describe_tools=False).write(turn)
        lines.append("> " + _cut(re.sub(rf"(?<!\w)({known})(?!\w)", "[solver]", written, flags=re.I)))
        lines += [_cut(to_json(call.output)) for call in turn.calls]
    return lines


def _cut(text: str) -> str:
    return text if len(text) <= MAX_TEXT else f"{text[:MAX_TEXT]} [cut]"
