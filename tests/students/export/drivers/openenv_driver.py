"""Two connections to one server, with two episodes each. Both are reset before either plays."""

import json
import os
import re
import socket
import threading
from pathlib import Path

import uvicorn
from lockers_openenv import app, seeds
from openai import OpenAI
from openenv.core.env_server.mcp_types import CallToolAction
from openenv.core.mcp_client import MCPToolClient

listener = socket.create_server(("127.0.0.1", 0))
server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
threading.Thread(target=server.run, args=([listener],), daemon=True).start()
url = os.environ["ENVIRONMENT_URL"] = f"http://127.0.0.1:{listener.getsockname()[1]}"


def play(world, opening):
    messages = [{"role": "system", "content": opening.instruction}, {"role": "user", "content": opening.task}]
    offered = [tool for tool in world.list_tools() if tool.name != "submit_answer"]
    functions = [{"name": t.name, "description": t.description, "parameters": t.input_schema} for t in offered]
    tools = [{"type": "function", "function": function} for function in functions]
    while True:
        reply = OpenAI().chat.completions.create(model="stand-in", messages=messages, tools=tools).choices[0].message
        call = reply.tool_calls and reply.tool_calls[0].function
        name, arguments = (
            (call.name, json.loads(call.arguments)) if call else ("submit_answer", {"answer": reply.content})
        )
        result = world.step(CallToolAction(tool_name=name, arguments=arguments))
        if result.done:
            return result.reward
        messages += [reply.model_dump(exclude_none=True), {"role": "tool", "content": result.observation.result}]


rewards = []
with MCPToolClient(base_url=url).sync() as first, MCPToolClient(base_url=url).sync() as second:
    for _ in range(2):
        openings = [world.reset(seed=seeds(1, "test")[0]).observation for world in (first, second)]
        rewards += map(play, (first, second), openings)
exec(re.search(r"```python\n(.*?)```", Path("export/README.md").read_text(), re.DOTALL)[1])
print(json.dumps(rewards))
