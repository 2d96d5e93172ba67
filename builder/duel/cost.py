"""What a duel's endpoints are likely to cost, stated before it starts."""

from builder.authoring.duels.prompts import Topic, prompt
from builder.authoring.settings import EndpointAuthor
from builder.duel.plan import entries
from builder.duel.settings import Duel, EndpointSolver
from builder.engine.estimates import CHARACTERS_PER_TOKEN, Use, completed, describe, player, writer
from builder.store.tables import Run

STEPS = 3  # a plan, its code and a review


def estimate(duel: Duel, spec: str = "") -> str | None:
    """A range of dollars and the cap, in words, or None if the duel pays for nothing."""
    return describe(found, completed(duel.cap, found)) if (found := _uses(duel, spec)) else None


def uses(run: Run) -> list[Use]:
    return _uses(Duel.model_validate(run.settings), run.spec)


def _uses(duel: Duel, spec: str) -> list[Use]:
    from builder.authoring.duels.stages import PLAN  # openai is slow to import

    planned, found = entries(duel), []
    most = STEPS * (duel.repairs + 1) * (duel.restarts + 1) + (duel.repairs + 2) * duel.counter_move
    for author in (author for author in duel.authors if isinstance(author, EndpointAuthor)):
        own = [entry for entry in planned if entry.author == author.name]
        asked = prompt(PLAN, Topic(own[0].domain, spec, duel.audience, 0, 1), duel.limits, earlier=None, afresh=True)
        found.append(writer(author, len(asked) / CHARACTERS_PER_TOKEN, STEPS * len(own), most * len(own)))
    plays = 2 * duel.seeds * len(planned)
    solvers = [solver for solver in duel.players() if isinstance(solver, EndpointSolver)]
    return found + [player("solvers", one, duel.limits, plays, plays * (1 + duel.counter_move)) for one in solvers]
