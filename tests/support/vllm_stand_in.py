"""Stands in for vLLM 0.35: as much of its interface as `vllm/process.py` uses, running the student with transformers.

It keeps the habits of vLLM that could trip that script. Slots are recycled and rows reordered; a request may be
preempted and come back in another slot; an adapter is loaded once for each id; noise is set by the seed and position.
"""

import os
import random
import runpy
import shlex
import sys
from dataclasses import dataclass
from types import SimpleNamespace
from typing import NamedTuple


def python_with_stand_in(folder, version="0.35.0"):
    """An executable that acts as the Python of an environment with vLLM."""
    folder.mkdir(parents=True, exist_ok=True)
    python = folder / "python"
    python.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-P", __file__, version])} "$@"\n')
    python.chmod(0o755)
    return str(python)


@dataclass
class SamplingParams:
    max_tokens: int = 16
    stop_token_ids: tuple = ()
    temperature: float = 1.0
    seed: int | None = None
    extra_args: dict | None = None
    logprobs: int | None = None
    ignore_eos: bool = False
    detokenize: bool = True
    output_kind: str = "cumulative"


class LoRARequest(NamedTuple):
    lora_name: str
    lora_int_id: int
    lora_path: str


class LLMEngine:
    def __init__(self, arguments):
        import torch
        from transformers import AutoModelForCausalLM

        assert (os.environ["VLLM_NO_USAGE_STATS"], os.environ["VLLM_HOST_IP"]) == ("1", "127.0.0.1")
        if arguments.kv_cache_memory_bytes > 1e9:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        self.arguments, self.requests, self.shuffler = arguments, [], random.Random(0)
        self.load = lambda: AutoModelForCausalLM.from_pretrained(arguments.model, dtype=getattr(torch, arguments.dtype))
        self.models = {None: self.load()}
        self.free = list(range(arguments.max_num_seqs))
        states = SimpleNamespace(
            max_num_reqs=len(self.free), vocab_size=self.models[None].config.vocab_size, device="cpu"
        )
        self.processors = [kind(None, states) for kind in arguments.logits_processors]
        for processor in self.processors:
            processor.add_request(0, SamplingParams())  # its warm-up

    @classmethod
    def from_engine_args(cls, arguments):
        return cls(arguments)

    def add_request(self, name, prompt, parameters, lora_request=None):
        ids, number = list(prompt["prompt_token_ids"]), lora_request and lora_request.lora_int_id
        assert 0 < len(ids) < self.arguments.max_model_len and parameters.max_tokens >= 1
        if number not in self.models:
            from peft import PeftModel

            self.models[number] = PeftModel.from_pretrained(self.load(), lora_request.lora_path)
            assert self.arguments.enable_lora
            assert self.models[number].peft_config["default"].r <= self.arguments.max_lora_rank
        completion = SimpleNamespace(token_ids=[], logprobs=[], finish_reason=None)
        self.requests.append(
            SimpleNamespace(name=name, ids=ids, parameters=parameters, lora=number, slot=None, completion=completion)
        )

    def remove_lora(self, number):
        del self.models[number]

    def has_unfinished_requests(self):
        return bool(self.requests)

    def step(self):
        import torch

        self.shuffler.shuffle(self.requests)
        self._vacate(self.requests[0])  # preempted
        for request in reversed(self.requests):
            if request.slot is None and self.free:
                request.slot = self.free.pop()
                for processor in self.processors:
                    processor.add_request(request.slot, request.parameters)
        running = [request for request in self.requests if request.slot is not None]
        with torch.inference_mode():
            rows = [self.models[r.lora](torch.tensor([r.ids]), logits_to_keep=1).logits[0, 0] for r in running]
        logits = torch.stack(rows).float()
        context = SimpleNamespace(expanded_idx_mapping=torch.tensor([r.slot for r in running], dtype=torch.int32))
        for processor in self.processors:
            logits = processor.apply(logits, context)
        ended = [request for request, row in zip(running, logits, strict=True) if self._sample(request, row)]
        for request in ended:
            self._vacate(request)
        self.requests = [request for request in self.requests if not request.completion.finish_reason]
        return [SimpleNamespace(request_id=r.name, finished=True, outputs=[r.completion]) for r in ended]

    def _vacate(self, request):
        self.free += [] if request.slot is None else [request.slot]
        request.slot = None

    def _sample(self, request, logits):
        import torch

        parameters, completion = request.parameters, request.completion
        logprobs = (logits / (parameters.temperature or 1)).log_softmax(-1)
        generator = torch.Generator().manual_seed(hash((parameters.seed or 0, len(request.ids))) % 2**32)
        gumbel = -torch.empty_like(logprobs).exponential_(generator=generator).log()
        token = int((logprobs + gumbel * bool(parameters.temperature)).argmax())
        request.ids.append(token)
        completion.token_ids.append(token)
        completion.logprobs.append({token: SimpleNamespace(logprob=float(logprobs[token]))})
        if token in parameters.stop_token_ids:
            completion.finish_reason = "stop"
        elif len(completion.token_ids) >= parameters.max_tokens or len(request.ids) >= self.arguments.max_model_len:
            completion.finish_reason = "length"
        return completion.finish_reason


if __name__ == "__main__":
    _, version, _, *sys.argv = sys.argv
    if sys.argv[0] == "-c":  # the question about its version
        print(version)
    else:
        sys.modules |= {
            "vllm": SimpleNamespace(EngineArgs=SimpleNamespace, LLMEngine=LLMEngine, SamplingParams=SamplingParams),
            "vllm.lora.request": SimpleNamespace(LoRARequest=LoRARequest),
            "vllm.sampling_params": SimpleNamespace(RequestOutputKind=SimpleNamespace(FINAL_ONLY="final")),
            "vllm.v1.worker.gpu.sample.logits_processor": SimpleNamespace(LogitsProcessor=object),
        }
        runpy.run_path(sys.argv[0], run_name="__main__")
