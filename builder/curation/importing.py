"""From a paper to a benchmark that awaits review. The command line and the app both come through here."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from blocks.project import dumps
from blocks.support.errors import TeachbackError
from blocks.support.files import MAX_FILE_BYTES, validate
from builder.curation import drafts, fitting
from builder.curation.drafts import Draft
from builder.curation.papers import read_paper
from builder.curation.stop import Stop
from builder.curation.vetting import Refused, Vetted, vet
from builder.engine.benchmarks import catalog
from builder.home import home
from builder.store import projects
from builder.store.tables import Attempt
from golden.catalog import origins
from students.inspection.findings import Finding
from students.policies.hosted.settings import Endpoint

TRIES = 3  # at a draft, each time that an endpoint is set to work
PROJECT = "project.json"
CUT_OFF = "The reply was cut off at the token limit. Write a shorter one."


def start(name: str, path: Path, writer: Endpoint | str, **settings: Any) -> Draft:
    """`writer` is an endpoint, or the name of the model whose replies will be pasted. Nothing is sent yet."""
    if name in catalog().names() or name in drafts.names():
        raise TeachbackError(f"The name {name} is taken. Choose another, or: teachback golden remove {name}")
    who = {"writer": writer.strip()} if isinstance(writer, str) else {"writer": writer.model, "endpoint": writer}
    draft = validate(Draft, {"name": name, "file": path.name, "paper": read_paper(path)} | who | settings, "The import")
    if draft.endpoint:
        draft.endpoint.key()
        draft.endpoint._refuse_key_in_address()
    draft.exchanges.append(fitting.next_exchange(draft))
    drafts.save(draft)
    return draft


def advance(
    name: str, reply: str | None = None, tell: Callable[[str], None] = lambda _: None, stop: Stop | None = None
) -> Draft | None:
    """Go as far as possible, with `reply` answering the awaited prompt. None once the benchmark is installed.

    `stop` ends it with `Stopped`, unless the draft has passed its checks and is being installed.
    """
    from builder.authoring.dialogue import Awaiting, Dialogue  # openai is slow to import
    from builder.curation.exchanges import DRAFTING, READING, DraftLog, Writer

    stop = stop or Stop()

    def next_prompt(refused: Attempt | None = None) -> str:
        return fitting.next_exchange(draft).prompt

    def vet_and_install(attempt: Attempt) -> list[Finding]:
        tell("Checking the passages, inspecting the module and verifying its items.")
        try:
            vetted = stop.wait_for(lambda: vet(draft, attempt.reply or ""))
            tell("The draft has passed. Installing it.")
            _install(draft, vetted)
        except Refused as refused:
            return [Finding(check=DRAFTING, severity="error", message=failure) for failure in refused.failures]
        log.installed = True
        return []

    with _sole_importer(name):
        log = DraftLog(draft := drafts.get(name))
        if reply is not None:
            _take(draft, reply)
        dialogue = Dialogue(log, Writer(draft, TRIES, tell, stop), cut_off=CUT_OFF)
        try:
            for _ in fitting.parts(draft):
                dialogue.ask(READING, next_prompt, lambda attempt: [])
            dialogue.repair(DRAFTING, next_prompt, vet_and_install, tries=sys.maxsize)
        except Awaiting:
            return draft
    return None


def _take(draft: Draft, reply: str) -> None:
    if draft.awaited is None:
        raise TeachbackError(f"{draft.name} is not waiting for a reply. Continue it without one.")
    if not reply.strip() or len(reply) > MAX_FILE_BYTES:
        raise TeachbackError("The reply is too long." if reply.strip() else "The reply is empty.")
    draft.awaited.reply = reply
    drafts.save(draft)


def _install(draft: Draft, vetted: Vetted) -> None:
    if draft.name in catalog().names():
        raise TeachbackError(f"A benchmark named {draft.name} was added meanwhile. Remove it, then continue.")
    files = {origins.MODULE: vetted.module, PROJECT: dumps(vetted.project), "draft.json": draft.model_dump_json()}
    try:
        catalog().put(draft.name, vetted.origin, files)
    except TeachbackError as error:
        raise Refused([str(error)]) from error
    saved = projects.create(vetted.project)
    origins.write(catalog().folder(draft.name), vetted.origin.model_copy(update={"project_id": saved.id}))
    drafts.discard(draft.name)


@contextmanager
def _sole_importer(name: str) -> Iterator[None]:
    try:
        held = FileLock(home("drafts") / f"{drafts.folder(name).name}.lock").acquire(timeout=0)
    except Timeout:
        raise TeachbackError(f"{name} is already being worked on.") from None
    with held:
        yield
