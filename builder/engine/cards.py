"""How many workers a machine has room for, counting every GPU."""

from builder.engine.preflight import workers_that_fit
from builder.engine.stages import Machine
from builder.engine.workers import Workers


def workers_for(machine: Machine, workers: Workers, *, chosen: bool) -> int:
    """Return how many workers to start. `chosen` says that the user has set their count."""
    [cards] = workers.run([("machine:cards", ())]) if machine.device == "cuda" else [1]
    return workers_that_fit(machine, workers.count, chosen=chosen, cards=cards)
