"""The environment as an OpenEnv server. Each connection has a world of its own."""

import secrets
from typing import Any
from uuid import uuid4

from openenv.core.env_server import Environment, Observation, State, create_app
from openenv.core.env_server.mcp_types import (
    CallToolAction,
    CallToolObservation,
    ListToolsAction,
    ListToolsObservation,
    Tool,
)

from students.export.session import Exported, Session, parameters, seeds

__all__ = ["World", "app", "exported", "seeds"]

MAX_CONNECTIONS = 256
SUBMIT = Tool(
    name="submit_answer",
    description="Gives your final answer, and ends the episode.",
    input_schema={"type": "object", "properties": {"answer": {"type": "string"}}, "required": ["answer"]},
)

exported = Exported.here()


class Opening(Observation):
    instruction: str
    task: str


class World(Environment):
    """It takes MCP actions itself, since `MCPEnvironment` would check and convert their arguments."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self) -> None:
        super().__init__()
        self._session: Session | None = None
        self._state = State()

    @property
    def state(self) -> State:
        return self._state

    def reset(self, seed: int | None = None, episode_id: str | None = None, **rest: Any) -> Opening:
        self.close()
        self._session = exported.open(secrets.randbits(62) if seed is None else seed)
        self._state = State(episode_id=episode_id or str(uuid4()))
        return Opening(instruction=exported.instruction, task=self._session.task)

    def step(self, action: CallToolAction | ListToolsAction, timeout_s: float | None = None, **rest: Any) -> Any:
        """Take one action. Only the step that ends the episode has a reward."""
        if isinstance(action, ListToolsAction):
            tools = [
                Tool(name=t.name, description=t.summary or t.description, input_schema=parameters(t))
                for t in exported.tools
            ]
            return ListToolsObservation(tools=[*tools, SUBMIT])
        if (session := self._session) is None or session.over:
            raise RuntimeError("No episode is being played. Call reset.")
        self._state.step_count += 1
        if action.tool_name == SUBMIT.name:
            reward = session.finish(str(action.arguments.get("answer", "")))
            return CallToolObservation(tool_name=SUBMIT.name, done=True, reward=reward)
        output = session.call(action.tool_name, action.arguments)
        earned = session.finish("") if session.over else None
        return CallToolObservation(tool_name=action.tool_name, result=output, done=session.over, reward=earned)

    def close(self) -> None:
        if self._session:
            self._session.close()
        self._session = None


app = create_app(
    World, CallToolAction, CallToolObservation, exported.name, MAX_CONNECTIONS, reset_observation_cls=Opening
)
