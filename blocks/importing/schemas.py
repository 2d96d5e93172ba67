"""Turning JSON Schema into the values of Input blocks, and into words."""

import json
import re
from typing import Any
from urllib.parse import unquote

from blocks.importing.documents import listed, mapping, prose
from blocks.importing.outline import Outline
from blocks.inputs import input_type, write_choices
from blocks.kinds import INPUT_TYPES
from blocks.project import MAX_TEXT, Block
from blocks.support.errors import TeachbackError

Schema = dict[str, Any]

DEPTH = 3  # the levels of nested objects whose keys are described
MAX_SCHEMAS = 100_000  # read for one project; references can multiply without end

_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}
_RULES = {
    "format": "in the format {}",
    "pattern": "matching {}",
    "minimum": "at least {}",
    "exclusiveMinimum": "above {}",
    "maximum": "at most {}",
    "exclusiveMaximum": "below {}",
    "multipleOf": "a multiple of {}",
    "minLength": "at least {} characters",
    "maxLength": "at most {} characters",
    "minItems": "at least {} items",
    "maxItems": "at most {} items",
    "default": "by default {}",
    "example": "for example {}",
    "examples": "for example {}",
}
_READ = {
    *_RULES,
    *("type", "enum", "items", "properties", "required", "nullable", "description", "anyOf", "additionalProperties"),
    *("uniqueItems", "title", "readOnly", "writeOnly", "$schema", "$id", "$comment", "$defs", "definitions"),
}


def type_of(value: Any) -> str:
    """Return the JSON Schema type of a value, which is empty for null."""
    return _TYPES.get(type(value), "")


def common_type(types: set[str]) -> str:
    """Return the one type that covers all of these, or an empty string if none does."""
    return "number" if types == {"integer", "number"} else next(iter(types)) if len(types) == 1 else ""


