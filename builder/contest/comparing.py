"""A contest between two versions of one environment, which says whether the edit teaches better."""

from pathlib import Path
from typing import Any, Literal

from blocks.project import Project
from blocks.support.errors import SetOption, TeachbackError
from blocks.support.files import read_text, validate
from builder.authoring.replies import extract_module
from builder.authoring.settings import AuthorSettings, FileAuthor, OutsideAuthor
from builder.contest import Contest, creation, located, read_contest
from builder.contest.stored import StoredContest
from builder.engine.benchmarks import benchmark_with
from builder.engine.stages import Result
from builder.store import runs
from builder.store.tables import Run
from students.environments.contract import load
from students.environments.outside import is_outside
from students.types import EnvironmentFault

OLD, NEW = "old", "new"

Verdict = Literal["better", "worse", "inconclusive", "refused"]


def planned(
    old: str, new: str, golden: str | None = None, project: str | None = None, python: str | None = None
) -> Contest:
    """Return the contest between two modules or outside environments, on default settings.

    `project` is a project or a template that both are held to, or a contest file, whose settings then apply.
    """
    authors = [_author(NEW, new, python), _author(OLD, old, python)]
    settings: dict[str, Any] = {"project": project or ""}
    if project and project.lower().endswith(".toml"):
        settings = dict(read_contest(Path(project), authors))
    if golden or not (settings["project"] or settings.get("golden")):
        settings["golden"] = [golden or _benchmark_for(old)]
    name = f"{Path(new).name} against {Path(old).name}"
    return between(settings | {"name": name}, *authors)


def between(settings: dict[str, Any], new: dict[str, Any], old: dict[str, Any]) -> Contest:
    """Return the contest that has these settings, but for its authors: `new` and `old`, with one environment each."""
    alone: dict[str, Any] = {
        "environments": 1,
        "drafts": 1,
        "repairs": 0,
        "workbench": None,
        "curricula": (),
        "draft_only": False,
    }
    alone |= {"students": (), "budgets": (), "hosted": (), "demonstrations": None, "controls": {"placebo": False}}
    return validate(
        Contest, settings | alone | {"authors": [new | {"name": NEW}, old | {"name": OLD}]}, "The comparison"
    )


def create(contest: Contest, project: Project | None = None, project_key: str | None = None) -> Run:
    """Store the comparison as a run. Its recipe is measured on the old version, whose students can then be reused."""
    return creation.create(contest, project, project_key, history={"reference": OLD})


def verdict(run_id: str, report: Any) -> Verdict | None:
    """Return the verdict on the new version against the old, from the run's report. None while there is none."""
    if any(s.error and s.key.lane.author == NEW and not Result.of(s).retry for s in runs.stages(run_id)):
        return "refused"
    label = StoredContest.of(runs.get(run_id)).golden[0].label
    found = [
        c.verdict for c in report.comparisons if (c.golden, c.first, c.second) == (label, NEW, OLD) and not c.withheld
    ]
    return found[0] if found and report.status == "done" else None


def _author(name: str, environment: str, python: str | None) -> dict[str, Any]:
    author: AuthorSettings
    if is_outside(environment):
        author = OutsideAuthor(name=name, environment=environment, python=Path(python) if python else None)
    else:
        author = FileAuthor(name=name, path=Path(environment))
    return located(author, Path()).model_dump()


def _benchmark_for(environment: str) -> str:
    """Find the benchmark that has a module's tools."""
    try:
        source = None if is_outside(environment) else extract_module(read_text(Path(environment)))
        tools = load(source).tools if source else ()
    except EnvironmentFault as fault:
        raise TeachbackError(f"{environment} does not load. {fault}") from fault
    if found := benchmark_with({tool.name: {one.name for one in tool.parameters} for tool in tools}):
        return found.name
    raise TeachbackError(f"No installed benchmark has the tools of {environment}.", SetOption("golden"))
