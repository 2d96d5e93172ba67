"""`vf-eval`, with four rollouts of one task. Its harness runs in this Python, which has all that uv would download."""

import json
import os
import sys
from pathlib import Path

from verifiers.v1.cli.eval.main import main
from verifiers.v1.runtimes.subprocess import SubprocessRuntime


async def with_this_python(self, script, env=None, *, activate=True):
    await self.write("harness.py", script.encode())
    return [sys.executable, str(self.workdir / "harness.py")]


SubprocessRuntime.prepare_uv_script = with_this_python
sys.argv = f"""vf-eval lockers_verifiers --no-push --env.agent.runtime.type subprocess
    --model stand-in --client.base-url {os.environ["LOCAL_BASE_URL"]} --client.api-key-var LOCAL_API_KEY
    --env.taskset.split test -n 1 -r 4 -c 2 --no-rich""".split()
main()
[traces] = Path("outputs").glob("*/traces.jsonl")
rewards = [trace["rewards"] for line in traces.read_text().splitlines() for trace in json.loads(line)["traces"]]
print(json.dumps([reward["grade"]["score"] for reward in rewards]))
