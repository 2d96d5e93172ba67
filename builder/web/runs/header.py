"""The top of every page about a contest."""

from collections.abc import Callable

from builder.contest import plan
from builder.engine.progress import duration, seconds_left
from builder.web.runs.masthead import Masthead
from builder.web.runs.state import State, author_url


def header(first: State, current: str) -> Callable[[State], None]:
    """`current` is the address of the page that it stands on."""
    run = first.run
    tabs = {f"/runs/{run.id}": "Overview", f"/runs/{run.id}/questions": "Questions"}
    tabs |= {author_url(run.id, entry.name): entry.name for entry in plan.entries(first.contest)}
    masthead = Masthead(run, tabs, current)

    def show(state: State) -> None:
        left = seconds_left(state.stages) if state.status == "running" else None
        masthead.show(
            state.run,
            state.status,
            awaits_reply=bool(state.awaited),
            spends=bool(state.contest.endpoints() or state.contest.tinker),
            failures=state.failed,
            time_left=duration(left) if left else "",
        )

    return show
