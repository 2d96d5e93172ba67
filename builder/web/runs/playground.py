"""Where the user plays an author's environment, or replays a finding's evidence."""

import asyncio
import re
import secrets
from collections.abc import Callable
from functools import partial

from nicegui import ui
from nicegui.run import io_bound

from blocks.support.errors import TeachbackError
from builder.web.live import Region
from builder.web.parts import box, hint, labelled, notice, panel
from builder.web.runs import by_hand, transcript
from builder.web.setup.fields import line
from builder.web.widgets import badge, button, empty_state
from students.environments.services import Services
from students.types import Call, Episode, Limits, Tool, Turn


class Playground:
    def __init__(self, limits: Limits, services: Services | None = None) -> None:
        self.source, self._services = "", services
        self._limits, self._episode, self._moving = limits, Episode(key="1"), asyncio.Lock()
        with panel("Playground", "Play as a student would, in the same sandbox.").classes("sticky") as self._panel:
            self._nothing = empty_state("sports_esports", "Nothing to play yet", "It opens once there is a module.")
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

    def reveal(self) -> None:
        self._panel.client.run_javascript(f"getHtmlElement({self._panel.id}).scrollIntoView({{block: 'nearest'}})")

    async def _restart(self) -> None:
        await self._replay([])

    async def _new_task(self) -> None:
        self._seed.value = str(secrets.randbelow(10**6))
        await self._replay([])

    async def _replay(self, turns: list[Turn]) -> None:
        await self._show(lambda: by_hand.play(self.source, self._typed_seed(), turns, self._limits, self._services))

    async def _solve(self) -> None:
        await self._show(lambda: by_hand.solve(self.source, self._typed_seed(), self._limits, self._services))

    async def _go_on(self, change: Callable[[list[Turn]], list[Turn]]) -> None:
        await self._show(
            lambda: by_hand.play(
                self.source, int(self._episode.key), change(self._episode.turns), self._limits, self._services
            )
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

    async def _show(self, make: Callable[[], Episode]) -> None:
        async with self._moving:  # each move builds on the one before
            try:
                self._episode = await io_bound(make)
            except TeachbackError as error:
                self._story.show(str(error))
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
