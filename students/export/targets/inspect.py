"""The environment as an Inspect task."""

from contextlib import closing

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageAssistant, ChatMessageSystem, ChatMessageTool, ChatMessageUser, get_model
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import ToolCall, ToolInfo, ToolParams

from students.export.session import Exported, Split, parameters, seeds

__all__ = ["episodes", "exported", "grade", "play"]

exported = Exported.here()


@task
def episodes(count: int = 100, split: Split = "test") -> Task:
    """A sample's id is its seed."""
    samples = [
        Sample([ChatMessageSystem(content=exported.instruction), ChatMessageUser(content=exported.task(n))], id=str(n))
        for n in seeds(count, split)
    ]
    return Task(samples, solver=play(), scorer=grade(), display_name=exported.name)


@solver
def play() -> Solver:
    """Inspect's own tool loop would check and convert arguments, and would go on after the episode has ended."""
    tools = [
        ToolInfo(
            name=tool.name, description=tool.summary or tool.description, parameters=ToolParams(**parameters(tool))
        )
        for tool in exported.tools
    ]

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        with closing(exported.open(int(state.sample_id))) as session:
            while not session.over:
                state.output = await get_model().generate(state.messages, tools)
                state.messages.append(message := state.output.message)
                if not message.tool_calls:
                    break
                for call in message.tool_calls:
                    output = session.call(*_request(call))
                    state.messages.append(ChatMessageTool(content=output, tool_call_id=call.id, function=call.function))
        return state

    return solve


@scorer(metrics=[mean(), stderr()])
def grade() -> Scorer:
    """Score from the transcript, so that an episode which a limit cut short is graded as it stands."""

    async def score(state: TaskState, target: Target) -> Score:
        turns = [message for message in state.messages if isinstance(message, ChatMessageAssistant)]
        answer = turns[-1].text if turns and not turns[-1].tool_calls else ""
        calls = [_request(call) for turn in turns for call in turn.tool_calls or ()]
        return Score(value=exported.replay(int(state.sample_id), calls).finish(answer), answer=answer)

    return score


def _request(call: ToolCall) -> tuple[str, object]:
    """Inspect keeps only a message about arguments that it could not parse. That is no JSON either."""
    return call.function, call.parse_error or call.arguments
