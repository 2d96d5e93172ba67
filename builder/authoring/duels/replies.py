"""Reading a plan or a review out of a reply."""

import re
from dataclasses import dataclass

from students.rendering.formats import split_thinking


@dataclass(frozen=True)
class Plan:
    design: str
    hint: str
    feasibility: str  # private: it goes to the author's own coding step and nowhere else


def read_plan(reply: str) -> Plan:
    return Plan(*(_section(reply, tag) for tag in ("plan", "hint", "feasibility")))


def plan_faults(reply: str) -> list[str]:
    return [f"The reply has no <{tag}> section." for tag in ("plan", "hint", "feasibility") if not _section(reply, tag)]


def review_faults(reply: str) -> list[str]:
    """Anything but a plain "accept" is a rejection."""
    verdict = re.findall(r"[a-z]+", _section(reply, "verdict").lower())
    if verdict in (["accept"], ["accepted"]):
        return []
    said = "rejected it" if verdict[:1] in (["reject"], ["rejected"]) else "gave no clear verdict"
    return [f"The reviewer {said}. {_section(reply, 'reasons')}".strip()]


def _section(reply: str, tag: str) -> str:
    """The last one, since a model may name the tags before it uses them."""
    found = re.findall(rf"<{tag}>((?:(?!<{tag}>).)*?)</{tag}>", split_thinking(reply)[1], re.S | re.I)
    return found[-1].strip() if found else ""
