"""What the app and the command line say of a benchmark."""

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel

from blocks.support.errors import TeachbackError
from builder.engine.benchmarks import catalog
from golden.benchmark import verified
from golden.builtin.orders import supchain
from golden.catalog.standing import Standing
from golden.catalog.verification import STEPS

Approval = Literal["not needed", "awaited", "void", "given"]


class Summary(BaseModel):
    name: str
    installed: bool = False
    verified: int = 0
    about: str = ""
    items: int = 0
    version: str | None = None
    approval: Approval = "not needed"
    model_labelled: int = 0  # verdicts that no person has confirmed
    private: bool = False  # redrawn from a seed of the user's
    problem: str | None = None  # why it cannot be opened


def summarise(name: str) -> Summary:
    """Summarise a benchmark. An error goes into `problem`, so that one broken benchmark does not hide the others."""
    summary = Summary(name=name)
    try:
        summary.about = catalog().describe(name)
        if origin := catalog().origin(name):
            summary.installed, summary.private = True, origin.seed != 0
            standing = catalog().standing(name)
            benchmark = standing.benchmark
            summary.verified, summary.items = len(verified(benchmark)), len(benchmark.items)
            summary.version, summary.approval = benchmark.version, approval(standing)
            summary.model_labelled = sum(map(standing.model_labelled, benchmark.items))
    except TeachbackError as error:
        summary.problem = str(error)
    return summary


def approval(standing: Standing) -> Approval:
    origin = catalog().origin(standing.benchmark.name)
    if standing.approval:
        return "given"
    return "not needed" if not origin or not origin.drafted else "void" if standing.approvals else "awaited"


def report(standing: Standing) -> dict[str, Any]:
    """What verification found, as the benchmark's page and `golden verify` show it."""
    benchmark, items = standing.benchmark, standing.benchmark.items
    published = supchain.beside_published(items) if benchmark.name == supchain.NAME else {}
    return {
        "name": benchmark.name,
        "version": benchmark.version,
        "items": len(items),
        "verified": len(verified(benchmark)),
        "funnel": [{"check": STEPS[step], "excluded": lost, "left": left} for step, lost, left in standing.funnel()],
        "published": [{"heading": name, "published": a, "here": b} for name, (a, b) in published.items()],
        "excluded": [
            {
                "id": i.id,
                "question": i.question,
                "step": i.excluded_by,
                "reason": standing.why_excluded(i),
                "model_labelled": standing.model_labelled(i),
            }
            for i in items
            if i.excluded
        ],
        "notes": list(notes(standing)),
    }


def notes(standing: Standing) -> Iterator[str]:
    if standing.benchmark.name == supchain.NAME:
        yield "The split between false premises and questions above the warehouse level is model-labelled."
    if count := sum(map(standing.model_labelled, standing.benchmark.items)):
        yield f"Verdicts on premises that are model-labelled until a person confirms them in review: {count}."
    if standing.listed is not None:
        yield f"Your list of {len(standing.listed)} lines decides which questions are used."
        for item in standing.source.items:
            if item.id in standing.listed and (reason := item.excluded or standing.verdicts[item.id].reason):
                yield f"Line {item.id} is used only because it is listed. {reason}"
