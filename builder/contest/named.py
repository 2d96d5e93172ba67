"""What the user may name as a project or as an environment, outside any run."""

from collections.abc import Callable
from pathlib import Path

from blocks.project import Project
from blocks.support.errors import TeachbackError
from blocks.support.files import read_text
from blocks.templates import open_project
from builder.contest import read_contest
from builder.contest.subject import ALONE, Subject
from students.environments.outside import Outside, is_outside
from students.environments.outside.inspecting import inspect_outside
from students.inspection.findings import Finding


def subject(name: str | Project | None) -> Subject:
    """A project, its file or a template, with the default settings; or a contest file's project, with its own."""
    if name is None:
        return Subject()
    if isinstance(name, str) and name.lower().endswith(".toml"):
        contest = read_contest(Path(name))
        return Subject.planned(contest) if contest.project else Subject(contest)
    return Subject.planned(ALONE, open_project(name) if isinstance(name, str) else name)


def inspect_named(
    environment: str, project: str | Project | None, python: str | None, tell: Callable[[str], None]
) -> list[Finding]:
    """Inspect a module's file, or `FRAMEWORK:NAME`. `tell` is given what the user should know before that starts."""
    against = subject(project)
    if is_outside(environment):
        if project and against.contest is ALONE:
            raise TeachbackError("An outside environment is held to no project. Only a contest file's limits apply.")
        tell((outside := Outside.parse(environment, python)).notice)
        return inspect_outside(outside, against.contest.limits, override=against.contest.inspection.override)
    if python:
        raise TeachbackError(f"A module runs in the sandbox. To run it in {python}, name it python:{environment}.")
    if cost := against.cost():
        tell(cost)
    return against.inspect(read_text(Path(environment)))
