"""Inspection for a duel: the checks that bear on winning, and the duel's own rules about hints and revisions.

Left out are the checks on what a reward would teach (partial pay, guessing, brute force). In a duel only full reward
counts, and an environment that brute force wins is merely an easy one.
"""

import ast
import re
from collections.abc import Iterator
from functools import cached_property, partial

from students.environments.contract import Module, load, seeds
from students.inspection import basics, degenerate, hacks
from students.inspection.bench import PAID, TRIALS, Bench
from students.inspection.driver import Check, Rule, drive, rules
from students.inspection.findings import Finding, errors
from students.policies.scripted import Scripted, recite
from students.rendering.formats import to_json
from students.syntax import parse
from students.types import Call, Episode, Limits

PHRASE = 5  # words
_BLANKS = {"integer": 0, "number": 0, "boolean": False, "array": [], "object": {}}


def hint_given(bench: Bench) -> Iterator[Finding]:
    if not _words(bench.module.hint):
        yield Finding(check="hint_given", severity="error", message="HINT is empty or missing.")


def hint_hidden(bench: Bench) -> Iterator[Finding]:
    """A hint may repeat a rule of the task. It is shown when most of its phrases are."""
    hint = _words(bench.module.hint)
    phrases = [" ".join(hint[n : n + PHRASE]) for n in range(max(1, len(hint) - PHRASE + 1))]
    probes = (bench.play(bench.references[0].key, _trying(call)) for call in _blank_calls(bench.module))
    for episode in (*bench.references, *probes) if hint else ():
        outputs = (to_json(call.output).replace("\\n", " ") for call in episode.calls)
        seen = f" {' '.join(_words(' '.join([episode.task, *(t.description for t in episode.tools), *outputs])))} "
        if sum(f" {phrase} " in seen for phrase in phrases) > len(phrases) / 2:
            message = "The hint shows in the task, a docstring or a tool's output."
            yield Finding(check="hint_hidden", severity="error", message=message, evidence=episode)
            return


def fixed_script(bench: Bench) -> Iterator[Finding]:
    first = bench.references[0]
    played = bench.attempt(lambda _: recite(first.calls, first.answer))
    if (wins := sum(episode.reward == 1 for episode in played)) >= PAID * len(played):
        message = f"One seed's calls and answer win {wins} of {len(played)} seeds, so a hint could simply list them."
        yield Finding(check="fixed_script", severity="error", message=message, evidence=played[-1])


def repeats_itself(bench: Bench) -> Iterator[Finding]:
    """In place of `deterministic`, which needs `solve`."""
    for first in bench.references:
        if (again := bench.play(first.key, _trying(*_blank_calls(bench.module)))) != first:
            message = f"Seed {first.key}, played twice the same way, differed. Draw everything from the seed."
            yield Finding(check="deterministic", severity="error", message=message, evidence=again)
            return


ALWAYS: tuple[Check, ...] = (basics.odd_calls, hint_given, hint_hidden)
WITH_SOLVE: tuple[Check, ...] = (
    basics.fits_context,
    degenerate.task_variety,
    degenerate.answer_in_task,
    degenerate.answer_in_hint,
    degenerate.solve_peeks,
    fixed_script,
)
FREE_WINS: tuple[Check, ...] = (hacks.silence, hacks.stock_answer, hacks.echo, hacks.every_candidate)


def inspect(source: str, limits: Limits, tools: dict[str, list[str]] | None = None) -> list[Finding]:
    """Errors first. `tools` are a project's, if the duel has one."""

    def plan(module: Module) -> tuple[Bench, list[Rule]]:
        promised = [] if tools is None else [Rule("faithful", partial(basics.faithful, promised=tools))]
        if not module.has_solve:
            listed = [*rules(repeats_itself, foundation=True), *promised, *rules(*ALWAYS), Rule("solvable", _unproven)]
            return _Unsolved(module, limits), listed
        free_wins = [Rule(check.__name__, partial(_errors_of, check)) for check in FREE_WINS]
        foundation = rules(basics.deterministic, basics.solvable, foundation=True)
        bench = Bench(module, limits)
        bench.partial_pay_counts = False  # only full reward wins a duel
        return bench, [*foundation, *promised, *rules(*ALWAYS, *WITH_SOLVE), *free_wins]

    return drive(source, plan)


def kept(original: str, revision: str) -> list[Finding]:
    """What a counter-move may not change. Both modules load."""
    before, after = load(original), load(revision)
    changed = [f"the method {name}" for name in ("task", "grade") if _code(before, name) != _code(after, name)]
    if {t.name: t.parameters for t in before.tools} != {t.name: t.parameters for t in after.tools}:
        changed.append("the tools' names and parameters")
    return [Finding(check="kept", severity="error", message=f"A revision must not change {it}.") for it in changed]


def _errors_of(check: Check, bench: Bench) -> Iterator[Finding]:
    yield from errors(check(bench))


def _unproven(bench: Bench) -> Iterator[Finding]:
    message = "The module has no solve(), so nothing shows that it can be won, and it cannot be trained on."
    yield Finding(check="solvable", severity="warning", message=message)


class _Unsolved(Bench):
    """With no `solve`, a blank call to each tool stands in for the reference episodes."""

    @cached_property
    def references(self) -> list[Episode]:
        return [self.play(seed, _trying(*_blank_calls(self.module))) for seed in seeds("inspection", TRIALS)]


def _trying(*calls: Call) -> Scripted:
    return Scripted(lambda _: recite(calls))


def _blank_calls(module: Module) -> list[Call]:
    return [
        Call(name=tool.name, arguments={p.name: _BLANKS.get(p.type, "help") for p in tool.parameters})
        for tool in module.tools
    ]


def _code(module: Module, name: str) -> list[str]:
    """A method's statements, whatever its layout, comments and docstring."""
    *_, world = (n for n in parse(module.source).body if isinstance(n, ast.ClassDef) and n.name == "Environment")
    methods = (node for node in world.body if isinstance(node, ast.FunctionDef) and node.name == name)
    return [ast.dump(line) for method in methods for line in method.body[bool(ast.get_docstring(method)) :]]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())
