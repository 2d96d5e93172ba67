"""Who got which golden question right."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from nicegui.events import GenericEventArguments

from builder.engine.stages import PlayResult
from builder.store import episodes
from builder.store.keys import BASELINE, golden_stage
from builder.store.tables import Stage
from builder.web.runs import markup
from builder.web.runs.state import State

WITHHELD = "This question was not in the bundle."

_CELL_CLICKED = """(event) => {
    const cell = event.target.closest("button")?.parentElement;
    if (cell) emit(cell.parentElement.sectionRowIndex, cell.cellIndex - 1);
}"""


@dataclass(frozen=True)
class Question:
    key: str
    text: str
    scores: dict[str, float | None]  # by player. None is a failure of ours; one who has yet to play is absent
    found: dict[str, tuple[int, int]]  # facts retrieved and facts needed, by player


@dataclass(frozen=True)
class Grid:
    players: list[str]  # the baseline first
    references: list[str]  # those among them that are no students: scripted policies and hosted models
    questions: list[Question]


def read_scores(state: State, golden: str) -> Grid:
    """Without the questions' texts and facts, which are slow to read. `with_details` adds those for one page."""
    stages = _stages(state, golden)
    scores: dict[str, dict[str, float | None]] = {}
    for stage, played in zip(stages, episodes.scores_of(stages), strict=True):
        for key, score in played.items():
            scores.setdefault(key, {})[stage.lane] = score
    return Grid(
        [stage.lane for stage in stages],
        [stage.lane for stage in stages if PlayResult.of(stage).reference],
        [Question(key, "", scores[key], {}) for key in sorted(scores, key=lambda key: (len(key), key))],
    )


def with_details(state: State, golden: str, questions: Sequence[Question]) -> list[Question]:
    stages, keys = _stages(state, golden), {question.key for question in questions}
    texts: dict[str, str] = {}
    found: dict[str, dict[str, tuple[int, int]]] = {key: {} for key in keys}
    for stage, facts in zip(stages, episodes.facts_of(stages, keys), strict=True):
        if unread := facts.keys() - texts.keys():
            texts |= {played.key: played.body.get("task", WITHHELD) for played in episodes.of_stage(stage, unread)}
        for key, needed in facts.items():
            found[key][stage.lane] = sum(fact["found"] for fact in needed), len(needed)
    return [replace(question, text=texts.get(question.key, ""), found=found[question.key]) for question in questions]


def draw_grid(grid: Grid, on_open: Callable[[str, str], Awaitable[None]]) -> None:
    """`on_open` gets a question's key and a player."""

    async def clicked(event: GenericEventArguments) -> None:
        row, column = event.args
        await on_open(grid.questions[row].key, grid.players[column])

    markup.draw("grid", grid, _cell).classes("scrolls").on("click", clicked, js_handler=_CELL_CLICKED)


def _stages(state: State, golden: str) -> list[Stage]:
    stages = [stage for stage in state.stages if stage.name == golden_stage(golden)]
    return sorted(stages, key=lambda stage: stage.lane != BASELINE)


def _cell(question: Question, player: str) -> tuple[str, str, str, str]:
    """Its class, its icon or else its figure, and its meaning in words."""
    score, (found, needed) = question.scores[player], question.found.get(player, (0, 0))
    if score is None:
        return "lost", "priority_high", "", "our failure, not scored"
    if score >= 1:
        return "full", "check", "", "full success"
    if found:
        return "part", "", f"{found}/{needed}", f"{found} of {needed} facts retrieved"
    if score > 0:
        return "part", "", f"{score:.0%}", f"a score of {score:.0%}"
    return "none", "close", "", "no success"
