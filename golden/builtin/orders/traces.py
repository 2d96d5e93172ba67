"""Grading tool traces that were recorded elsewhere."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from blocks.support.errors import TeachbackError
from blocks.support.files import read_json_lines, validate
from golden.benchmark import Benchmark
from golden.builtin.orders.desk import OrderBenchmark
from golden.builtin.orders.rows import matched_rows
from golden.catalog.revised import Revised
from students.loop import perform
from students.rendering.formats import call_from_json


class _Step(BaseModel):
    name: str
    arguments: Any = None


class _Trace(BaseModel):
    question_line: int
    tool_trace: list[_Step]


def grade_traces(benchmark: Benchmark, path: Path) -> list[dict[str, Any]]:
    """Calls are replayed, whatever outputs they claim. Excluded questions are graded too."""
    if isinstance(benchmark, Revised):
        benchmark = benchmark.source
    if not isinstance(benchmark, OrderBenchmark):
        raise TeachbackError(f"{benchmark.name} is not graded by its tool traces.")
    graded = []
    for number, line in read_json_lines(path):
        trace = validate(_Trace, line, f"{path}, line {number}")
        if not 1 <= trace.question_line <= len(benchmark.items):
            raise TeachbackError(f"{path}, line {number}: question_line runs from 1 to {len(benchmark.items)}.")
        item = benchmark.items[trace.question_line - 1]
        calls = [call_from_json(step.name, step.arguments) for step in trace.tool_trace]
        for call in calls:
            call.output = perform(benchmark.open(item), call)
        graded.append(
            {
                "question_line": trace.question_line,
                "matched_lines": matched_rows(benchmark.rows[item.id], calls),
                "total_lines": len(benchmark.rows[item.id]),
                "calls": [call.model_dump(exclude={"fault"}) for call in calls],
            }
        )
    return graded
