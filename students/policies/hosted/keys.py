"""Keys live in environment variables. This module reads them, and finds one that is about to be stored."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from blocks.support.errors import TeachbackError
from blocks.support.walking import objects_in

KEY = "{key}"  # stands for the key in an address
NAMES_A_SECRET = re.compile(r"auth(?!or\b)|cookie|secret|password|credential|(key|token)$", re.IGNORECASE)
_SURELY_SECRET = re.compile(r"api[-_]?key|secret|password|authorization|access[-_]token", re.IGNORECASE)
_HARMLESS = re.compile(r"cache_key|idempotency.key|(bos|eos|pad|stop)_token", re.IGNORECASE)
_LIKE_A_KEY = re.compile(
    r"(?<![\w-])((sk|pk|rk|gsk|hf|xai|tml|key)[-_]|AIza|eyJ)[\w-]{12,}"
    r"|^\s*([Bb]earer|Basic) \S+\s*$|://[^/\s:]+:[^/\s]+@|[?&][\w-]*(key|token|secret|sig)="
)
# A key with no known prefix is a UUID, or a run of 20 or more letters and digits that has both.
_RANDOM = re.compile(r"(?i)[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|(?<![a-z\d])(?=[a-z]+\d|\d+[a-z])[a-z\d]{20}")
_AN_ID = re.compile(r"(\b|_)(id|identifier|organization|project)$", re.IGNORECASE)  # these are random too, and public


def variable_name(name: str | None) -> str | None:
    """Validate the name of a key's variable, where people paste the key itself."""
    if name and not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,63}", name):
        raise ValueError("must be the name of an environment variable in capitals, like MY_API_KEY, not the key")
    return name or None


def plain_url(url: str) -> str:
    """Validate a server's address."""
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("must start with http:// or https://")
    if parts.username or parts.password or parts.query:
        raise ValueError("must hold no password or query; put the key in an environment variable")
    return url.strip()


def without_the_key(values: Any) -> Any:
    """Return settings with `KEY` in place of their own key in `base_url`. Some gateways take the key in the path."""
    if isinstance(values, dict) and isinstance(url := values.get("base_url"), str):
        key = os.environ.get(str(values.get("key_variable")), "").strip()
        if is_secret(key) and len(key) >= 8:
            return values | {"base_url": url.replace(key, KEY).replace(quote(key, safe=""), KEY)}
    return values


def with_the_key(url: str, key: str | None) -> str:
    return url.replace(KEY, quote(key or "", safe=""))


def secret_in(variable: str, purpose: str) -> str:
    if not (secret := os.environ.get(variable, "").strip()):
        raise TeachbackError(f"The variable {variable} is not set. It should hold {purpose}.")
    if not fits_a_header(secret):
        raise TeachbackError(f"The variable {variable} must hold one line of ASCII: {purpose}.")
    return secret


def fits_a_header(value: str) -> bool:
    return value.isascii() and value.isprintable()


def is_secret(key: str | None) -> bool:
    """Local servers take stand-ins like `anything` or `not-needed`, which may occur in an author's reply."""
    return not re.fullmatch(r"[a-z_-]{0,19}", key or "")


def refuse_stored(server: Mapping[str, Any]) -> None:
    """Refuse a server's settings if they hold a key."""
    if found := list(_keys_in(server)):
        field, owner = found[0][0], hidden(server["model"] or "the server", (key for _, key in found if key))
        advice = {
            "base_url": f"Write {KEY} in its place, and name the key's variable in key_variable.",
            "headers": "Put it in an environment variable, and name that in header_variables.",
            "extra_body": "Take it out. A key can be sent in a header, whose variable is named in header_variables.",
        }.get(field, "Put it in an environment variable, and name that in key_variable.")
        raise TeachbackError(f"The {field} of {owner} seems to hold a key, which would be stored. {advice}")


def stored_in(settings: Any) -> list[str]:
    """Return the keys that an earlier release let into a run's settings, longest first, for an export to hide."""
    found = {key for server in objects_in(settings) if "base_url" in server for _, key in _keys_in(server)}
    return sorted((key for key in found if len(key) >= 8 and is_secret(key)), key=len, reverse=True)


def hidden(text: str, keys: Iterable[str]) -> str:
    """Return the text, which may be JSON, with `KEY` in place of each key."""
    for key in keys:
        text = text.replace(key, KEY).replace(json.dumps(key, ensure_ascii=False)[1:-1], KEY)
    return text


def _keys_in(server: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield each text that is one of this process's secrets, or is named or shaped like one, after its setting."""
    named = {server.get("key_variable"), *server.get("header_variables", {}).values()}
    own = [value.strip() for name, value in os.environ.items() if _holds_secrets(name) or name in named]
    own = [key for key in own if len(key) >= 12 and is_secret(key)]
    for field, value in server.items():
        for name, text in _texts(value, ""):
            yield from ((field, key) for key in own if key in text or key in unquote(text))
            if field == "base_url":
                parts = urlsplit(text)
                yield from (
                    (field, found[0]) for found in _LIKE_A_KEY.finditer(unquote(f"{parts.path}#{parts.fragment}"))
                )
            elif (
                field in ("headers", "extra_body")
                and _seems_secret(name, text)
                or field == "model"
                and _LIKE_A_KEY.match(text)
                and _RANDOM.search(text)
            ):
                yield field, text


def _holds_secrets(variable: str) -> bool:
    return bool(
        re.search(r"(KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL|AUTH)S?(_?\d+)?$|API_?KEY_(?!FILE)", variable.upper())
    )


def _seems_secret(name: str, text: str) -> bool:
    if _SURELY_SECRET.search(name) or _LIKE_A_KEY.search(text):
        return True
    named = NAMES_A_SECRET.search(name) and len(text) >= 8
    return not _HARMLESS.search(name) and bool(named or (_RANDOM.search(text) and not _AN_ID.search(name)))


def _texts(value: Any, name: str) -> Iterator[tuple[str, str]]:
    """Yield each text in a JSON value, after the name of its field, or of a secret field that it is within."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _texts(inner, name if NAMES_A_SECRET.search(name) else key)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _texts(inner, name)
    elif isinstance(value, str):
        yield name, value
