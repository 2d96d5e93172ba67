"""One question's transcripts: a player's beside the baseline's."""

from nicegui import ui
from nicegui.run import io_bound

from builder.store import episodes
from builder.store.keys import BASELINE
from builder.store.tables import Played
from builder.web.live import Region
from builder.web.parts import box, dialog, hint, labelled
from builder.web.runs import transcript
from builder.web.runs.grid import WITHHELD
from builder.web.widgets import badge, icon, text
from students.types import Episode


async def open_transcripts(run_id: str, suite: str, key: str, players: list[str], clicked: str) -> None:
    async def choose(side: Region[Played | None], player: str) -> None:
        side.show(await io_bound(episodes.get, run_id, player, suite, key))

    other = clicked if clicked != BASELINE else next((player for player in players if player != BASELINE), BASELINE)
    played = await io_bound(lambda: {player: episodes.get(run_id, player, suite, key) for player in (BASELINE, other)})
    with dialog(f"Question {key}", "transcripts") as opened:
        with labelled(box("icon-button dialog-close", "button"), "Close").on("click", opened.close, args=[]):
            icon("close")
        transcript.said("Task", next((one.body.get("task", WITHHELD) for one in played.values() if one), ""))
        with box("halves top"):
            for label, player in (("Left transcript", BASELINE), ("Right transcript", other)):
                with labelled(box("stack", "section"), label):
                    chooser = ui.select(list(dict.fromkeys([BASELINE, *players])), label="Player", value=player)
                    side = Region(_draw).classes("stack")
                    side.show(played[player])
                    chooser.on_value_change(lambda event, side=side: choose(side, event.value))


def _draw(played: Played | None) -> None:
    if played is None:
        hint("This player has not played this question yet.")
        return
    if "task" not in played.body:
        hint("Only its score was in the bundle: " + ("none." if played.score is None else f"{played.score:.0%}."))
        return
    episode = Episode.model_validate(played.body)
    with box("cluster"):
        if played.score is not None:
            badge(*(("full success", "good") if played.score >= 1 else ("no full success", "bad")))
        transcript.ending(episode)
        for name, measure in played.measures.items():
            badge(f"{name} {measure['value']:.0%}")
    if played.facts:
        with labelled(box("found", "ul"), "Retrieved and missed"):
            for fact in played.facts:
                with box("retrieved" if fact["found"] else "missed", "li"):
                    icon("check" if fact["found"] else "close")
                    text("small", "Retrieved" if fact["found"] else "Missed")
                    text("span", fact["label"])
    transcript.turns(episode)
