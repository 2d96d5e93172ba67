"""Keys live in environment variables. This module reads them, and finds one that is about to be stored."""

import os
import re
from collections.abc import Collection, Iterator
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from blocks.support.errors import TeachbackError

KEY = "{key}"  # stands for the key in an address
NAMES_A_SECRET = re.compile(r"auth(?!or\b)|cookie|secret|password|credential|(key|token)$", re.IGNORECASE)
_SURELY_SECRET = re.compile(r"api[-_]?key|secret|password|authorization|access[-_]token", re.IGNORECASE)
_HARMLESS = re.compile(r"cache_key|idempotency.key|(bos|eos|pad|stop)_token", re.IGNORECASE)
_LIKE_A_KEY = re.compile(
    r"(?<![\w-])((sk|pk|rk|gsk|hf|xai|tml|key)[-_]|AIza|eyJ)[\w-]{12,}"
    r"|^\s*([Bb]earer|Basic) \S+\s*$|://[^/\s:]+:[^/\s]+@|[?&][\w-]*(key|token|secret|sig)="
)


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


def refuse_key_in_address(url: str, owner: str, variables: Collection[str | None]) -> None:
    parts = urlsplit(url)
    if _LIKE_A_KEY.search(unquote(f"{parts.path}#{parts.fragment}")) or _quotes_a_key(unquote(url), variables):
        raise TeachbackError(
            f"The address of {owner} seems to hold a key, which would be stored. Write {KEY} in its place, "
            "and name the key's variable in key_variable."
        )


def holds_a_key(value: Any, variables: Collection[str | None]) -> bool:
    """Return whether any text in a JSON value is named like a secret, looks like one, or is one of this process's."""
    for name, text in _texts(value, ""):
        named = NAMES_A_SECRET.search(name) and not _HARMLESS.search(name) and len(text) >= 8
        if named or _SURELY_SECRET.search(name) or _LIKE_A_KEY.search(text) or _quotes_a_key(text, variables):
            return True
    return False


def _quotes_a_key(text: str, variables: Collection[str | None]) -> bool:
    secret = ("KEY", "TOKEN", "SECRET", "PASSWORD")
    own = (value.strip() for name, value in os.environ.items() if name.upper().endswith(secret) or name in variables)
    return any(len(key) >= 12 and is_secret(key) and key in text for key in own)


def _texts(value: Any, name: str) -> Iterator[tuple[str, str]]:
    """Yield each text in a JSON value, after the name of its field, or of a secret field that it is within."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _texts(inner, name if NAMES_A_SECRET.search(name) else key)
    elif isinstance(value, list):
        for inner in value:
            yield from _texts(inner, name)
    elif isinstance(value, str):
        yield name, value
