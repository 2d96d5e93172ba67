"""Four epochs of one sample, two at a time. The task is found by its registered name."""

import json

from inspect_ai import eval

[log] = eval(
    "lockers_inspect/episodes",
    model="openai-api/local/stand-in",
    model_args={"strict_tools": False},
    task_args={"count": 1},
    epochs=4,
    max_samples=2,
    display="none",
)
assert log.status == "success", log.error
print(json.dumps([sample.scores["grade"].value for sample in log.samples]))
