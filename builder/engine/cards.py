"""How many workers a machine has room for, counting every GPU."""

from builder.engine.preflight import workers_that_fit
from builder.engine.stages import Machine
from builder.engine.workers import Workers


def workers_for(machine: Machine, workers: Workers, *, chosen: bool) -> int:
    """Return how many workers to start: one for each GPU, unless the user has `chosen` more and they fit."""
    [cards] = workers.run([("machine:cards", ())]) if machine.device == "cuda" else [1]
    return int(min(workers.count, cards * workers_that_fit(machine, workers.count, chosen=chosen)))
