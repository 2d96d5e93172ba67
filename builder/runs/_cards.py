"""How many workers a machine has room for, counting every GPU."""

from builder.runs.preflight import workers_that_fit
from builder.runs.stages import Machine
from builder.runs.workers import Workers


def workers_for(machine: Machine, workers: Workers, *, chosen: bool) -> int:
    """Each card takes as many workers as the surveyed one does, which is one unless the user has `chosen` more."""
    [cards] = workers.run([("machine:cards", ())]) if machine.device == "cuda" else [1]
    return int(min(workers.count, cards * workers_that_fit(machine, workers.count, chosen=chosen)))
