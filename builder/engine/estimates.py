"""What a run is likely to spend on models, and the cap that follows from that."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from students.policies.hosted.settings import Endpoint
from students.policies.hosted.spending import Cap, Spend
from students.types import Limits

CHARACTERS_PER_TOKEN = 4
SHORT_MODULE, LONG_MODULE = 1_600, 4_800  # tokens. The recorded replies have 6,400 to 19,100 characters
SHORT_PROMPT, SHORT_REPLY = 500, 50  # tokens in one request of a player, a judge or a simulated user
LONGEST_REQUEST = 100_000  # bytes, each of which a request sets aside as a token

Tokens = tuple[float, float]  # prompt tokens and reply tokens


@dataclass(frozen=True)
class Use:
    """What a model spends in one role, if all goes quickly and if it runs to its limits."""

    role: str
    model: str
    low: Spend
    high: Spend
    request: Spend  # the most that one request sets aside, for which a cap must leave room


def use(role: str, endpoint: Endpoint, low: Tokens, high: Tokens, longest_reply: int = 0) -> Use:
    least, most = (endpoint.spend(*map(math.ceil, tokens)) for tokens in (low, high))
    request = endpoint.spend(LONGEST_REQUEST, max(longest_reply, endpoint.max_reply_tokens))
    return Use(role, endpoint.model, least, most, request)


def writer(author: Endpoint, prompt: float, fewest: int, most: int) -> Use:
    """The range runs from `fewest` short modules, to `most` replies that are each at their limit."""
    low = (fewest * prompt, fewest * min(SHORT_MODULE, author.max_reply_tokens))
    high = (most * prompt + (most - fewest) * LONG_MODULE, most * author.max_reply_tokens)
    return use("authors", author, low, high, author.reply_ceiling)


def player(role: str, endpoint: Endpoint, limits: Limits, fewest: float, most: float) -> Use:
    return use(role, endpoint, *in_play(limits, fewest, most), limits.max_tokens)


def in_play(limits: Limits, fewest: float, most: float) -> tuple[Tokens, Tokens]:
    """An episode takes from two short requests, to one for each call with the conversation half full on average."""
    calls, tokens = limits.max_calls, limits.max_tokens
    low = (fewest * min(2 * SHORT_PROMPT, tokens / 2), fewest * min(2 * SHORT_REPLY, tokens))
    return low, (most * calls * tokens / 2, most * tokens)


def completed(cap: Cap, uses: Sequence[Use], spent: Spend | None = None) -> Cap:
    """Return the user's cap, with the high estimate for whatever it does not hold."""
    if cap.cost is None and cap.tokens is not None:  # it holds every token
        return cap
    high = sum((one.high for one in uses), spent or Spend())
    cost = high.cost and math.ceil(100 * (high.cost + max((one.request.cost for one in uses), default=0))) / 100
    tokens = high.unpriced and high.unpriced + max((one.request.unpriced for one in uses), default=0)
    return Cap(
        cost=(cost or None) if cap.cost is None else cap.cost,
        tokens=(tokens or None) if cap.tokens is None else cap.tokens,
    )


def describe(uses: Sequence[Use], cap: Cap) -> str:
    """Say what these uses should cost, and at what cap their run pauses."""
    sentences = []
    if priced := [one for one in uses if one.high.cost]:
        roles = list(dict.fromkeys(one.role for one in priced))
        shares = [f"{dollars([one for one in priced if one.role == role])} for {role}" for role in roles]
        sentences.append(f"Endpoints should cost {f'{dollars(priced)}: ' * (len(roles) > 1)}{', '.join(shares)}.")
    if free := dict.fromkeys(one.model for one in uses if one.high.unpriced and not one.high.cost):
        sentences.append(f"No price is set for {', '.join(free)}, so tokens are counted there.")
    limits = [f"${cap.cost:,.2f}"] if cap.cost is not None else []
    limits += [f"{cap.tokens:,} tokens" + " with no price" * bool(limits)] if cap.tokens is not None else []
    return " ".join(sentences + [f"The run pauses at its cap of {' or '.join(limits)}."] * bool(limits))


def dollars(uses: Sequence[Use]) -> str:
    low, high = sum(one.low.cost for one in uses), sum(one.high.cost for one in uses)
    return "less than $0.01" if high < 0.01 else f"${low:,.2f} to ${high:,.2f}"
