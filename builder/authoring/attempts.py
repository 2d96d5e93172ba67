"""A contest's dialogue: one prompt for an environment, then repairs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from blocks.requirements import SpecRequirements
from builder.authoring.authors import NoReply
from builder.authoring.dialogue import Dialogue, Refused, failures
from builder.authoring.prompts import author_prompt, repair_prompt
from builder.authoring.replies import extract_module
from builder.store.tables import Attempt
from students.inspection.findings import Finding
from students.types import Limits

CUT_OFF = "The reply was cut off at the token limit. Write a shorter module."
NO_MODULE = "The reply holds no Python module with a class Environment."


@dataclass(frozen=True)
class Brief:
    """What every author of a run gets alike."""

    run_id: str
    spec: str
    limits: Limits
    repairs: int
    inspect: Callable[[str], list[Finding]]
    override: tuple[str, ...] = ()  # checks whose errors the user has chosen to accept
    demands: SpecRequirements = field(default_factory=SpecRequirements)


def accepted_attempt(brief: Brief, dialogue: Dialogue, step: str = "") -> Attempt:
    """The attempt that passed inspection. Raises `Refused`, and whatever `dialogue` raises."""

    def prompt(refused: Attempt | None) -> str:
        if refused is None:
            return author_prompt(brief.spec, brief.limits, brief.demands)
        return repair_prompt(
            brief.spec, brief.limits, refused.reply or "", failures(refused, brief.override), brief.demands
        )

    dialogue.cut_off = CUT_OFF
    try:
        attempt = dialogue.repair(
            step, prompt, partial(inspect_reply, brief.inspect), brief.repairs + 1, brief.override
        )
    except NoReply as error:
        if (asked := dialogue.steps.count(step)) == 1:
            raise
        refusal = failures(dialogue.log.attempt(step, asked - 2, str), brief.override)[0]
        raise type(error)(f"Refused: {refusal} No repair came: {error}") from error
    if faults := failures(attempt, brief.override):
        raise Refused(f"Refused: {faults[0]} No repairs were left.")
    return attempt


def inspect_reply(inspect: Callable[[str], list[Finding]], attempt: Attempt) -> list[Finding]:
    """Set the attempt's source to the module in its reply, and inspect that."""
    attempt.source = extract_module(attempt.reply or "")
    return inspect(attempt.source) if attempt.source else [Finding(check="loads", severity="error", message=NO_MODULE)]


def findings_of(attempt: Attempt) -> list[Finding]:
    return [Finding.model_validate(finding) for finding in attempt.findings or []]
