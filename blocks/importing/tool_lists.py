"""Reading tools as OpenAI's, Anthropic's and Gemini's APIs take them, and as an MCP server lists them."""

from typing import Any

from blocks.importing.documents import listed, mapping, prose
from blocks.importing.outline import Outline
from blocks.importing.schemas import Schemas
from blocks.spec import sentence
from blocks.support.chats import first_of
from blocks.support.errors import TeachbackError

_LISTS = ("tools", "functions", "functionDeclarations", "function_declarations")
_INPUTS = ("parameters", "inputSchema", "input_schema", "parametersJsonSchema")
_OUTPUTS = ("outputSchema", "output_schema", "response")
_READ = {"type", "name", "title", "description", "annotations", "strict", *_INPUTS, *_OUTPUTS}
_HINTS = {
    "readOnlyHint": "It changes nothing.",
    "destructiveHint": "It may delete or overwrite.",
    "idempotentHint": "Repeating a call has no further effect.",
    "openWorldHint": "It reaches outside systems.",
}


def read_tool_list(document: Any, outline: Outline) -> None:
    document = mapping(document).get("result", document)  # a JSON-RPC reply
    entries = tool_entries(document)
    if entries and not any(map(_is_tool, entries)):
        raise TeachbackError("It is not a project, a tool list, an OpenAPI file or a chat log.")
    if any(key in mapping(document) for key in _LISTS):
        outline.name = prose(document.get("name")) or outline.name
        outline.overview = prose(document.get("instructions")) or prose(document.get("description"))
        if document.get("nextCursor"):
            outline.note("The file is one page of a longer list, and the tools on the other pages are missing")
    for number, entry in enumerate(entries, 1):
        read_tool(entry, outline, f"entry {number}")


def tool_entries(value: Any) -> list[Any]:
    """Return the entries of a list of tools, whatever holds it."""
    if isinstance(value, list):
        return [inner for entry in value for inner in (tool_entries(entry) if isinstance(entry, dict) else [entry])]
    lists = [value[key] for key in _LISTS if key in mapping(value)]
    return [entry for inner in lists for entry in tool_entries(listed(inner))] if lists else [value]


def tool_name(entry: Any) -> str:
    return prose(_function(entry).get("name"))


def read_tool(entry: Any, outline: Outline, place: str, output: str = "") -> None:
    """Add one entry of a tool list. `output` stands in if it has no output schema."""
    tool, name = _function(entry), tool_name(entry)
    if not _is_tool(entry):
        outline.note("These are not functions with a name, and were left out", name or prose(tool.get("type")) or place)
        return
    for key in tool:
        if key not in _READ:
            outline.note(f"A block has no place for a tool's “{key}”", name)
    hints = [words for key, words in _HINTS.items() if mapping(tool.get("annotations")).get(key) is True]
    goal = prose(tool.get("description")) or prose(tool.get("title"))
    takes, gives = first_of(tool, _INPUTS) or {}, first_of(tool, _OUTPUTS)
    if not isinstance(takes, dict):
        raise TeachbackError(f"The parameters of {name} are not a JSON Schema, which is an object.")
    if takes and all(isinstance(inner, dict) for inner in takes.values()) and "properties" not in takes:
        outline.note("These tools list their inputs with no “properties” around them, so all count as required", name)
        takes = {"properties": takes, "required": list(takes)}
    returned = Schemas(gives, outline).describe(gives, f"{name}.output")
    outline.add_tool(
        name,
        " ".join([sentence(goal), *hints]) if goal and hints else goal or " ".join(hints),
        Schemas(takes, outline).inputs(takes, name),
        f"this: {returned}" if returned else output,
    )


def _function(entry: Any) -> dict[str, Any]:
    return mapping(mapping(entry).get("function", entry))


def _is_tool(entry: Any) -> bool:
    tool = _function(entry)
    described = "description" in tool and tool.get("type", "function") == "function"
    has_schema = any(key in tool for key in _INPUTS)
    return bool(tool_name(entry)) and (has_schema or described or mapping(entry).get("type") == "function")