class Schemas:
    """Reads the schemas of one document. A `place` names a schema in notices, as in `create_event.hour`."""

    def __init__(self, document: Any, outline: Outline) -> None:
        self._document, self._outline = document, outline

    def inputs(self, schema: Any, tool: str) -> list[dict[str, str]]:
        """Return the values of an Input block for each property of an object."""
        schema = self.resolve(schema, tool)
        self._name_unread(schema, tool)
        if forms := schema.get("anyOf"):
            self._outline.note("These tools take one of several sets of inputs, which were put together", tool)
            always = set.intersection(*(set(form["required"]) for form in forms))
            schema = _merged([*(form | {"required": sorted(always)} for form in forms), schema])
        if schema.get("additionalProperties") or schema["type"] not in ("", "object"):
            self._outline.note("These tools also take inputs that have no name, which were left out", tool)
        fields = {name: self.resolve(inner, f"{tool}.{name}") for name, inner in schema["properties"].items()}
        fields |= {name: {} for name in schema["required"] if name not in fields}
        flagged = [name for name, inner in schema["properties"].items() if mapping(inner).get("required") is True]
        return [
            self.input(name, inner, name in schema["required"] or name in flagged, tool)
            for name, inner in fields.items()
            if not inner.get("readOnly")
        ]

    def input(self, name: str, schema: Any, required: bool, tool: str) -> dict[str, str]:
        """Return the values of one Input block. An input that may be null counts as optional."""
        place = f"{tool}.{name}"
        schema = self.resolve(schema, place)
        items = self.resolve(schema.get("items"), place)
        kind = (
            f"{items['type']}[]" if schema["type"] == "array" and items["type"] not in ("", "array") else schema["type"]
        )
        choices = self._choices(kind, (items if kind.endswith("[]") else schema).get("enum"), place)
        details = self._details(schema, place, DEPTH, typed=bool(kind), listed_choices=bool(choices))
        meaning = ", ".join(filter(None, [_description(schema, bool(details)), *details]))
        if not kind:
            self._outline.note("These inputs have no single type, so authors will choose one", place)
            meaning = meaning or "any value"
        optional = "yes" if schema.get("nullable") or not required else ""
        return {"name": name, "text": meaning, "type": kind, "choices": choices, "optional": optional}

    def describe(self, schema: Any, place: str, depth: int = DEPTH) -> str:
        """Return a schema in words, such as `object, with the keys id (text) and age (whole number)`."""
        schema = self.resolve(schema, place)
        details = self._details(schema, place, depth)
        words = [schema["type"] and INPUT_TYPES[schema["type"]].lower(), _description(schema, True), *details]
        return ", ".join(filter(None, words))

    def follow(self, value: Any, place: str) -> dict[str, Any]:
        """Return an object with its `$ref` followed. Keys beside the reference win over those behind it."""
        found, seen = mapping(value), set()
        while isinstance(reference := found.get("$ref"), str):
            target = self._target(reference) if reference not in seen else None
            if target is None:
                what = "These references lead to nothing in this file, and no other file or address is read"
                self._outline.note(what, f"{reference} in {place}")
            seen.add(reference)
            found = mapping(target) | {key: inner for key, inner in found.items() if key != "$ref"}
        return found

    def resolve(self, value: Any, place: str, depth: int = 0) -> Schema:
        """Return a schema in one form: one `type` or none, with `allOf` merged and null as `nullable`."""
        self._outline.schemas_read += 1
        if self._outline.schemas_read > MAX_SCHEMAS:
            raise TeachbackError("Its schemas are too large, with their references written out. Import a part.")
        schema = dict(self.follow(value, place))
        parts, forms = listed(schema.pop("allOf", None)), listed(schema.pop("anyOf", None))
        forms = forms + listed(schema.pop("oneOf", None))
        if (parts or forms) and depth > 8:
            self._outline.note("These schemas contain themselves, and were cut short", place)
            parts, forms = [], []
        if isinstance(schema.get("type"), list):
            types = schema.pop("type")
            forms = forms or [{"type": one} for one in types if isinstance(one, str)]
        parts, forms = ([self.resolve(one, place, depth + 1) for one in group] for group in (parts, forms))
        schema = _merged([*parts, _either(forms), _plain(schema)])
        if schema["type"] not in ("", *_TYPES.values()):
            self._outline.note("These types are not JSON Schema's, and were left out", f"{schema['type']} in {place}")
            schema["type"] = ""
        implied = {"object"} if schema["properties"] else {"array"} if "items" in schema else set()
        schema["type"] = schema["type"] or common_type(implied or set(map(type_of, schema.get("enum", ()))))
        if schema["type"] == "string" and "enum" in schema:  # YAML reads an unquoted 1 as a number
            schema["enum"] = [one if isinstance(one, str) else json.dumps(one) for one in schema["enum"]]
        return schema

    def _target(self, reference: str) -> Any:
        address, _, pointer = reference.partition("#")
        if address or pointer[:1] not in ("", "/"):
            return None
        target = self._document
        for step in unquote(pointer).split("/")[1:]:
            keyed = {str(n): inner for n, inner in enumerate(target)} if isinstance(target, list) else mapping(target)
            target = keyed.get(step.replace("~1", "/").replace("~0", "~"))
        return target

    def _choices(self, kind: str, values: list[Any] | None, place: str) -> str:
        """Return the text of the Choices field, or nothing if the field cannot hold these values."""
        text = write_choices(values or ())
        try:
            if text and kind and len(text) <= MAX_TEXT and text.encode():
                input_type(Block(kind="input", values={"type": kind, "choices": text}))
                return text
        except (TeachbackError, UnicodeError):
            pass
        if text:
            self._outline.note("The choices of these inputs do not fit the field, and are in their Meaning", place)
        return ""

    def _details(
        self, schema: Schema, place: str, depth: int, typed: bool = False, listed_choices: bool = False
    ) -> list[str]:
        """Return the phrases for a schema's rules and contents, less what the Type and Choices fields say."""
        self._name_unread(schema, place)
        said = [f"one of {', '.join(map(_shown, schema['enum']))}"] if schema.get("enum") and not listed_choices else []
        said += [words.format(_shown(schema[key])) for key, words in _RULES.items() if schema.get(key) is not None]
        said += ["with no repeats"] * (schema.get("uniqueItems") is True)
        values = mapping(schema.get("additionalProperties"))
        if not depth:
            if schema["properties"] or schema.get("items") or schema.get("anyOf") or values:
                self._outline.note(f"What lies more than {DEPTH} levels deep is not described", place.split(".")[0])
            return said
        if forms := [self.describe(form, place, depth - 1) for form in schema.get("anyOf", ())]:
            said.append(f"either {' or '.join(f'({form})' for form in forms)}")
        if schema.get("items"):
            items = self.resolve(schema["items"], place)
            inner = depth - (not items["properties"])
            if typed and items["type"] != "array":
                each = ", ".join([_description(items, True), *self._details(items, place, inner, True, listed_choices)])
            else:
                each = self.describe(items, place, inner)
            said += [f"each item: {each}"] if (each := each.strip(", ")) else []
        if keys := [self._key(name, schema, place, depth - 1) for name in schema["properties"]]:
            said.append(f"with the key{'s' * (len(keys) > 1)} {', '.join(keys)}")
        if values:
            said.append(f"with any keys ({self.describe(values, place, depth - 1)})")
        return said

    def _key(self, name: str, owner: Schema, place: str, depth: int) -> str:
        words = [self.describe(owner["properties"][name], f"{place}.{name}", depth)]
        words += ["optional"] * (bool(owner["required"]) and name not in owner["required"])
        return f"{name} ({'; '.join(filter(None, words))})" if any(words) else name

    def _name_unread(self, schema: Schema, place: str) -> None:
        for key in schema:
            if key == "xml" or key.startswith("x-"):
                self._outline.note("These extensions of the schemas were left out", key)
            elif key not in _READ:
                self._outline.note(f"A block has no place for the schema's “{key}”", place)


