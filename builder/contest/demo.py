"""The demo contests: recorded environments, a small student, no key and no GPU."""

from typing import Literal

from blocks.support.files import digest
from builder.authoring.recordings import recorded_module
from builder.authoring.settings import FileAuthor, RecordedAuthor
from builder.contest import Contest, Controls
from builder.engine.benchmarks import catalog
from builder.engine.settings import Golden
from builder.home import home
from students.environments.flaws import FlawInjector
from students.training.recipe import Recipe
from students.types import Limits

DemoProject = Literal["parcel-dispatch", "order-desk"]

SAMPLE = 20  # questions in the order desk demo
_RECORDING, _NARROWED = "parcel-dispatch-d", 0.5


def demo_contest(placebo: bool = False, exact: bool = False, project: DemoProject | None = None) -> Contest:
    """With no `project`, it is the order desk if SupChain-Bench is installed.

    `exact` keeps every token in the backward pass. The parcel dispatch demo always has a placebo.
    """
    real = [Golden(name="supchain-bench")] if catalog().installed("supchain-bench") else []
    contest = _order_desk(placebo, real) if project == "order-desk" or (not project and real) else _parcel_dispatch()
    return contest.model_copy(update={"recipe": Recipe(backward_share=1)}) if exact else contest


def demo_note(contest: Contest) -> str:
    if contest.project != "order-desk":
        return (
            "The demo sets a recorded environment against a copy of it that never draws half of its tasks, so the "
            "right order is known. For two recorded authors and SupChain-Bench, first run: teachback golden add "
            "supchain-bench"
        )
    sample = f"The demo scores on a fixed sample of {SAMPLE} questions from supply-chain, our own generated benchmark"
    if len(contest.golden) > 1:
        return (
            f"{sample}, and on the verified questions of supchain-bench. Its long episodes are mostly beyond this "
            "student. For a demo that reaches a verdict, run: teachback demo --project parcel-dispatch"
        )
    return f"{sample}. To score on the real SupChain-Bench too, first run: teachback golden add supchain-bench"


def _parcel_dispatch() -> Contest:
    narrowed = FlawInjector(recorded_module(_RECORDING), Limits()).copy("narrow", _NARROWED)
    if not (path := home("demo") / f"{digest(narrowed)[:16]}.py").is_file():
        path.write_text(narrowed, encoding="utf-8")
    return Contest(
        name="Demo",
        project="parcel-dispatch",
        authors=(RecordedAuthor(name="recorded", recording=_RECORDING), FileAuthor(name="narrowed copy", path=path)),
        golden=(Golden(name="deliveries"),),
    )


def _order_desk(placebo: bool, real: list[Golden]) -> Contest:
    return Contest(
        name="Demo",
        project="order-desk",
        authors=tuple(RecordedAuthor(name=f"recorded-{n}", recording=f"order-desk-{n}") for n in "ab"),
        golden=(Golden(name="supply-chain", sample=SAMPLE), *real),
        controls=Controls(placebo=placebo),
    )
