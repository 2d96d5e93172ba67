"""All that an author ever reads: the contract, the spec, and what came of its own earlier replies."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from blocks.requirements import SpecRequirements
from students.environments.sandbox import MAX_SECONDS
from students.inspection.gaps import GAPS
from students.types import Limits

TEMPLATES = Environment(
    loader=PackageLoader("builder.authoring", "prompts"),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.globals |= {"gaps": [gap.advice for gap in GAPS], "seconds": MAX_SECONDS}


def author_prompt(spec: str, limits: Limits, demands: SpecRequirements) -> str:
    return TEMPLATES.get_template("author.jinja").render(spec=spec, demands=demands, **limits.model_dump())


def repair_prompt(spec: str, limits: Limits, earlier: str, failures: list[str], demands: SpecRequirements) -> str:
    """Complete in itself, so that it can be pasted into a new chat."""
    template = TEMPLATES.get_template("repair.jinja")
    return template.render(spec=spec, earlier=earlier, failures=failures, demands=demands, **limits.model_dump())


def workbench_prompt(spec: str, limits: Limits, demands: SpecRequirements, **bench: object) -> str:
    return TEMPLATES.get_template("workbench.jinja").render(spec=spec, demands=demands, **bench, **limits.model_dump())
