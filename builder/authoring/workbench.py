"""The workbench: an author revises its module over several rounds, and between them tries it out.

A round is one reply. It may hold a new module, and names the actions whose results the next prompt will carry. Every
prompt is complete in itself, so an endpoint, a chat and a recording all know the same.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from builder.authoring.actions import (
    ACTIONS,
    MOST_ACTIONS,
    WRITE,
    Evidence,
    Lab,
    actions_in,
    holds_code,
    notes_in,
    perform,
)
from builder.authoring.attempts import CUT_OFF, NO_MODULE, Brief
from builder.authoring.budget import Workbench
from builder.authoring.dialogue import Dialogue, Refused, failures
from builder.authoring.prompts import workbench_prompt
from builder.authoring.replies import extract_module
from builder.store.tables import Attempt
from students.inspection.findings import Finding


@dataclass
class Session:
    """One environment's time at the workbench. `recorded` gives the evidence that a recorded reply was sent, if any."""

    brief: Brief
    budget: Workbench
    lab: Lab
    recorded: Callable[[Attempt], Sequence[Evidence] | None] = lambda attempt: None
    rounds: list[Attempt] = field(default_factory=list)

    def hold(self, dialogue: Dialogue, step: str = "") -> Attempt:
        """The revision that was submitted, or else the last that passed inspection. Raises as `Dialogue.ask` does."""
        dialogue.cut_off, dialogue.tools = CUT_OFF, (WRITE, *ACTIONS)
        while len(self.rounds) < self.budget.rounds:
            self.rounds.append(attempt := dialogue.ask(step, self._prompt, self._examine))
            if self._submits(attempt) and not failures(attempt, self.brief.override):
                break
        if passed := [attempt for attempt in self.rounds if not failures(attempt, self.brief.override)]:
            return passed[-1]
        raise Refused(f"Refused: {failures(self.rounds[-1], self.brief.override)[0]} No rounds were left.")

    def _prompt(self) -> str:
        return workbench_prompt(
            self.brief.spec,
            self.brief.limits,
            self.brief.demands,
            budget=self.budget,
            trials_left=self._trials_left([]),
            actions=ACTIONS,
            most_actions=MOST_ACTIONS,
            history=[(notes_in(attempt.reply or ""), attempt.evidence or []) for attempt in self.rounds],
            module=self._module(),
        )

    def _examine(self, attempt: Attempt) -> list[Finding]:
        """Inspect the round's module, and keep the results of its actions as the attempt's evidence."""
        attempt.source = extract_module(attempt.reply or "") or self._module()
        if attempt.source is None:
            findings = [Finding(check="loads", severity="error", message=NO_MODULE)]
        elif attempt.source == self._module():
            findings = [Finding.model_validate(finding) for finding in self.rounds[-1].findings or []]
        else:
            findings = self.brief.inspect(attempt.source)
        recorded = self.recorded(attempt)
        attempt.evidence = [
            dict(item) for item in (self._evidence(attempt, findings) if recorded is None else recorded)
        ]
        return findings

    def _evidence(self, attempt: Attempt, findings: list[Finding]) -> list[Evidence]:
        standing = [f for f in findings if f.severity == "error" and f.check not in self.brief.override]
        if len(self.rounds) + 1 == self.budget.rounds or (self._submits(attempt) and not standing):
            return []  # nobody would read it
        refusal = "\n".join(f"- {finding.message}" for finding in standing)
        evidence = [Evidence(action="refused by inspection", text=refusal)] if standing else []
        if attempt.source and _is_unread(attempt):
            evidence.append(Evidence(action="your code", text=f"{NO_MODULE} So the module stays as it was."))
        asked = [call for call in actions_in(attempt.reply or "") if call.name != "submit"] if attempt.source else []
        for call in asked[:MOST_ACTIONS]:
            trials = self._trials_left(evidence)
            evidence.append(perform(call, self.lab, attempt.source or "", findings, bool(standing), trials))
        if skipped := ", ".join(call.name for call in asked[MOST_ACTIONS:]):
            evidence.append(
                Evidence(action=skipped[:200], text=f"Not run: a reply has at most {MOST_ACTIONS} actions.")
            )
        return evidence

    def _submits(self, attempt: Attempt) -> bool:
        """A reply that names no action is taken as final, unless its code could not be read."""
        names = [call.name for call in actions_in(attempt.reply or "")]
        return (not names or "submit" in names) and not _is_unread(attempt)

    def _module(self) -> str | None:
        return self.rounds[-1].source if self.rounds else None

    def _trials_left(self, fresh: Sequence[Mapping[str, object]]) -> int:
        earlier = [item for attempt in self.rounds for item in attempt.evidence or []]
        return self.budget.trials - sum(bool(item.get("trial")) for item in (*earlier, *fresh))


def _is_unread(attempt: Attempt) -> bool:
    """Whether the reply holds code in which there is no module."""
    return holds_code(attempt.reply or "") and extract_module(attempt.reply or "") is None
