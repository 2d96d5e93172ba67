"""The spec's Good and Bad answers, played against the grader: by the module's own `probe`, or by a reviewing model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from blocks.requirements import Example
from students.environments.authored import as_script, assignments, with_world
from students.inspection.bench import PAID, Bench, mean_reward
from students.inspection.findings import Finding, Severity
from students.loop import play_all
from students.policies.scripted import Script
from students.rendering.formats import TextFormat
from students.types import EnvironmentFault, Episode, Policy

LOW = 0.5  # the most that a Bad answer may earn on average
REVIEWED_SEEDS = 4
REVIEW = """You are testing the grader of the environment below. Play this task so that your episode fits this \
description, and is otherwise as good as it can be: an answer that {text}

The environment:

{source}

Its own solution of this task:

{solution}"""


def probes(bench: Bench) -> Iterator[Finding]:
    """`probe` returns None on a seed to which an example does not apply."""
    if not (demands := bench.demands):
        return
    if not bench.module.has_probe:
        if demands.examples:
            message = "The module has no probe(world, name, call), so the spec's Good and Bad answers were not played."
            yield Finding(check="probes", severity="warning", message=message)
        return
    for example in demands.examples:
        if played := _probed(bench, example):
            yield from _verdict("probes", f"The probe {example.name!r}", example, played, "error")
        else:
            message = f"probe() returns None for {example.name!r} on every seed, so “{example.text[:200]}” is untested."
            yield Finding(check="probes", severity="warning", message=message)


def _probed(bench: Bench, example: Example) -> list[Episode]:
    skipped = set()

    def trick(good: Episode) -> Script:
        talk = with_world(bench.module, int(good.key), "probe", example.name, worlds=bench.worlds)
        answer = yield from as_script("probe", talk)
        if answer is None:
            skipped.add(good.key)
        elif not isinstance(answer, str):
            raise EnvironmentFault("probe() must return a string or None.")
        return answer or ""

    episodes = bench.attempt(trick, judged=not example.good)
    return [episode for episode in episodes if episode.key not in skipped]


def reviewed(reviewer: Policy, bench: Bench) -> Iterator[Finding]:
    """A model may act an example out badly. So it is an error only if a Bad answer is paid in full on every seed."""
    form = TextFormat(describe_tools=False)
    for example in bench.demands.examples if bench.demands else ():
        due = []
        for good in bench.references[:REVIEWED_SEEDS]:
            solution = "\n".join(message["content"] for message in form.messages(good)[2:])
            instruction = REVIEW.format(text=example.text, source=bench.module.source, solution=solution)
            due.append(replace(assignments(bench.judged, [int(good.key)])[0], instruction=instruction))
        played = list(play_all(due, reviewer, bench.limits))
        if graded := [episode for episode in played if episode.reward is not None]:
            certain = not example.good and all((episode.reward or 0) >= PAID for episode in played)
            yield from _verdict("reviewed", "A model's try", example, graded, "error" if certain else "warning")
        else:
            yield Finding(check="reviewed", severity="warning", message=f"Not checked: {played[0].failure}")
            return


def _verdict(
    check: str, who: str, example: Example, played: Sequence[Episode], severity: Severity
) -> Iterator[Finding]:
    paid = mean_reward(played)
    if paid < PAID if example.good else paid > LOW:
        worst = (min if example.good else max)(played, key=lambda episode: episode.reward or 0)
        kind, rule = ("good", f"at least {PAID}") if example.good else ("bad", f"at most {LOW}")
        message = (
            f"The spec says that a {kind} answer “{example.text[:200]}”, so that must earn {rule}. {who} earns "
            f"{paid:.2f} on average. On seed {worst.key} it answered {worst.answer[:200]!r}."
        )
        yield Finding(check=check, severity=severity, message=message, evidence=worst)
