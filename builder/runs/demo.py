"""The demo contest: two recorded environments, a small student, no key and no GPU."""

from builder.authoring.settings import RecordedAuthor
from builder.runs.benchmarks import catalog
from builder.runs.contest import Contest, Controls, Golden, Inspection
from students.policies.decoding import Decoding
from students.training.recipe import Recipe

SAMPLE = 20
EXACT = Recipe(warm_start_share=0.8, held_out=12)
QUICK = Recipe(
    backward_share=0.2,
    budget_share=0.71,
    warm_start_share=0.91,
    longest_demonstration=1100,
    choices_only=True,
    warm_start_optimizer="muon",
    warm_start_rate=1.2e-3,
    group_size=3,
    held_out=12,
)


def demo_contest(placebo: bool = False, exact: bool = False) -> Contest:
    """`exact` spends the whole budget, with no lossy lever."""
    real = [Golden(name="supchain-bench")] if catalog().installed("supchain-bench") else []
    return Contest(
        name="Demo",
        project="order-desk",
        authors=tuple(RecordedAuthor(name=f"recorded-{n}", recording=f"order-desk-{n}") for n in "ab"),
        golden=(Golden(name="supply-chain", sample=SAMPLE), *real),
        controls=Controls(placebo=placebo),
        inspection=Inspection(trainability=False),
        # `solve`'s longest answers are about 160 tokens.
        decoding=Decoding(max_turn_tokens=192, max_idle_calls=3, int8=not exact),
        recipe=EXACT if exact else QUICK,
    )


def demo_note(contest: Contest) -> str:
    sample = f"The demo scores on a fixed sample of {SAMPLE} questions from supply-chain, our own generated benchmark"
    if len(contest.golden) > 1:
        return f"{sample}, and on the verified questions of supchain-bench."
    return f"{sample}. To score on the real SupChain-Bench too, first run: teachback golden add supchain-bench"
