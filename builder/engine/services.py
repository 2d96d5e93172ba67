"""What a run's modules get from the host. A judge's and a user's replies are stored, and count against the cap."""

import re
from collections.abc import Callable
from functools import cache, lru_cache

from blocks.data import merged
from blocks.project import loads
from blocks.requirements import SpecRequirements, demands
from blocks.support.hashing import content_hash
from builder.engine.shared_ledger import SharedLedger
from builder.store import replies, runs
from students.environments.services import Ask, Services
from students.policies.hosted.settings import Endpoint
from students.policies.hosted.spending import Ledger
from students.rendering.formats import split_thinking
from students.types import EnvironmentFault

_TRIES = 2  # at a reply in the form that was asked for


def offered(asked: SpecRequirements, judge: Ask | None = None, user: Ask | None = None) -> Services:
    return Services(merged(*asked.data) if asked.data else b"", asked.rubrics, judge, user, asked.user)


def services_of(
    run_id: str, ledger: Ledger | None = None, failure: type[Exception] | None = EnvironmentFault
) -> Services:
    """An endpoint's outage is raised as `failure`. The default fails just the episode, and None raises it as it is."""
    run = runs.get(run_id)
    if not run.project:
        return Services()
    account = cache(lambda: ledger or SharedLedger(run_id))
    judge, user = (
        _stored(run_id, Endpoint.model_validate(settings), account, failure)
        if (settings := run.settings.get(role))
        else None
        for role in ("judge", "user")
    )
    return offered(_demands_of(run.project), judge, user)


def fingerprint(run_id: str) -> str:
    """A hash of what the services add to a module's source in deciding an episode."""
    run = runs.get(run_id)
    asked, models = _demands_of(run.project), [run.settings.get(role) for role in ("judge", "user")]
    return content_hash((asked.data, asked.rubrics, asked.user, models))


def asking(endpoint: Endpoint, ledger: Callable[[], Ledger | None] = lambda: None) -> Ask:
    """Return a function that asks the endpoint. It makes its client at the first request, since most jobs make none."""
    from students.policies.hosted.chat import Chat, EndpointFailure  # openai is slow to import

    chat = cache(lambda: Chat(endpoint, ledger()))

    def ask(messages: list[dict[str, str]], pattern: str) -> str:
        for _ in range(_TRIES):
            said = chat().complete(list(messages), temperature=0)
            if said.cut_off:
                raise EndpointFailure(
                    f"The reply of {endpoint.model} was cut off by its max_reply_tokens or its context."
                )
            if re.search(pattern, reply := split_thinking(said.text)[1]):
                return reply
        raise EndpointFailure(f"{endpoint.model} did not reply in the form that was asked for: {reply[:200]!r}")

    return ask


def _stored(run_id: str, endpoint: Endpoint, ledger: Callable[[], Ledger], failure: type[Exception] | None) -> Ask:
    from students.policies.hosted.chat import EndpointFailure, KeyRefused

    fresh = asking(endpoint, ledger)

    def ask(messages: list[dict[str, str]], pattern: str) -> str:
        key = content_hash((endpoint.model, messages))
        try:
            return replies.get(run_id, key) or replies.keep(run_id, key, fresh(messages, pattern))
        except EndpointFailure as outage:
            if failure is None or isinstance(outage, KeyRefused):
                raise
            raise failure(str(outage)) from outage

    return ask


@lru_cache(4)
def _demands_of(project: str) -> SpecRequirements:
    return demands(loads(project))
