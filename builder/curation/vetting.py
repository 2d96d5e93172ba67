"""The checks between a writer's reply and the review queue."""

from dataclasses import dataclass

from blocks import spec
from blocks.data import texts
from blocks.project import Project, loads
from blocks.requirements import SpecRequirements, demands
from blocks.settings import tool_inputs
from blocks.support.errors import TeachbackError
from builder.authoring.replies import extract_module
from builder.curation.drafts import Draft
from builder.curation.outline import read_outline
from builder.curation.papers import Paper
from builder.curation.prompts import exam_requirements
from golden.adapters import module as modules
from golden.catalog.origins import Origin, Rule, data_of
from golden.catalog.verification import verify_item
from golden.leaks import LeakScreen
from students.environments.services import Services
from students.inspection import inspect
from students.inspection.findings import errors

TRIED = 20  # items
NO_MODULE = "The reply holds no Python code block with a class Environment."
ALIKE = "Most seeds give the same task with the same solution. Each seed is one test item, so they must differ."
LEAK = "The JSON quotes one of the module's own tasks. Describe the tasks in general terms only."
SPEC_WORDING = "Some of the tasks stand in the spec or its data, which every author sees. Word them in your own way."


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
    return _vet_exam(draft, reply) if draft.project else _vet_paper(draft, reply)


def check_module(module: str, project: Project, origin: Origin) -> Origin:
    """Inspect a drafted module, screen its project against its items and verify the first of them.

    It returns the origin with inspection's warnings, or raises `Refused`.
    """
    exam, data = origin.kind == "exam", data_of(project)
    asked = exam_requirements(project) if exam else SpecRequirements(lookups=demands(project).lookups)
    services = Services(data, user_description=asked.user)
    findings = inspect(module, tools=tool_inputs(project), demands=asked, services=services)
    if failures := [finding.message for finding in errors(findings)]:
        raise Refused(failures)

    tasks = modules.draw(module, origin.size, origin.seed, data)
    benchmark = modules.ModuleBenchmark("the draft", module, origin.seed, tasks, data)
    screen = LeakScreen([benchmark])
    if screen.screen_text(spec.render(project)) or (data and screen.screen_data(texts(data))):
        raise Refused([SPEC_WORDING if exam else LEAK])
    verdicts = [verify_item(benchmark, item) for item in benchmark.items[:TRIED]]
    if len({verdict.signature for verdict in verdicts if not verdict.failed}) < len(verdicts) / 2:
        failed = [f"{verdict.reason} {verdict.detail}".strip() for verdict in verdicts if verdict.failed]
        raise Refused([f"{len(failed)} of {len(verdicts)} items fail verification. {failed[0]}" if failed else ALIKE])
    return origin.model_copy(update={"warnings": tuple(finding.message for finding in findings)})


def _vet_exam(draft: Draft, reply: str) -> Vetted:
    if (module := extract_module(reply)) is None:
        raise Refused([NO_MODULE])
    project = loads(draft.project)
    origin = Origin(kind="exam", file=draft.file, size=draft.size, writer=draft.writer, project_id=draft.project_id)
    return Vetted(project, module, check_module(module, project, origin))


def _vet_paper(draft: Draft, reply: str) -> Vetted:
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
    origin = Origin(
        kind="paper",
        file=draft.file,
        size=draft.size,
        writer=draft.writer,
        rules=tuple(rules),
        departures=outline.departures,
    )
    try:
        origin = check_module(module, project, origin)
    except Refused as refused:
        failures = refused.failures + failures
    if failures:
        raise Refused(failures)
    return Vetted(project, module, origin)
