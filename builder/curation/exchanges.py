"""A draft's exchanges as the log of a dialogue, and its writer as that dialogue's author."""

from collections.abc import Callable
from dataclasses import dataclass

from blocks.support.errors import TeachbackError
from blocks.support.files import digest
from builder.authoring.authors import Request
from builder.curation import drafts, fitting
from builder.curation.drafts import Draft, Exchange
from builder.curation.stop import Stop
from builder.store.tables import Attempt
from students.policies.hosted.chat import Chat, Completion, ContextFull
from students.policies.hosted.spending import Cap, CapReached, Ledger, Spend

READING, DRAFTING = "reading", "drafting"


@dataclass
class DraftLog:
    draft: Draft
    installed: bool = False  # from then on there is no draft to save

    def attempt(self, step: str, number: int, prompt: Callable[[], str]) -> Attempt:
        if number == len(self.of_step(step)):
            self.draft.exchanges.append(Exchange(prompt=prompt(), reading=step == READING))
            drafts.save(self.draft)
        exchange = self.of_step(step)[number]
        errors = [{"check": step, "severity": "error", "message": failure} for failure in exchange.failures or []]
        return Attempt(
            run_id="",
            lane=step,
            number=number,
            prompt_hash=digest(exchange.prompt),
            findings=errors or None,
            **exchange.model_dump(include={"prompt", "reply", "cut_off"}),
        )

    def save(self, attempt: Attempt) -> None:
        exchange = self.of_step(attempt.lane)[attempt.number]
        exchange.reply, exchange.cut_off = attempt.reply, attempt.cut_off
        exchange.failures = [finding["message"] for finding in attempt.findings or []] or None
        if not self.installed:
            drafts.save(self.draft)

    def of_step(self, step: str) -> list[Exchange]:
        return [exchange for exchange in self.draft.exchanges if exchange.reading == (step == READING)]


@dataclass
class Writer:
    """The model that drafts, with `tries` at it. Without an endpoint or a try left, its reply is awaited."""

    draft: Draft
    tries: int
    tell: Callable[[str], None]
    stop: Stop
    cap: Cap

    def __post_init__(self) -> None:
        before = self.draft.spent

        def record(spent: Spend) -> None:
            self.draft.spent = before + spent
            drafts.save(self.draft)

        self._ledger = Ledger(self.cap, on_change=record, check=self.stop.check, interrupt=self.stop.check)

    def write(self, request: Request) -> Completion | None:
        draft, reading = self.draft, self.draft.exchanges[-1].reading
        if draft.endpoint is None or not self.tries:
            return None
        self.tries -= not reading
        self.tell(
            f"{draft.writer} is {'reading a part' if reading else 'writing a draft'}. {fitting.promise(self.cap)}"
        )
        try:
            messages = [{"role": "user", "content": request.prompt}]
            return Chat(draft.endpoint, self._ledger).complete(messages, max_tokens=fitting.reply_tokens(draft))
        except CapReached as error:
            raise TeachbackError(f"{error} Continue the draft to allow as much again.") from error
        except ContextFull as error:
            raise TeachbackError(
                f"{draft.writer} has a smaller context than {draft.context:,} tokens. Remove this import and start it "
                f"again with the true size. {error}"
            ) from error
