"""Reading an OpenAPI 3 or Swagger 2 file. Each operation becomes a tool."""

import re
from typing import Any

from blocks.importing.documents import listed, mapping, prose
from blocks.importing.outline import Outline
from blocks.importing.schemas import Schemas
from blocks.spec import sentence

_METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
_TRANSPORT = ("servers", "host", "security", "securityDefinitions", "webhooks", "callbacks", "additionalOperations")
# Swagger 2 puts a parameter's schema beside these keys.
_NOT_SCHEMA = {"name", "in", "required", "style", "explode", "collectionFormat", "allowEmptyValue", "allowReserved"}
_NOT_SCHEMA |= {"schema", "content"}


def read_openapi(document: dict[str, Any], outline: Outline) -> None:
    info, schemas = mapping(document.get("info")), Schemas(document, outline)
    outline.name = prose(info.get("title")) or outline.name
    outline.overview = prose(info.get("description")) or prose(info.get("summary"))
    _name_transport(document, outline)
    for path, entry in mapping(document.get("paths")).items():
        shared = schemas.follow(entry, path)
        _name_transport(shared, outline)
        for method, operation in shared.items():
            if method in _METHODS:
                fallback = re.sub(r"[\W_]+", "_", f"{method} {path.replace('{', 'by ')}").strip("_")
                name = prose(mapping(operation).get("operationId")) or fallback
                _read_operation(name, mapping(operation), listed(shared.get("parameters")), schemas, outline)


def _read_operation(
    name: str, operation: dict[str, Any], shared: list[Any], schemas: Schemas, outline: Outline
) -> None:
    _name_transport(operation, outline)
    parameters = [schemas.follow(one, name) for one in (*shared, *listed(operation.get("parameters")))]
    inputs = []
    for (where, key), parameter in {(prose(one.get("in")), prose(one.get("name"))): one for one in parameters}.items():
        if where == "body":
            inputs += _body(name, parameter, schemas, outline)
        elif where in ("header", "cookie"):
            outline.note("Headers and cookies were left out", f"{key} of {name}")
        elif key:
            schema = _schema(parameter, name, schemas, outline)
            schema |= {word: value for word, value in parameter.items() if word not in _NOT_SCHEMA}
            inputs.append(schemas.input(key, schema, where == "path" or parameter.get("required") is True, name))
    inputs += _body(name, schemas.follow(operation.get("requestBody"), name), schemas, outline)
    texts = [prose(operation.get("summary")), prose(operation.get("description"))]
    texts.append("It is deprecated" if operation.get("deprecated") is True else "")
    goal = " ".join(dict.fromkeys(map(sentence, filter(None, texts))))
    outline.add_tool(name, goal, inputs, _output(name, mapping(operation.get("responses")), schemas, outline))


def _body(name: str, body: dict[str, Any], schemas: Schemas, outline: Outline) -> list[dict[str, str]]:
    """An object's properties become inputs of their own. Any other body is one input."""
    if not body:
        return []
    schema = schemas.resolve(_schema(body, name, schemas, outline), name)
    if schema["properties"] or (schema["type"] == "object" and schema.get("anyOf")):
        return schemas.inputs(schema, name)
    told = {"description": body["description"]} if "description" in body else {}
    return [schemas.input("body", schema | told, body.get("required") is True, name)]


def _output(name: str, responses: dict[str, Any], schemas: Schemas, outline: Outline) -> str:
    good, bad = [], []
    for status, entry in responses.items():
        response = schemas.follow(entry, name)
        told = prose(response.get("description")).removesuffix(".")
        if status.startswith("2") or list(responses) == ["default"]:
            shape = schemas.describe(_schema(response, name, schemas, outline), f"{name}.output")
            good.append(f"{told} ({shape})" if told and shape else told or shape)
        else:
            bad.append(f"{status} ({told})" if told else status)
            if response.get("content") or response.get("schema"):
                outline.note("Of an error response, only the status and the description were kept")
        if response.get("headers"):
            outline.note("Headers and cookies were left out", f"the response of {name}")
    if not any(good) and not bad:
        return ""
    result = f"this: {'; or '.join(filter(None, good))}" if any(good) else "its result as JSON"
    return f"{result}. It can fail with {', '.join(bad)}" if bad else result


def _schema(holder: dict[str, Any], name: str, schemas: Schemas, outline: Outline) -> dict[str, Any]:
    """Return the schema of a parameter, a body or a response. Of several media types, JSON's is taken."""
    content = mapping(holder.get("content"))
    if not content:
        return dict(mapping(holder.get("schema")))
    media = next((kind for kind in content if "json" in kind), next(iter(content)))
    if not re.search(r"json|urlencoded|^text/plain|^\*/\*", media):
        outline.note("A tool takes and returns JSON, so these are described as if they did", f"{media} in {name}")
    return dict(mapping(schemas.follow(content[media], name).get("schema")))


def _name_transport(holder: dict[str, Any], outline: Outline) -> None:
    for key in _TRANSPORT:
        if holder.get(key):
            outline.note("An environment imitates the API and never calls it, so these parts were left out", key)
