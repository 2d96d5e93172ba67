"""Two steps of GRPO on the same two instances. Only the sampling is replaced: the server writes the model's turns."""

import json
import os
import re

from lockers_trl import Environment, dataset, exported, reward
from openai import OpenAI
from trl import GRPOConfig, GRPOTrainer

client, rewards = OpenAI(), []


class Served(GRPOTrainer):
    def _generate_single_turn(self, prompt_ids, *rest, **more):
        return [self._turn(self.processing_class.decode(ids)) for ids in prompt_ids], None, None

    def _turn(self, prompt):
        messages = []
        for role, text in re.findall(r"<\|im_start\|>(\w+)\n(.*?)<\|im_end\|>", prompt, re.DOTALL):
            output = re.fullmatch(r"<tool_response>\n(.*)\n</tool_response>", text, re.DOTALL)
            messages.append({"role": "tool", "content": output[1]} if output else {"role": role, "content": text})
        tools = [json.loads(line) for line in re.search(r"<tools>\n(.*?)\n</tools>", prompt, re.DOTALL)[1].split("\n")]
        reply = client.chat.completions.create(model="stand-in", messages=messages, tools=tools).choices[0].message
        calls = "".join(
            f'\n<tool_call>\n{{"name": "{call.function.name}", "arguments": {call.function.arguments}}}\n</tool_call>'
            for call in reply.tool_calls or ()
        )
        return self.processing_class.encode(f"{reply.content}{calls}<|im_end|>")


def recorded(**batch):
    rewards.extend(given := reward(**batch))
    return given


config = GRPOConfig(
    max_steps=2,
    num_generations=2,
    per_device_train_batch_size=2,
    max_completion_length=2048,
    max_tool_calling_iterations=exported.limits.max_calls,
    use_cpu=True,
    bf16=False,
    save_strategy="no",
    report_to="none",
)
Served(os.environ["MODEL"], recorded, config, train_dataset=dataset(1, "test"), environment_factory=Environment).train()
print(json.dumps(rewards))
