"""A module's services inside an export: its data and rubrics as files, and models named by environment variables."""

import json
import os
import re
import urllib.request
from functools import lru_cache
from http.client import HTTPException
from importlib.resources.abc import Traversable

from students.environments.services import Ask, Services
from students.types import EnvironmentFault

DATA, SETTINGS = "data.sqlite", "services.json"
TIMEOUT = 600  # seconds


def stored(services: Services) -> dict[str, bytes]:
    """The files that an export needs for these services, by name."""
    settings = {"rubrics": dict(services.rubrics), "user_description": services.user_description}
    files = {DATA: services.data, SETTINGS: json.dumps(settings, indent=2).encode() * any(settings.values())}
    return {name: content for name, content in files.items() if content}


def restored(package: Traversable) -> Services:
    data, settings = (file.read_bytes() if (file := package / name).is_file() else b"" for name in (DATA, SETTINGS))
    user = _model("USER") if os.environ.get("USER_BASE_URL") else None
    return Services(data, judge=_model("JUDGE"), user=user, **json.loads(settings or "{}"))


def _model(role: str) -> Ask:
    return lambda messages, pattern: _reply(role, json.dumps(messages), pattern)


@lru_cache(4096)  # an export grades by replaying the episode, which would ask everything again
def _reply(role: str, messages: str, pattern: str) -> str:
    address, model, key = (os.environ.get(f"{role}_{name}", "") for name in ("BASE_URL", "MODEL", "API_KEY"))
    if not address.startswith(("http://", "https://")) or not model:
        raise EnvironmentFault(f"Set {role}_BASE_URL and {role}_MODEL for an OpenAI-compatible server.")
    body = json.dumps({"model": model, "messages": json.loads(messages)}).encode()
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {key or 'none'}"}
    try:
        request = urllib.request.Request(f"{address.rstrip('/')}/chat/completions", body, headers)
        with urllib.request.urlopen(request, timeout=TIMEOUT) as response:
            reply = str(json.load(response)["choices"][0]["message"]["content"] or "")
    except (OSError, HTTPException, ValueError, LookupError, TypeError) as error:
        raise EnvironmentFault(f"{model} gave no reply: {error}") from None
    if not re.search(pattern, reply):
        raise EnvironmentFault(f"{model} did not reply in the form that was asked for.")
    return reply
