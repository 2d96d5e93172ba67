"""The next prompt for a draft, within its writer's context, and the most that asking may cost.

A paper that fits goes in whole. A longer one is read in parts: the writer picks passages from each, code keeps those
that really are in the paper, and the draft is written from them.
"""

import math
import re

from blocks.project import loads
from blocks.support.errors import TeachbackError
from builder.curation.drafts import Draft, Exchange
from builder.curation.papers import Paper, split
from builder.curation.prompts import drafting_prompt, exam_prompt, reading_prompt
from golden.catalog.origins import Rule
from students.policies.hosted.spending import Cap, Spend

BYTES_PER_TOKEN = 3  # cautious: English prose has about four
LONGEST_REPLY = 16_000  # tokens
FAILURES_ROOM = 3_000  # bytes
MOST_PARTS = 24
TRIES = 3  # at a draft, each time that an endpoint is set to work


def reply_tokens(draft: Draft) -> int:
    return min(LONGEST_REPLY, draft.context // 4)


def cap(draft: Draft) -> Cap:
    """Return the most that one spell of work may spend: the readings that are left, and every try at its longest."""
    if draft.endpoint is None:
        return Cap(cost=0, tokens=0)
    reply, to_read = reply_tokens(draft), len(parts(draft))
    whole = draft.context - reply
    first = _size(_drafting_prompt(draft, draft.paper, False, [""], " "))
    longest = min(whole, (first + FAILURES_ROOM) // BYTES_PER_TOKEN + reply)
    unread = to_read - sum(exchange.reading and exchange.reply is not None for exchange in draft.exchanges)
    # Before a request is sent, the ledger sets a token aside for each of its bytes.
    prompts = [whole] * unread + [longest] * (TRIES - 1) + [longest * BYTES_PER_TOKEN + FAILURES_ROOM]
    most = sum((draft.endpoint.spend(prompt, reply) for prompt in prompts), Spend())
    return Cap(cost=most.cost, tokens=most.unpriced)


def promise(cap: Cap) -> str:
    limits = [f"${math.ceil(cap.cost * 100) / 100:,.2f}"] if cap.cost else []
    limits += [f"{cap.tokens:,} tokens that have no price"] if cap.tokens else []
    return f"Its {TRIES} tries are capped at {' and '.join(limits)}."


def parts(draft: Draft) -> list[str]:
    """What must be read before drafting: nothing, if the paper fits."""
    if _size(draft.paper) <= _paper_room(draft):
        return []
    cut = split(draft.paper, _prompt_room(draft) - _size(reading_prompt("", 100, 100, 10**6, draft.focus)))
    if len(cut) > MOST_PARTS:
        raise TeachbackError(
            f"{draft.file} would take {len(cut)} readings in a context of {draft.context:,} tokens, and the limit is "
            f"{MOST_PARTS}. Give only the sections that matter, or use a model with a larger context."
        )
    return cut


def next_exchange(draft: Draft) -> Exchange:
    to_read, read = parts(draft), [exchange.reply or "" for exchange in draft.exchanges if exchange.reading]
    share = _paper_room(draft) // max(1, len(to_read))
    if len(read) < len(to_read):
        words = min(share, reply_tokens(draft) * BYTES_PER_TOKEN) // 7
        prompt = reading_prompt(to_read[len(read)], len(read) + 1, len(to_read), words, draft.focus)
        return Exchange(prompt=prompt, reading=True)
    paper = Paper(draft.paper)
    text = "".join(excerpts(paper, reply, share) for reply in read) if to_read else draft.paper
    if to_read and not text:
        raise TeachbackError(
            f"{draft.writer} quoted nothing that is in {draft.file}. Discard this import and try again with a focus."
        )
    failures = [failure.encode()[: FAILURES_ROOM // 6 - 4].decode(errors="ignore") for failure in draft.failures[:6]]
    earlier = draft.exchanges[-1].reply or "" if failures else ""
    prompt = _drafting_prompt(draft, text, bool(to_read), failures, earlier)
    if _size(prompt) > _prompt_room(draft):
        prompt = _drafting_prompt(draft, text, bool(to_read), failures, "")
    return Exchange(prompt=prompt)


def excerpts(paper: Paper, reply: str, room: int) -> str:
    kept = ""
    for passage in re.split(r"\n\s*\n", reply):
        found = paper.locate(Rule(rule="", passage=re.sub(r"^\s*\d+[.)] ", "", passage)))
        if found and _size(longer := f"{kept}{found.passage}\n\n") <= room:
            kept = longer
    return kept


def _drafting_prompt(draft: Draft, text: str, excerpted: bool, failures: list[str], earlier: str) -> str:
    if draft.project:
        return exam_prompt(loads(draft.project), failures, earlier)
    return drafting_prompt(text, excerpted, draft.focus, failures, earlier)


def _prompt_room(draft: Draft) -> int:
    return (draft.context - reply_tokens(draft)) * BYTES_PER_TOKEN


def _paper_room(draft: Draft) -> int:
    """It leaves space for a repair, which shows the earlier reply and why it was refused."""
    instructions = _size(drafting_prompt("", True, draft.focus, [""], " "))
    return _prompt_room(draft) - instructions - FAILURES_ROOM - reply_tokens(draft) * BYTES_PER_TOKEN


def _size(text: str) -> int:
    return len(text.encode())
