"""From a topic to an accepted environment, and from the solvers' play to its one revision.

plan ─▶ code ─▶ inspection ─▶ review ─▶ accepted
 ▲       ▲──────────┘           │          Each way back is a repair. When they are used up, the author starts
 └──────────────────────────────┘          again with a new design. When those are used up, it is dropped.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from builder.authoring.attempts import inspect_reply
from builder.authoring.dialogue import Dialogue, Refused, failures
from builder.authoring.duels import checks
from builder.authoring.duels.prompts import Topic, prompt
from builder.authoring.duels.replies import plan_faults, read_plan, review_faults
from builder.store.tables import Attempt
from students.inspection.findings import Finding, errors
from students.types import Limits

PLAN, CODE, REVIEW, COUNTER = "plan", "code", "review", "counter"


@dataclass(frozen=True)
class Brief:
    topic: Topic
    limits: Limits
    repairs: int
    restarts: int
    tools: dict[str, list[str]] | None = None  # a project's

    def prompt(self, step: str, refused: Attempt | None = None, **parts: Any) -> str:
        repair = {"earlier": refused.reply, "failures": failures(refused)} if refused else {}
        return prompt(step, self.topic, self.limits, **(repair | parts))


def commission(brief: Brief, dialogue: Dialogue) -> tuple[Attempt, Attempt]:
    """The accepted plan and code. Raises `Refused`, and whatever `dialogue` raises."""
    plan = refused = None
    for _ in range(brief.restarts + 1):
        for repair in range(brief.repairs + 1):
            recoding = bool(repair and refused and refused.step == CODE)
            if plan is None or not recoding:
                asked = brief.prompt(PLAN, refused, earlier=plan and plan.reply, afresh=not repair)
                if failures(plan := dialogue.ask(PLAN, asked, partial(_faults, PLAN, plan_faults))):
                    refused = plan
                    continue
            asked = brief.prompt(CODE, refused if recoding else None, plan=read_plan(plan.reply or ""))
            code = dialogue.ask(CODE, asked, partial(_inspected, brief, None))
            refused = code if failures(code) else _review(brief, dialogue, code)
            if not failures(refused):
                return plan, code
    raise Refused(f"Dropped, with no repairs or new starts left. {failures(refused)[0] if refused else ''}")


def revise(brief: Brief, dialogue: Dialogue, source: str, evidence: str) -> Attempt:
    """The accepted counter-move. Its code may be repaired, but a rejected review is final."""
    asked = partial(brief.prompt, COUNTER, source=source, evidence=evidence)
    code = dialogue.repair(COUNTER, asked, partial(_inspected, brief, source), brief.repairs + 1)
    if code.source == source and not failures(code):
        raise Refused("The author changed nothing.")
    if faults := failures(code) or failures(_review(brief, dialogue, code)):
        raise Refused(faults[0])
    return code


def _review(brief: Brief, dialogue: Dialogue, code: Attempt) -> Attempt:
    """By the author's own model, which is shown neither the plan nor whose module it is."""
    return dialogue.ask(REVIEW, brief.prompt(REVIEW, source=code.source), partial(_faults, REVIEW, review_faults))


def _faults(check: str, read: Callable[[str], list[str]], attempt: Attempt) -> list[Finding]:
    return [Finding(check=check, severity="error", message=fault) for fault in read(attempt.reply or "")]


def _inspected(brief: Brief, original: str | None, attempt: Attempt) -> list[Finding]:
    def inspect(source: str) -> list[Finding]:
        found = checks.inspect(source, brief.limits, brief.tools)
        return found if original is None or errors(found) else checks.kept(original, source) + found

    return inspect_reply(inspect, attempt)
