"""From a paper or a project to a benchmark that awaits review. The command line and the app both come through here."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from blocks.checks import require_complete
from blocks.project import Project, dumps, loads
from blocks.support.errors import TeachbackError
from blocks.support.files import MAX_FILE_BYTES, read_text, validate
from builder.curation import drafts, fitting
from builder.curation.drafts import Draft
from builder.curation.papers import read_paper
from builder.curation.stop import Stop
from builder.curation.vetting import Refused, Vetted, vet
from builder.engine.benchmarks import catalog
from builder.home import home
from builder.store import models, projects
from builder.store.tables import Attempt
from golden.catalog import origins
from golden.catalog.origins import PROJECT, Origin
from students.inspection.findings import Finding
from students.policies.hosted.settings import Endpoint

CUT_OFF = "The reply was cut off at the token limit. Write a shorter one."


def start(name: str, path: Path, writer: Endpoint | str, **settings: Any) -> Draft:
    """`writer` is an endpoint, or the name of the model whose replies will be pasted. Nothing is sent yet."""
    return _begin({"name": name, "file": path.name, "paper": read_paper(path)} | settings, writer)


def start_exam(
    name: str, project: Project, writer: Endpoint | str, size: int | None = None, project_id: str | None = None
) -> Draft:
    """Begin an exam for a project, which is the saved one of `project_id` if that is given. Nothing is sent yet."""
    require_complete(project)
    project_id = project_id or next((saved.id for saved in projects.every() if saved.body == dumps(project)), None)
    values = {"name": name, "file": project.name, "project": dumps(project), "project_id": project_id}
    return _begin(values | {"size": drafts.EXAM_SIZE if size is None else size}, writer)


def change_writer(name: str, writer: Endpoint | str) -> None:
    """Have another model, or the same one at other settings, write the replies that a draft still needs."""
    with _sole_importer(name):
        drafts.save(_written_by(dict(drafts.get(name)), writer))


def current(name: str) -> Draft:
    """Return a draft with the present settings of its saved model, which the user may have corrected."""
    draft = drafts.get(name)
    if draft.saved_as and (endpoint := models.every().get(draft.saved_as)):
        draft.endpoint, draft.writer = endpoint, endpoint.model
    return draft


def saved_project(origin: Origin) -> str | None:
    """Return the id of a drafted benchmark's project, unless the app does not have it, or has it no longer."""
    return origin.project_id if any(saved.id == origin.project_id for saved in projects.every()) else None


def restore_project(name: str) -> str:
    """Save the project that is kept with a drafted benchmark, unless the app has it, and return its id."""
    folder = catalog().folder(name)
    if (origin := catalog().origin(name)) is None or not origin.drafted:
        raise TeachbackError(f"{name} has no project. It may have been removed.")
    if not (project_id := saved_project(origin)):
        project_id = projects.create(loads(read_text(folder / PROJECT))).id
        origins.write(folder, origin.model_copy(update={"project_id": project_id}))
    return project_id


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
        log = DraftLog(draft := current(name))
        if reply is not None:
            _take(draft, reply)
        dialogue = Dialogue(log, Writer(draft, fitting.TRIES, tell, stop, fitting.cap(draft)), cut_off=CUT_OFF)
        try:
            for _ in fitting.parts(draft):
                dialogue.ask(READING, next_prompt, lambda attempt: [])
            dialogue.repair(DRAFTING, next_prompt, vet_and_install, tries=sys.maxsize)
        except Awaiting:
            return draft
    return None


def _begin(values: dict[str, Any], writer: Endpoint | str) -> Draft:
    if (name := values["name"]) in catalog().names() or name in drafts.names():
        raise TeachbackError(f"The name {name} is taken. Choose another, or remove that benchmark first.")
    draft = _written_by(values, writer)
    draft.exchanges.append(fitting.next_exchange(draft))
    drafts.save(draft)
    return draft


def _written_by(values: dict[str, Any], writer: Endpoint | str) -> Draft:
    if isinstance(writer, str):
        if not writer.strip():
            raise TeachbackError("Name the model that you will ask, so that a report can say if it is also an author.")
        return validate(Draft, values | {"writer": writer.strip(), "endpoint": None, "saved_as": None}, "The draft")
    writer.key()
    writer.refuse_stored_secrets()
    saved_as = next((name for name, saved in models.every().items() if saved == writer), None)
    return validate(Draft, values | {"writer": writer.model, "endpoint": writer, "saved_as": saved_as}, "The draft")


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
    record = draft.model_dump_json(exclude={"project"})
    files = {origins.MODULE: vetted.module, PROJECT: dumps(vetted.project), "draft.json": record}
    try:
        catalog().put(draft.name, vetted.origin, files)
    except TeachbackError as error:
        raise Refused([str(error)]) from error
    if not draft.project:
        restore_project(draft.name)
    drafts.discard(draft.name)


@contextmanager
def _sole_importer(name: str) -> Iterator[None]:
    try:
        held = FileLock(home("drafts") / f"{drafts.folder(name).name}.lock").acquire(timeout=0)
    except Timeout:
        raise TeachbackError(f"{name} is already being worked on.") from None
    with held:
        yield
