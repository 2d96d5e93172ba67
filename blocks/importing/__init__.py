"""Making a project from what a team already has: a tool list, an MCP server, an OpenAPI file or chat logs."""

from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any

from blocks.importing.documents import parse_document
from blocks.importing.logs import is_log, read_logs
from blocks.importing.mcp import ask_server
from blocks.importing.openapi import read_openapi
from blocks.importing.outline import Imported, Outline
from blocks.importing.tool_lists import read_tool_list
from blocks.project import loads
from blocks.support.errors import SetOption, TeachbackError
from blocks.support.files import read_text, slip


def import_file(path: Path) -> Imported:
    return import_text(read_text(path), str(path))


def import_text(text: str, origin: str) -> Imported:
    """Make a project from a file's text, by its content. A project file is read as it is.

    `origin` is the file's name. Nothing that the text names is opened, fetched or started.
    """
    document = parse_document(text, origin)
    if isinstance(document, dict) and _is_project(document):
        return Imported(loads(text, origin), ())
    if isinstance(document, dict) and {"mcpServers", "mcp_servers"} & set(document) and "tools" not in document:
        cause = f"{origin} says how to start MCP servers, and lists no tools. A file never starts a server."
        raise TeachbackError(cause, SetOption("mcp"))
    outline = Outline(PurePath(origin).stem)
    try:
        if isinstance(document, dict) and ("openapi" in document or "swagger" in document):
            read_openapi(document, outline)
        elif is_log(document):
            read_logs(document, outline)
        else:
            read_tool_list(document, outline)
        return outline.finish()
    except TeachbackError as error:
        raise error.within(origin) from error
    except RecursionError as error:
        raise TeachbackError(f"{origin} is nested too deeply.") from error


def import_server(command: Sequence[str]) -> Imported:
    """Start a local MCP server, make a project from its tools, and stop it. No tool is called."""
    server = ask_server(command)
    outline = Outline(server.name, server.instructions)
    for offer in server.other_offers:
        outline.note("The server also offers these, which were not read", offer)
    read_tool_list(server.tools, outline)
    return outline.finish()


def _is_project(document: dict[str, Any]) -> bool:
    return set(document) <= {"name"} or isinstance(document.get("format"), int) or bool(slip("blocks", document, 0.8))
