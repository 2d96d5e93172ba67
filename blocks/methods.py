"""The training methods that a Train block can name. `students.training.methods` has the phases of each."""

from typing import NamedTuple


class Wording(NamedTuple):
    label: str  # in menus
    sentence: str  # in the spec


WORDINGS = {
    "auto": Wording(
        "Automatic",
        "If it already succeeds often, it learns from the reward alone. Otherwise it imitates the reference solution "
        "just long enough to get started, and then learns from the reward.",
    ),
    "warm_start_grpo": Wording(
        "Warm start, then GRPO", "It first imitates the reference solution, then learns from the reward with GRPO."
    ),
    "warm_start": Wording("Warm start only", "It learns by imitating the reference solution."),
    "grpo": Wording("GRPO only", "It learns from the reward alone, with GRPO."),
    "warm_start_branching": Wording(
        "Warm start, then branching",
        "It first imitates the reference solution, then learns from the reward by trying other choices where it is "
        "unsure.",
    ),
}
