"""The checks between a writer's reply and the review queue."""

from dataclasses import dataclass

from blocks import spec
from blocks.project import Project
from blocks.requirements import SpecRequirements, demands
from blocks.settings import tool_inputs
from blocks.support.errors import TeachbackError
from builder.authoring.replies import extract_module
from builder.curation.drafts import Draft
from builder.curation.outline import read_outline
from builder.curation.papers import Paper
from golden.adapters import module as modules
from golden.catalog.origins import Origin, Rule
from golden.catalog.verification import verify_item
from golden.leaks import LeakScreen
from students.inspection import inspect
from students.inspection.findings import errors

TRIED = 20  # items
NO_MODULE = "The reply holds no Python code block with a class Environment."
LEAK = "The JSON quotes one of the module's own tasks. Describe the tasks in general terms only."


class Refused(Exception):
    def __init__(self, failures: list[str]) -> None:
        self.failures = failures


@dataclass(frozen=True)
class Vetted:
    project: Project
    module: str
    origin: Origin


def vet(draft: Draft, reply: str) -> Vetted:
    """Raises `Refused` with all that the writer should put right."""
    try:
        outline = read_outline(reply)
        project = outline.project()
    except TeachbackError as error:
        raise Refused([str(error)]) from error
    paper, rules, failures = Paper(draft.paper), [], []
    for claim in outline.rules:
        known = tuple(tool for tool in claim.tools if tool in tool_inputs(project))
        if found := paper.locate(Rule(rule=claim.rule, passage=claim.passage, tools=known)):
            rules.append(found)
        else:
            failures.append(f"This passage is not in the paper word for word, or is too short: “{claim.passage[:300]}”")
    if (module := extract_module(reply)) is None:
        raise Refused([NO_MODULE, *failures])
    findings = inspect(module, tools=tool_inputs(project), demands=SpecRequirements(lookups=demands(project).lookups))
    if failures := [finding.message for finding in errors(findings)] + failures:
        raise Refused(failures)

    benchmark = modules.ModuleBenchmark(draft.name, module, 0, modules.draw(module, draft.size, 0))
    if LeakScreen([benchmark]).screen_text(spec.render(project)):
        raise Refused([LEAK])
    verdicts = [verify_item(benchmark, item) for item in benchmark.items[:TRIED]]
    if (
        len(failed := [f"{verdict.reason} {verdict.detail}".strip() for verdict in verdicts if verdict.failed])
        > len(verdicts) / 2
    ):
        raise Refused([f"{len(failed)} of {len(verdicts)} items fail verification. {failed[0]}"])
    origin = Origin(
        kind="paper",
        file=draft.file,
        size=draft.size,
        writer=draft.writer,
        rules=tuple(rules),
        departures=outline.departures,
        warnings=tuple(finding.message for finding in findings),
    )
    return Vetted(project, module, origin)
