"""A team's own test cases as a tool benchmark: a request, tools with their results, and the calls that are expected."""

from pathlib import Path

from golden.cases.benchmark import ToolCases
from golden.cases.case import Case


def load(name: str, path: Path) -> ToolCases:
    return ToolCases(name, [Case.model_validate_json(line) for line in path.read_bytes().splitlines()])
