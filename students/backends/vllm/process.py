"""vLLM's side of the pipe, and the only file that touches vLLM. It is a script for vLLM's own Python, so it imports
nothing of Teachback's, and only built-in types cross the pipe.

It receives the engine's arguments once. Then, until the pipe closes, it receives an adapter's folder (or None) with new
requests, and answers as soon as any request, new or old, has ended.
"""

import sys
from contextlib import suppress
from itertools import count
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
import torch
from vllm import EngineArgs, LLMEngine, SamplingParams
from vllm.lora.request import LoRARequest
from vllm.sampling_params import RequestOutputKind
from vllm.v1.worker.gpu.sample.logits_processor import LogitsProcessor


class Masks(LogitsProcessor):
    """A request has one mask for all its tokens, so nothing here depends on how vLLM schedules or preempts it."""

    def __init__(self, vllm_config: Any, req_states: Any) -> None:
        self._size = req_states.vocab_size
        self._forbidden = torch.zeros(req_states.max_num_reqs, self._size, dtype=torch.bool, device=req_states.device)

    def add_request(self, req_idx: int, sampling_params: Any) -> bool:
        if allowed := (sampling_params.extra_args or {}).get("allowed"):
            bits = np.unpackbits(np.frombuffer(allowed, np.uint8), count=self._size)
            self._forbidden[req_idx].copy_(torch.from_numpy(bits == 0))
        else:
            self._forbidden[req_idx] = False
        return bool(allowed)

    def apply(self, logits: torch.Tensor, ctx: Any) -> torch.Tensor:
        return logits.masked_fill_(self._forbidden[ctx.expanded_idx_mapping], -torch.inf)


def serve(pipe: Connection) -> None:
    engine = LLMEngine.from_engine_args(
        EngineArgs(
            **pipe.recv(),
            logits_processors=[Masks],
            logprobs_mode="processed_logprobs",  # under the mask and the temperature
            generation_config="vllm",  # not the model's own top-k and top-p
            skip_tokenizer_init=True,
            enable_prefix_caching=True,
            async_scheduling=False,  # it would decode a token past the end of every request, and ours are short
            gpu_memory_utilization=0.05,  # with the cache's size given, this is only a check on free memory
            disable_log_stats=True,
        )
    )
    lora, numbers = None, count(1)
    while True:
        adapter, requests = pipe.recv()
        if adapter and (lora is None or lora.lora_path != adapter):
            if lora:
                engine.remove_lora(lora.lora_int_id)
            number = next(numbers)
            lora = LoRARequest(f"adapter-{number}", number, adapter)  # cached prefixes go by its name and path
        for name, ids, allowed, sampling in requests:
            parameters = SamplingParams(
                **sampling,
                extra_args={"allowed": allowed},
                logprobs=0,  # of the sampled token alone
                ignore_eos=True,
                detokenize=False,
                output_kind=RequestOutputKind.FINAL_ONLY,
            )
            engine.add_request(name, {"prompt_token_ids": ids}, parameters, lora_request=lora if adapter else None)
        ended: dict[str, list[tuple[int, float]]] = {}
        while not ended and engine.has_unfinished_requests():
            ended = {output.request_id: _written(output.outputs[0]) for output in engine.step() if output.finished}
        pipe.send(ended)


def _written(completion: Any) -> list[tuple[int, float]]:
    if completion.finish_reason not in ("stop", "length"):
        raise RuntimeError(f"A request ended with {completion.finish_reason!r}.")
    pairs = zip(completion.token_ids, completion.logprobs, strict=True)
    return [(int(token), float(logprobs[token].logprob)) for token, logprobs in pairs]


if __name__ == "__main__":
    with suppress(EOFError):
        serve(Connection(int(sys.argv[1])))
