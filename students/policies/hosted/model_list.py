"""Asking a server which models it has."""

import json

import httpx2
import openai

from students.policies.hosted import refusals
from students.policies.hosted.chat import EndpointFailure, key_refused
from students.policies.hosted.connection import Connection
from students.policies.hosted.settings import Endpoint

SECONDS = 15


def model_names(endpoint: Endpoint) -> list[str]:
    """The names that the endpoint's server lists, sorted. The endpoint's own `model` plays no part."""
    connection = Connection(endpoint.model_copy(update={"timeout": min(endpoint.timeout, SECONDS)}))
    options: openai.RequestOptions = {"params": {"limit": 1000}} if endpoint.own_api == "anthropic" else {}  # one page
    try:
        with connection.client as client:
            listed = json.loads(client.get("models", cast_to=httpx2.Response, options=options).text)["data"]
        names = {connection.scrub(model["id"], placeholders=False) for model in listed or ()}
    except openai.APIConnectionError:
        raise EndpointFailure(f"Cannot connect to {endpoint.base_url}.") from None
    except openai.APIStatusError as error:
        if refusals.bad_key(error.status_code, error.response.text):
            raise key_refused(endpoint, error.status_code) from None
        raise EndpointFailure(f"{endpoint.base_url} gave no list of models ({error.status_code}).") from None
    except (ValueError, LookupError, TypeError):
        raise EndpointFailure(f"{endpoint.base_url} answered, but not with a list of models.") from None
    return sorted(name.removeprefix("models/") if endpoint.preset == "gemini" else name for name in names)
