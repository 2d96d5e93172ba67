"""The demo contests: recorded environments, a small student, no key and no GPU."""

from typing import Any, Literal

from blocks.files import digest
from blocks.kinds import DEFAULT_STUDENT
from builder.authoring.recordings import _recorded_module
from builder.authoring.settings import FileAuthor, RecordedAuthor
from builder.home import home
from builder.runs.benchmarks import catalog
from builder.runs.contest import Contest, Controls, Golden, Inspection
from students.environments.flaws import Specimen
from students.policies.decoding import Decoding
from students.training.recipe import Recipe
from students.types import Limits

DemoProject = Literal["parcel-dispatch", "order-desk"]

SAMPLE = 20  # these three are the order desk demo's
EXACT = Recipe(warm_start_share=0.8, held_out=12)
QUICK = Recipe(
    backward_share=0.2,
    warm_start_share=0.91,
    longest_demonstration=1100,
    choices_only=True,
    warm_start_optimizer="muon",
    warm_start_rate=1.2e-3,
    group_size=3,
    held_out=12,
)

# How the default student learns from a reward, on a template with short episodes. Calibration starts from these.
SMALL_STUDENT: dict[str, Any] = {
    "student": DEFAULT_STUDENT,
    "method": "warm_start_branching",
    "budget": 13_000,
    "decoding": {"max_turn_tokens": 48, "max_idle_calls": 2, "int8": True},
    "recipe": {
        "backward_share": 0.2,
        "warm_start_share": 0.18,
        "common_directions": 64,
        "choices_only": True,
        "warm_start_optimizer": "muon",
        "warm_start_rate": 1e-3,
        "branches": 3,
        "branch_rounds": 3,
    },
}
_RECORDING, _NARROWED = "parcel-dispatch-b", 0.5


def demo_contest(placebo: bool = False, exact: bool = False, project: DemoProject | None = None) -> Contest:
    """`exact` turns the lossy levers off. With no `project`, it is the order desk if SupChain-Bench is installed.

    The parcel dispatch demo always has a placebo.
    """
    real = [Golden(name="supchain-bench")] if catalog().installed("supchain-bench") else []
    if project == "order-desk" or (project is None and real):
        return _order_desk(placebo, exact, real)
    return _parcel_dispatch(exact)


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


def _parcel_dispatch(exact: bool) -> Contest:
    narrowed = Specimen(_recorded_module(_RECORDING), Limits()).copy("narrow", _NARROWED)
    if not (path := home("demo") / f"{digest(narrowed)[:16]}.py").is_file():
        path.write_text(narrowed, encoding="utf-8")
    return Contest(
        name="Demo",
        project="parcel-dispatch",
        method="warm_start",
        budget=6_000,
        authors=(RecordedAuthor(name="recorded", recording=_RECORDING), FileAuthor(name="narrowed copy", path=path)),
        golden=(Golden(name="deliveries", sample=40),),
        seeds=(0, 1, 2),
        likelihood=8,
        inspection=Inspection(trainability=False),
        decoding=Decoding(**SMALL_STUDENT["decoding"] | {"int8": not exact}),
        recipe=Recipe(**SMALL_STUDENT["recipe"] | {"held_out": 8} | ({"backward_share": 1} if exact else {})),
    )


def _order_desk(placebo: bool, exact: bool, real: list[Golden]) -> Contest:
    return Contest(
        name="Demo",
        project="order-desk",
        method="warm_start_grpo",
        budget=48_000 if exact else 34_080,
        authors=tuple(RecordedAuthor(name=f"recorded-{n}", recording=f"order-desk-{n}") for n in "ab"),
        golden=(Golden(name="supply-chain", sample=SAMPLE), *real),
        controls=Controls(placebo=placebo),
        inspection=Inspection(trainability=False),
        # `solve`'s longest answers are about 160 tokens.
        decoding=Decoding(max_turn_tokens=192, max_idle_calls=3, int8=not exact),
        recipe=EXACT if exact else QUICK,
    )
