"""Two rollouts in this process, as HUD plays by default, and two at once in processes of their own."""

import asyncio
import json
import os

from hud import SubprocessRuntime
from hud.agents import OpenAIChatAgent
from hud.agents.types import OpenAIChatConfig
from lockers_hud import env, exported, taskset


async def main():
    settings = {"model": "stand-in", "base_url": os.environ["OPENAI_BASE_URL"], "api_key": "none", "max_steps": 10}
    agent = OpenAIChatAgent(OpenAIChatConfig(system_prompt=exported.instruction, **settings))
    jobs = [await taskset(1, "test").run(agent, runtime=where, group=2) for where in (None, SubprocessRuntime(env))]
    return [None if run.grade.is_error else run.reward for job in jobs for run in job.runs]


print(json.dumps(asyncio.run(main())))
