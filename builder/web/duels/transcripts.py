"""One environment's plays as a grid, and the paired transcripts of the one that is picked."""

from dataclasses import dataclass
from functools import partial

from nicegui import ui
from nicegui.run import io_bound

from builder.duel.plan import PLAY, world_seed
from builder.duel.record import Record, Version
from builder.web.live import Region
from builder.web.parts import box, folded, hint, labelled, panel
from builder.web.runs import transcript
from builder.web.widgets import badge, icon, text
from students.environments import authored
from students.environments.contract import load
from students.loop import play_one
from students.types import Episode

MARKS = {True: ("check", "full", "won"), False: ("close", "none", "lost"), None: ("remove", "none", "not played")}


@dataclass(frozen=True)
class Picked:
    solver: str
    seed: int
    hint: str
    unhinted: Episode | None
    hinted: Episode | None
    reference: Episode | None  # `solve`'s, which shows whether the instance can be won


async def plays(record: Record, version: Version, seed: int) -> None:
    async def pick(solver: str, seed: int) -> None:
        for place, cell in cells.items():
            cell.props(f"aria-pressed={str(place == (solver, seed)).lower()}")
        pair.show(await io_bound(_read, record, version, solver, seed))

    won = {(play.solver, play.seed, play.hinted): play.won for play in await io_bound(record.plays, version)}
    seeds, cells = range(1, record.duel.seeds + 1), {}
    title = "Plays" if version.round == PLAY else "Plays of the revision"
    with panel(title, "Each pair is one seed: without the hint, then with it. Pick one to read both."):
        with box("scrolls"), box("figures pair-grid", "table"):
            with ui.element("thead"), ui.element("tr"):
                for label in ("Solver", *(f"Seed {n}" for n in seeds)):
                    text("th", label).props("scope=col")
            with ui.element("tbody"):
                for solver in record.solvers:
                    with ui.element("tr"):
                        text("th", solver).props("scope=row")
                        for n in seeds:
                            with ui.element("td"):
                                cells[solver, n] = _cell(solver, n, [won.get((solver, n, h)) for h in (False, True)])
                                cells[solver, n].on("click", partial(pick, solver, n), args=[])
        pair = Region(_draw).classes("stack")
    await pick(record.solvers[0], seed if seed in seeds else 1)


def _cell(solver: str, seed: int, won: list[bool | None]) -> ui.element:
    marks = [MARKS[one] for one in won]
    label = f"{solver}, seed {seed}: {marks[0][2]} without the hint, {marks[1][2]} with it"
    with labelled(box("pair", "button"), label) as cell:
        for name, tone, _ in marks:
            with box(f"cell {tone}", "span"):
                icon(name)
    return cell


def _read(record: Record, version: Version, solver: str, seed: int) -> Picked:
    module = load(version.source)
    [instance] = authored.assignments(module, [world_seed(seed)])
    reference = play_one(instance, authored.solver(module), record.duel.limits) if module.has_solve else None
    unhinted, hinted = (record.episode(version, solver, seed, side) for side in (False, True))
    return Picked(solver, seed, module.hint, unhinted, hinted, reference)


def _draw(picked: Picked) -> None:
    text("h3", f"{picked.solver} on seed {picked.seed}")
    if shown := picked.unhinted or picked.hinted or picked.reference:
        transcript.said("Task", shown.task)
    transcript.said("Hint", picked.hint)
    with box("halves top"):
        for title, episode in (("Without the hint", picked.unhinted), ("With the hint", picked.hinted)):
            with labelled(box("stack", "section"), title):
                _episode(title, episode)
    if picked.reference:
        with folded("How the author's own solution plays this seed"):
            _episode("Reference", picked.reference)


def _episode(title: str, episode: Episode | None) -> None:
    with box("cluster"):
        text("h3", title)
        if episode and episode.reward is not None:
            badge("won", "good") if episode.reward == 1 else badge(f"lost, reward {episode.reward:g}", "bad")
        if episode:
            transcript.ending(episode)
    transcript.turns(episode) if episode else hint("Not played yet.")
