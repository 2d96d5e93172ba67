"""The environment as a verifiers taskset. Each rollout's tools are served by a process of its own."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import verifiers.v1 as vf
from mcp.types import CallToolResult, TextContent, Tool
from verifiers.v1.harnesses.null import NullHarness

from students.export.session import Exported, Session, Split, parameters, seeds

__all__ = ["Episodes", "ToolsOnly", "exported"]

exported = Exported.here()


class Seeded(vf.TaskData):
    seed: int


class Tools(vf.Toolset[vf.ToolsetConfig]):
    TOOL_PREFIX = None

    async def setup_task(self, task: Seeded) -> None:
        self._session = exported.open(task.seed)

    def register(self, mcp: Any) -> None:
        """Replace the server's own handlers, which would check and convert arguments."""
        mcp.list_tools, mcp.call_tool = self._list_tools, self._call_tool

    async def _list_tools(self) -> list[Any]:
        return [
            Tool(name=t.name, description=t.summary or t.description, input_schema=parameters(t))
            for t in exported.tools
        ]

    async def _call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        return CallToolResult(content=[TextContent(type="text", text=self._session.call(name, arguments))])


class ToolsOnly(NullHarness):
    """The default harness here. The usual one has a shell, with which a model could read the grader."""


class EpisodeConfig(vf.TaskConfig):
    tools: vf.ToolsetConfig = vf.ToolsetConfig()


class Episode(vf.Task[Seeded, vf.State, EpisodeConfig]):
    @classmethod
    def toolsets(cls, config: EpisodeConfig) -> list[vf.Toolset]:
        return [Tools(config.tools)] if exported.tools else []

    @vf.stop
    async def ended(self, trace: vf.Trace) -> bool:
        with closing(self._replay(trace)) as session:
            return session.over

    @vf.reward
    async def grade(self, trace: vf.Trace) -> float:
        turns = trace.assistant_messages
        return self._replay(trace).finish(turns[-1].content or "" if turns and not turns[-1].tool_calls else "")

    def _replay(self, trace: vf.Trace) -> Session:
        calls = [call for turn in trace.assistant_messages for call in turn.tool_calls or ()]
        return exported.replay(self.data.seed, [(call.name, call.arguments) for call in calls])


class EpisodesConfig(vf.TasksetConfig):
    count: int = 1000
    split: Split = "train"
    task: EpisodeConfig = EpisodeConfig()


class Episodes(vf.Taskset[Episode, EpisodesConfig]):
    def load(self) -> Iterator[Episode]:
        for seed in seeds(self.config.count, self.config.split):
            data = Seeded(id=str(seed), seed=seed, prompt=exported.task(seed), system_prompt=exported.instruction)
            yield Episode(data, self.config.task)


if __name__ == "__main__":
    Tools.run()
