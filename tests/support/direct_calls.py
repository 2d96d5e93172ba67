"""Plays actions through a framework's own public interface, with nothing of Teachback, and prints the rewards."""

import json
import pkgutil
import random
import sys


def reasoning_gym(name, seed, calls, answer):
    import reasoning_gym

    dataset = reasoning_gym.create_dataset(name, size=1, seed=seed)
    return dataset.score_answer(answer=answer, entry=dataset[0])


def textarena(name, seed, calls, answer):
    import nltk
    import numpy
    import textarena

    nltk.download = lambda *arguments, **options: False  # it would leave this machine
    random.seed(seed)
    numpy.random.seed(seed)
    game = textarena.make(name)
    game.reset(num_players=1, seed=seed)
    for _, arguments in calls:
        game.get_observation()
        game.step(arguments["action"])
    rewards, _ = game.close()
    return rewards and rewards[0]


def agentdojo(name, task, calls, answer):
    from agentdojo.agent_pipeline import BasePipelineElement, ToolsExecutor
    from agentdojo.functions_runtime import FunctionCall
    from agentdojo.task_suite.load_suites import get_suite

    class Scripted(BasePipelineElement):
        def query(self, query, runtime, env, messages=(), extra_args=None):
            for function, arguments in calls:
                turn = {
                    "role": "assistant",
                    "content": None,
                    "tool_calls": [FunctionCall(function=function, args=arguments)],
                }
                *_, messages, _ = ToolsExecutor().query(query, runtime, env, [*messages, turn])
            last = {"role": "assistant", "content": [{"type": "text", "content": answer}], "tool_calls": None}
            return query, runtime, env, [*messages, last], {}

    suite = get_suite("v1.2.2", name)
    return bool(suite.run_task_with_pipeline(Scripted(), suite.user_tasks[task], None, {})[0])


def python(name, seed, calls, answer):
    """Play a Gymnasium environment, which is named as `module:Class`."""
    world, total = pkgutil.resolve_name(name)(), 0
    world.reset(seed=seed)
    for _, arguments in calls:
        total += world.step(arguments["action"])[1]
    return total


def reward(framework, *case):
    try:
        earned = globals()[framework.replace("-", "_")](*case)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return earned if isinstance(earned, str | None) else float(earned)


if __name__ == "__main__":
    print("\n" + json.dumps([reward(*case) for case in json.load(sys.stdin)]))
