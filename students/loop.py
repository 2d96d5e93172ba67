"""The one episode loop, for training, evaluation, inspection and play by hand."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from students.types import Assignment, Call, Environment, EnvironmentFault, Episode, Limits, Policy, Tool, Turn


class Play:
    """One episode in progress. Give it turns until `episode.ending` is set."""

    def __init__(self, assignment: Assignment, limits: Limits) -> None:
        self.episode = Episode(key=assignment.key, instruction=assignment.instruction)
        self._limits = limits
        self._environment: Environment | None = None
        try:
            self._environment = assignment.open()
            self.episode.task, self.episode.tools = self._environment.task(), self._environment.tools
            self.episode.task_block = getattr(self._environment, "task_block", "")
        except EnvironmentFault as fault:
            self._fail(str(fault))

    def take(self, turn: Turn) -> None:
        if self._environment is None:
            raise ValueError("This episode has ended.")
        if turn.failure is not None:
            return self._fail(turn.failure)
        try:
            self._act(self._environment, turn)
            if self.episode.ending:
                self.episode.reward = self._environment.grade(self.episode.calls, self.episode.answer)
                self.close()
        except EnvironmentFault as fault:
            self._fail(str(fault))
        return None

    def close(self) -> None:
        if self._environment is not None:
            self._environment.close()
            self._environment = None

    def _act(self, environment: Environment, turn: Turn) -> None:
        episode, made = self.episode, turn.model_copy(update={"calls": []})
        if turn.stuck:
            episode.ending = "stuck"
            return
        episode.turns.append(made)
        for request in turn.calls:
            made.calls.append(call := request.model_copy())
            call.output = perform(environment, call)
            if environment.done():
                episode.ending = "done"
            elif len(episode.calls) >= self._limits.max_calls:
                episode.ending = "out_of_turns"
            if episode.ending:
                return
        if not turn.calls:
            episode.answer, episode.ending = turn.text, "answered"
        if turn.cut_off:
            episode.ending = "out_of_tokens"

    def _fail(self, reason: str) -> None:
        self.episode.ending, self.episode.failure = "failed", reason
        self.close()


def play_all(assignments: Iterable[Assignment], policy: Policy, limits: Limits) -> Iterator[Episode]:
    """Yield episodes as they end, starting another whenever the policy has room."""
    queue = iter(assignments)
    live: dict[int, Play] = {}
    try:
        while True:
            while len(live) < policy.width and (assignment := next(queue, None)):
                play = Play(assignment, limits)
                if play.episode.ending:
                    yield play.episode
                else:
                    live[id(play.episode)] = play
            if not live:
                return
            for episode, turn in policy.advance([play.episode for play in live.values()]):
                live[id(episode)].take(turn)
                if episode.ending:
                    del live[id(episode)]
                    policy.release(episode)
                    yield episode
    finally:
        for play in live.values():
            play.close()
            policy.release(play.episode)


def play_one(assignment: Assignment, policy: Policy, limits: Limits) -> Episode:
    [episode] = play_all([assignment], policy, limits)
    return episode


def perform(environment: Environment, call: Call) -> Any:
    """A call's output. A bad call gives exactly `{"error": message}`, which graders rely on."""
    fault = call.fault or _misfit(call, environment.tools)
    return {"error": fault} if fault else environment.call(call.name, call.arguments)


def _misfit(call: Call, tools: Sequence[Tool]) -> str | None:
    tool = next((tool for tool in tools if tool.name == call.name), None)
    if tool is None:
        return f"There is no tool named {call.name[:80]!r}."
    if extra := sorted(call.arguments.keys() - {parameter.name for parameter in tool.parameters}):
        return f"{tool.name} takes no argument {extra[0][:80]!r}."
    for parameter in tool.parameters:
        if parameter.name not in call.arguments:
            if parameter.required:
                return f"{tool.name} needs the argument {parameter.name!r}."
        elif not (schema := tool.value_schema(parameter)).admits(call.arguments[parameter.name]):
            wanted = "one of" if schema.choices else "of type"
            return f"The argument {parameter.name!r} must be {wanted} {schema.describe(null=parameter.required)}."
    return None
