"""Where the user plays an author's environment, or replays a finding's evidence."""

import asyncio
import re
import secrets
from collections.abc import Callable
from functools import lru_cache, partial

from nicegui import ui
from nicegui.run import io_bound

from blocks.support.errors import TeachbackError
from builder.web.live import Region
from builder.web.parts import box, hint, labelled, notice, panel
from builder.web.runs import by_hand, transcript
from builder.web.setup.fields import line
from builder.web.widgets import badge, button, empty_state
from students.environments.contract import Module
from students.types import Call, EnvironmentFault, Episode, Limits, Tool, Turn


class Playground:
    """`open_module` opens a source. If that starts code with no sandbox, `warning` says so."""

    def __init__(self, limits: Limits, open_module: Callable[[str], Module], warning: str = "") -> None:
        self.source, self._open = "", lru_cache(1)(open_module)  # an outside environment takes seconds to start
        self._limits, self._episode, self._moving = limits, Episode(key="1"), asyncio.Lock()
        lead = "Play as a student would" + ("." if warning else ", in the same sandbox.")
        with panel("Playground", lead).classes("sticky") as self._panel:
            if warning:
                notice(warning, "warn")
            with box("stack") as self._nothing:
                empty_state("sports_esports", "Nothing to play yet", "It opens once there is an environment.")
            with box("stack") as self._table:
                with box("cluster"):
                    self._which = badge("", "accent")
                    self._seed = line("Seed", "1").classes("grow").on("keydown.enter", self._restart, args=[])
                    button("Restart", self._restart)
                    button("New task", self._new_task, icon_name="casino")
                self._story = Region(_draw_story).classes("stack").props("aria-live=polite")
                with box("stack") as self._moves:
                    self._tools = Region(self._draw_tools).classes("stack")
                    with box("cluster"):
                        self._answer = line("Your answer").classes("grow").on("keydown.enter", self._finish, args=[])
                        button("Answer", self._finish)
                with box("cluster"):
                    button("Take back", self._take_back, icon_name="undo")
                    button("Watch the author's solve", self._solve, icon_name="auto_awesome")
        self._table.visible = False

    async def open(self, source: str, label: str, evidence: Episode | None = None) -> None:
        self.source, self._which.text = source, label
        self._nothing.visible, self._table.visible = False, True
        if evidence:
            self._seed.value = by_hand.seed_of(evidence)
        await self._replay(evidence.turns if evidence else [])

    def relabel(self, label: str) -> None:
        self._which.text = label

    def offer(self, source: str, label: str) -> None:
        """Open the source only once the user asks for it."""
        with self._nothing.clear(), box("cluster"):
            button("Start it and play", partial(self.open, source, label), icon_name="play_arrow", primary=True)

    def reveal(self) -> None:
        self._panel.client.run_javascript(f"getHtmlElement({self._panel.id}).scrollIntoView({{block: 'nearest'}})")

    async def _restart(self) -> None:
        await self._replay([])

    async def _new_task(self) -> None:
        self._seed.value = str(secrets.randbelow(10**6))
        await self._replay([])

    async def _replay(self, turns: list[Turn]) -> None:
        await self._show(lambda module: by_hand.play(module, self._typed_seed(), turns, self._limits))

    async def _solve(self) -> None:
        await self._show(lambda module: by_hand.solve(module, self._typed_seed(), self._limits))

    async def _go_on(self, change: Callable[[list[Turn]], list[Turn]]) -> None:
        await self._show(
            lambda module: by_hand.play(module, int(self._episode.key), change(self._episode.turns), self._limits)
        )

    async def _take_back(self) -> None:
        await self._go_on(lambda turns: turns[:-1])

    async def _finish(self) -> None:
        await self._go_on(lambda turns: [*turns, Turn(text=self._answer.value or "")])

    async def _call(self, tool: Tool, fields: dict[str, ui.input]) -> None:
        typed = {parameter: fields[parameter.name].value or "" for parameter in tool.parameters}
        arguments = {p.name: by_hand.argument(p, value) for p, value in typed.items() if value or p.required}
        await self._go_on(lambda turns: [*turns, Turn(calls=[Call(name=tool.name, arguments=arguments)])])

    def _typed_seed(self) -> int:
        if not re.fullmatch(r"[0-9]{1,19}", seed := (self._seed.value or "").strip()):
            raise TeachbackError("A seed is a whole number of up to 19 digits.")
        return int(seed)

    async def _show(self, make: Callable[[Module], Episode]) -> None:
        async with self._moving:  # each move builds on the one before
            try:
                self._episode = await io_bound(lambda: make(self._open(self.source)))
            except (TeachbackError, EnvironmentFault) as error:
                self._story.show("This module cannot be played. " * isinstance(error, EnvironmentFault) + str(error))
                self._moves.visible = False
            else:
                self._story.show(self._episode)
                self._tools.show(self._episode.tools)
                self._moves.visible = self._episode.ending is None

    def _draw_tools(self, tools: tuple[Tool, ...]) -> None:
        def draw_call(name: str) -> None:
            tool, fields = by_name[name], dict[str, ui.input]()
            call = partial(self._call, tool, fields)
            hint(tool.description)
            with box("cluster"):
                for parameter in tool.parameters:
                    fields[parameter.name] = line(parameter.name).classes("grow").on("keydown.enter", call, args=[])
                    fields[parameter.name].props["placeholder"] = parameter.type + ", optional" * (
                        not parameter.required
                    )
                button("Call", call, primary=True)

        if by_name := {tool.name: tool for tool in tools}:
            chooser = ui.select(list(by_name), label="Tool", value=tools[0].name)
            form = Region(draw_call).classes("stack")
            chooser.on_value_change(lambda event: form.show(event.value))
            form.show(tools[0].name)


def _draw_story(episode: Episode | str) -> None:
    if isinstance(episode, str):
        notice(episode, "bad")
        return
    transcript.said("Task", episode.task)
    transcript.turns(episode)
    if episode.reward is not None:
        with labelled(box("cluster"), "Outcome").props("role=group"):
            badge(f"Reward {episode.reward:.2f}", "good" if episode.reward == 1 else "warn")
            transcript.ending(episode)
