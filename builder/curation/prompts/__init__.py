"""All that a benchmark's writer reads."""

from dataclasses import replace

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from blocks import spec
from blocks.project import Project
from blocks.requirements import SpecRequirements, demands
from builder.authoring.prompts import author_prompt
from students.types import Limits

_jinja = Environment(
    loader=ChoiceLoader([PackageLoader("builder.curation", "prompts"), PackageLoader("builder.authoring", "prompts")]),
    undefined=StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)


def reading_prompt(part: str, number: int, parts: int, words: int, focus: str) -> str:
    return _jinja.get_template("read.jinja").render(part=part, number=number, parts=parts, words=words, focus=focus)


def exam_requirements(project: Project) -> SpecRequirements:
    """Return what a project asks of its exam: what it asks of an author, but with a reference solution and no judge."""
    return replace(demands(project), rubrics={}, imitated=True)


def exam_prompt(project: Project, failures: list[str], earlier: str) -> str:
    """It holds all that an author is sent. With `failures` it asks for a repair, and is still complete in itself."""
    brief = author_prompt(spec.render(project), Limits(), exam_requirements(project))
    return _jinja.get_template("exam.jinja").render(
        brief=brief, demands=demands(project), failures=failures, earlier=earlier
    )


def drafting_prompt(paper: str, excerpts: bool, focus: str, failures: list[str], earlier: str) -> str:
    """With `failures` it asks for a repair, and is still complete in itself."""
    return _jinja.get_template("draft.jinja").render(
        paper=paper, excerpts=excerpts, focus=focus, failures=failures, earlier=earlier, **Limits().model_dump()
    )
