"""All that an author reads in a duel. No prompt names an author or a solver."""

from dataclasses import dataclass
from typing import Any

from builder.authoring.prompts import TEMPLATES
from students.types import Limits

DOMAINS = {
    "symbolic reasoning": "infer or apply formal rules over symbols, such as logic, algebra, grammars and ciphers.",
    "planning": "reach a goal through a sequence of actions under constraints, where early choices bind later ones.",
    "causal diagnosis": "find a hidden cause or fault by choosing what to observe and where to intervene.",
    "adversarial strategy": "beat an opponent that is part of the environment and reacts to the solver's moves.",
    "dynamic control": "steer a system that changes at every step, with delay, drift or feedback, to a target.",
}


@dataclass(frozen=True)
class Topic:
    """What one environment is to be about: one of `DOMAINS`, or a project's spec."""

    domain: str
    spec: str = ""
    audience: str = ""
    draw: int = 0
    draws: int = 1


def prompt(step: str, topic: Topic, limits: Limits, **parts: Any) -> str:
    """`step` is plan, code, review or counter. With `earlier` and `failures`, it asks for a repair."""
    values = {"topic": topic, "limits": limits, "domains": DOMAINS, "earlier": None} | parts
    return TEMPLATES.get_template(f"duel/{step}.jinja").render(values)
