"""How to reach a hosted model."""

import os
import re
from typing import Any, Literal
from urllib.parse import quote, urlsplit

from pydantic import Field, field_validator, model_validator

from blocks.errors import TeachbackError
from blocks.files import Strict

_KEY = "{key}"  # stands for the key in an address
_LIKE_A_KEY = re.compile(r"/((sk|pk|rk|gsk|hf|xai|key)[-_]|AIza)[\w-]{12,}")


class Endpoint(Strict):
    """An OpenAI-compatible chat endpoint. It holds the name of the key's variable, never the key."""

    base_url: str
    model: str = Field(min_length=1)
    key_variable: str | None = None  # None for a server that needs no key
    tool_calls: Literal["native", "text"] = "native"  # "text" for servers that ignore `tools`
    temperature: float | None = Field(default=None, ge=0, le=2)  # None: the server's own for authors, 0 for play
    max_reply_tokens: int = Field(default=16_000, ge=1)
    input_price: float = Field(default=0, ge=0)  # per million tokens, in the currency of the cost cap
    output_price: float = Field(default=0, ge=0)
    concurrency: int = Field(default=4, ge=1, le=256)
    timeout: float = Field(default=600, gt=0)  # seconds for one request
    retries: int = Field(default=4, ge=0, le=10)

    @model_validator(mode="before")
    @classmethod
    def _without_the_key(cls, values: Any) -> Any:
        """Some gateways take the key in the path. It is put back for each request."""
        if isinstance(values, dict) and isinstance(url := values.get("base_url"), str):
            key = os.environ.get(str(values.get("key_variable")), "").strip()
            if _is_secret(key) and len(key) >= 8:
                return values | {"base_url": url.replace(key, _KEY).replace(quote(key, safe=""), _KEY)}
        return values

    @field_validator("base_url")
    @classmethod
    def _plain_url(cls, url: str) -> str:
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("must start with http:// or https://")
        if parts.username or parts.password or parts.query:
            raise ValueError("must hold no password or query; put the key in an environment variable")
        return url.strip()

    @field_validator("key_variable")
    @classmethod
    def _a_name_not_a_key(cls, name: str | None) -> str | None:
        if name and not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,63}", name):
            raise ValueError("must be the name of an environment variable in capitals, like MY_API_KEY, not the key")
        return name or None

    def key(self) -> str | None:
        if self.key_variable is None:
            return None
        if not (key := os.environ.get(self.key_variable, "").strip()):
            raise TeachbackError(
                f"The variable {self.key_variable} is not set. It should hold the key for {self.model}."
            )
        return key

    def _address(self) -> str:
        return self.base_url.replace(_KEY, quote(self.key() or "", safe=""))

    def _refuse_key_in_address(self) -> None:
        """Call this before storing an endpoint. It catches a key that `key_variable` does not account for."""
        keys = (value for name, value in os.environ.items() if name.endswith(("KEY", "TOKEN")) and len(value) >= 12)
        if _LIKE_A_KEY.search(urlsplit(self.base_url).path) or any(_is_secret(k) and k in self.base_url for k in keys):
            raise TeachbackError(
                f"The address of {self.model} seems to hold a key, which would be stored. Write {_KEY} in its place, "
                "and name the key's variable in key_variable."
            )


def _is_secret(key: str | None) -> bool:
    """Local servers take stand-ins like `anything` or `not-needed`, which may occur in an author's reply."""
    return not re.fullmatch(r"[a-z_-]{0,19}", key or "")
