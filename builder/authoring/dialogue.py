"""Asking an author, storing its reply, inspecting it and asking for repairs: for contests, duels and paper import.

Every prompt is a fresh context. Each reply and finding is stored at once, and a dialogue that is held again replays
what is stored. So nothing is paid for twice, and a prompt that met an outage is simply asked again.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from blocks.support.files import digest
from builder.authoring.authors import Author, Request
from builder.store import runs
from builder.store.keys import step_lane
from builder.store.tables import Attempt
from students.inspection.findings import Finding, errors
from students.types import Tool

CUT_OFF = "The reply was cut off at the token limit. Write a shorter one."

Judge = Callable[[Attempt], list[Finding]]  # it may set the attempt's `source`


class Awaiting(Exception):
    """The reply will come later, from the user."""


class Refused(Exception):
    """The author has had all its tries. That is a result about the author."""


class Log(Protocol):
    """Where a dialogue's attempts are kept."""

    def attempt(self, step: str, number: int, prompt: Callable[[], str]) -> Attempt:
        """The stored attempt of this step and number, or else a new one with that prompt, which it stores."""

    def save(self, attempt: Attempt) -> None: ...


@dataclass(frozen=True)
class RunLog:
    """The attempts of one lane of a run, in the database."""

    run_id: str
    lane: str

    def attempt(self, step: str, number: int, prompt: Callable[[], str]) -> Attempt:
        lane = step_lane(self.lane, step)
        if stored := runs.attempts(self.run_id, lane)[number:]:
            return stored[0]
        text = prompt()
        new = Attempt(run_id=self.run_id, lane=lane, number=number, prompt=text, prompt_hash=digest(text))
        new.environment, new.step = self.lane, step
        return runs.put(new)

    def save(self, attempt: Attempt) -> None:
        runs.put(attempt)


def failures(attempt: Attempt, override: Collection[str] = ()) -> list[str]:
    """The messages of the errors found in an attempt, less those of the checks that the user has overridden."""
    return [f["message"] for f in attempt.findings or [] if f["severity"] == "error" and f["check"] not in override]


@dataclass
class Dialogue:
    """One author's exchanges about one environment or draft. `before_step` is told the steps so far."""

    log: Log
    author: Author
    before_step: Callable[[list[str]], None] = lambda steps: None
    draw: int = 0  # which of the author's environments this is
    cut_off: str = CUT_OFF  # what an author is told when its reply was refused for being unfinished
    on_progress: Callable[[int, int], None] = lambda thought, written: None  # as in `Request`
    on_reply: Callable[[], None] = lambda: None  # called when a new reply has been stored
    tools: tuple[Tool, ...] = ()  # offered with each prompt, to an author that can call them

    def __post_init__(self) -> None:
        self.steps: list[str] = []

    def ask(self, step: str, prompt: str | Callable[[], str], judge: Judge) -> Attempt:
        """The attempt with its reply and findings. Raises `Awaiting`, `Outage` or `NoReply`."""
        number = self.steps.count(step)
        self.steps.append(step)
        self.before_step(self.steps)
        attempt = self.log.attempt(step, number, prompt if callable(prompt) else lambda: prompt)
        if attempt.reply is None:
            request = Request(attempt.prompt, self.draw, step, number, self.on_progress, self.tools)
            if (reply := self.author.write(request)) is None:
                raise Awaiting
            attempt.reply, attempt.cut_off = reply.text, reply.cut_off
            attempt.prompt_tokens, attempt.reply_tokens = reply.prompt_tokens, reply.reply_tokens
            self.log.save(attempt)
            self.on_reply()
        if attempt.findings is None:
            found = judge(attempt)
            if attempt.cut_off and errors(found):
                found = [Finding(check="loads", severity="error", message=self.cut_off)]
            attempt.findings = [finding.model_dump(mode="json") for finding in found]
            self.log.save(attempt)
        return attempt

    def repair(
        self,
        step: str,
        prompt: Callable[[Attempt | None], str],
        judge: Judge,
        tries: int,
        override: Collection[str] = (),
    ) -> Attempt:
        """Ask until a reply is accepted or the tries run out, and return the last. `prompt` gets the one refused."""
        attempt = self.ask(step, partial(prompt, None), judge)
        while failures(attempt, override) and (tries := tries - 1):
            attempt = self.ask(step, partial(prompt, attempt), judge)
        return attempt
