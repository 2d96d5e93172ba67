"""The next prompt for a draft, within its writer's context.

A paper that fits goes in whole. A longer one is read in parts: the writer picks passages from each, code keeps those
that really are in the paper, and the draft is written from them.
"""

import re

from blocks.support.errors import TeachbackError
from builder.curation.drafts import Draft, Exchange
from builder.curation.papers import Paper, split
from builder.curation.prompts import drafting_prompt, reading_prompt
from golden.catalog.origins import Rule

BYTES_PER_TOKEN = 3  # cautious: English prose has about four
LONGEST_REPLY = 16_000  # tokens
FAILURES_ROOM = 3_000  # bytes
MOST_PARTS = 24


def reply_tokens(draft: Draft) -> int:
    return min(LONGEST_REPLY, draft.context // 4)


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
    if not text:
        raise TeachbackError(
            f"{draft.writer} quoted nothing that is in {draft.file}. Discard this import and try again with a focus."
        )
    failures = [failure.encode()[: FAILURES_ROOM // 6 - 4].decode(errors="ignore") for failure in draft.failures[:6]]
    earlier = draft.exchanges[-1].reply or "" if failures else ""
    prompt = drafting_prompt(text, bool(to_read), draft.focus, failures, earlier)
    if _size(prompt) > _prompt_room(draft):
        prompt = drafting_prompt(text, bool(to_read), draft.focus, failures, "")
    return Exchange(prompt=prompt)


def excerpts(paper: Paper, reply: str, room: int) -> str:
    kept = ""
    for passage in re.split(r"\n\s*\n", reply):
        found = paper.locate(Rule(rule="", passage=re.sub(r"^\s*\d+[.)] ", "", passage)))
        if found and _size(longer := f"{kept}{found.passage}\n\n") <= room:
            kept = longer
    return kept


def _prompt_room(draft: Draft) -> int:
    return (draft.context - reply_tokens(draft)) * BYTES_PER_TOKEN


def _paper_room(draft: Draft) -> int:
    """It leaves space for a repair, which shows the earlier reply and why it was refused."""
    instructions = _size(drafting_prompt("", True, draft.focus, [""], " "))
    return _prompt_room(draft) - instructions - FAILURES_ROOM - reply_tokens(draft) * BYTES_PER_TOKEN


def _size(text: str) -> int:
    return len(text.encode())
