"""What a command's PROJECT may name."""

from pathlib import Path

from blocks.templates import open_project
from builder.contest import read_contest
from builder.contest.subject import ALONE, Subject


def subject(name: str | None) -> Subject:
    """A project file or a template, with the default settings; or a contest file's project, with its own."""
    if name is None:
        return Subject()
    if name.lower().endswith(".toml"):
        contest = read_contest(Path(name))
        return Subject.planned(contest, open_project(contest.project))
    return Subject.planned(ALONE, open_project(name))