def _plain(schema: Schema) -> Schema:
    """Return a schema's own keywords in their usual forms."""
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    kind, values = prose(schema.get("type")).lower(), listed(schema.pop("enum", None))
    if kind == "null" or None in values:
        schema["nullable"] = True
    if values := [value for value in values if value is not None]:
        schema["enum"] = values
    if schema.get("format") in ("int32", "int64", "float", "double"):  # Python's numbers have no width
        del schema["format"]
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema.pop("items")
    for bound in ("Minimum", "Maximum"):  # OpenAPI 3.0 marks a bound as exclusive with a flag
        if isinstance(schema.get(f"exclusive{bound}"), bool) and schema.pop(f"exclusive{bound}"):
            schema[f"exclusive{bound}"] = schema.pop(bound.lower(), None)
    return schema | {"type": "" if kind == "null" else kind}


def _merged(parts: list[Schema]) -> Schema:
    """Return one schema with the properties of all. For any other keyword, the last part that has it wins."""
    return {key: value for part in parts for key, value in part.items()} | {
        "type": next((part["type"] for part in reversed(parts) if part.get("type")), ""),
        "properties": {name: inner for part in parts for name, inner in mapping(part.get("properties")).items()},
        "required": [name for part in parts for name in listed(part.get("required")) if isinstance(name, str)],
    }


def _either(forms: list[Schema]) -> Schema:
    """Return one schema for alternatives. Null makes it nullable, and alternative constants become its choices."""
    real = [form for form in forms if not form.get("nullable") or form["type"] or form.get("anyOf")]
    nullable = {"nullable": True} if any(form.get("nullable") for form in forms) else {}
    if len(real) < 2:
        return (real[0] if real else {}) | nullable
    if all("enum" in form for form in real):
        told = [f"{', '.join(map(_shown, f['enum']))}: {text}" for f in real if (text := prose(f.get("description")))]
        return {"enum": [value for form in real for value in form["enum"]], "description": "; ".join(told)} | nullable
    return {"type": common_type({form["type"] for form in real}), "anyOf": real} | nullable


def _description(schema: Schema, continued: bool) -> str:
    text = prose(schema.get("description"))
    return re.sub(r"(?<!\.)\.\Z", "", text) if continued else text


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
