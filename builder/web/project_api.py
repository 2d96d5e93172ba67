"""Reading and saving projects over plain HTTP, which outlives a page's websocket and has no 1 MB message limit."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from nicegui import app
from starlette.requests import ClientDisconnect

from blocks.checks import problems
from blocks.data import notes, pack, size_limit, tables
from blocks.importing import import_text
from blocks.kinds import KINDS
from blocks.project import Project, dumps, loads
from blocks.spec import paragraphs
from blocks.support.errors import TeachbackError
from blocks.support.files import MAX_FILE_BYTES, parse_json, validate
from builder.store import projects
from builder.web.edits import Batch, copy_of

# A problem begins by naming its block, which goes without saying on the block itself.
_BLOCK_TITLE = re.compile(r"^(?:[^“:]|“[^”]*”)*: ")


@app.get("/api/projects/{project_id}")
def read(project_id: str, revision: int | None = None) -> Response:
    """The project with its spec and problems, or 204 if `revision` is still the latest."""
    try:
        saved = projects.get(project_id)
    except TeachbackError as error:
        return _refusal(error, 410)
    if saved.revision == revision:
        return Response(status_code=204)
    project = loads(saved.body)
    return JSONResponse({"project": project.model_dump(mode="json")} | _derived(project, saved.revision))


@app.get("/api/projects/{project_id}/file")
def export(project_id: str) -> Response:
    try:
        saved = projects.get(project_id)
    except TeachbackError as error:
        return _refusal(error, 410)
    name = re.sub(r"\W+", "-", saved.name.lower()).strip("-")[:80] or "project"
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}.json"}
    return Response(saved.body, media_type="application/json", headers=headers)


@app.post("/api/projects")
async def create(request: Request, origin: str = "The file", copy: bool = False) -> Response:
    """Make a project from the text of a project file, a tool list, an OpenAPI file or chat logs."""

    def handle(body: bytes) -> dict[str, Any]:
        project, notices = import_text(_decoded(body, origin), origin)
        return {"id": projects.create(_storable(copy_of(project) if copy else project)).id, "notices": notices}

    return await _answer(request, origin, handle)


@app.post("/api/projects/{project_id}/edits")
async def edit(project_id: str, request: Request) -> Response:
    """Apply a `Batch`. 409 means that its revision is no longer the latest, and that nothing was saved."""

    def handle(body: bytes) -> dict[str, Any]:
        batch = validate(Batch, parse_json(_decoded(body, "The change"), "The change"), "Not saved")
        try:
            saved = projects.get(project_id)
        except TeachbackError as error:
            raise projects.StaleRevision(str(error)) from error
        if saved.revision != batch.revision:
            raise projects.StaleRevision("This project was changed somewhere else.")
        project = _storable(batch.apply(loads(saved.body)))
        return _derived(project, projects.save(project_id, project, batch.revision))

    return await _answer(request, "The change", handle)


@app.post("/api/data")
async def pack_file(request: Request, name: str) -> Response:
    """Turn an uploaded file into the value of a `file` field, and list its tables. Nothing is stored."""
    name = Path(name).name

    def handle(body: bytes) -> dict[str, Any]:
        with TemporaryDirectory() as folder:
            path = Path(folder, name)  # the name chooses the reader, and names the table
            try:
                path.write_bytes(body)
            except (OSError, ValueError) as error:
                cause = getattr(error, "strerror", error)
                raise TeachbackError(f"Cannot take a file named {name[:80]!r}: {cause}.") from error
            try:
                packed = pack(path)
            except TeachbackError as error:
                raise TeachbackError(str(error).replace(str(path), name), error.remedy) from error
        return {"value": packed, "contents": _contents(packed)}

    return await _answer(request, name, handle, size_limit(name))


async def _answer(
    request: Request, origin: str, handle: Callable[[bytes], dict[str, Any]], limit: int = MAX_FILE_BYTES
) -> Response:
    body = bytearray()
    try:
        async for chunk in request.stream():
            if len(body) <= limit:  # the rest is read and dropped: browsers take no answer until all is sent
                body += chunk
        if len(body) > limit:
            raise TeachbackError(f"{origin} is larger than the limit of {limit // 10**6} MB.")
        return JSONResponse(await run_in_threadpool(handle, bytes(body)))
    except ClientDisconnect:  # the page was closed or reloaded, and its draft still holds the change
        return Response(status_code=400)
    except TeachbackError as error:
        return _refusal(error, 409 if isinstance(error, projects.StaleRevision) else 422)


def _decoded(body: bytes, origin: str) -> str:
    try:
        return body.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise TeachbackError(f"{origin} is not UTF-8 text. Save it as UTF-8.") from error


def _storable(project: Project) -> Project:
    """Whatever is saved can be exported and imported again."""
    try:
        size = len(dumps(project).encode())
    except ValueError as error:
        raise TeachbackError("The project holds text that is not valid Unicode.") from error
    if size > MAX_FILE_BYTES:
        raise TeachbackError(f"The project would be larger than the limit of {MAX_FILE_BYTES // 10**6} MB.")
    return project


def _derived(project: Project, revision: int) -> dict[str, Any]:
    return {
        "revision": revision,
        "spec": [[{"id": s.block_id, "text": s.text} for s in paragraph] for paragraph in paragraphs(project)],
        "problems": [
            {"id": p.block_id, "message": p.message, "advice": _BLOCK_TITLE.sub("", p.message)}
            for p in problems(project)
        ],
        "files": [
            {"id": block.id, "field": field.name, "contents": _contents(block.value(field.name))}
            for block in project.root.walk()
            for field in KINDS[block.kind].fields
            if field.control == "file" and block.value(field.name)
        ],
    }


def _contents(packed: str) -> dict[str, Any]:
    """Return the file's tables, and the notes on its reading. A damaged value has none, and is among the problems."""
    with suppress(TeachbackError):
        return {
            "tables": [{"name": table.name, "rows": table.rows} for table in tables(packed)],
            "notes": notes(packed),
        }
    return {"tables": [], "notes": []}


def _refusal(error: TeachbackError, status: int) -> Response:
    return JSONResponse({"error": str(error).encode(errors="replace").decode()}, status)
