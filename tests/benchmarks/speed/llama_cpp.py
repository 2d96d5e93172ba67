"""The same rollouts on llama.cpp's server, in float16, with a cached slot for each episode and no grammar."""

import json
import socket
import subprocess
import tempfile
import time
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import gguf
import torch

from students.policies.local.decode_state import Seats
from tests.benchmarks.speed import workload
from tests.benchmarks.speed.stock import merged
from tests.benchmarks.speed.workload import LIMITS, ROLLOUTS


class ServerPolicy:
    width = ROLLOUTS

    def __init__(self, url, dialect):
        self._url, self._dialect, self.seats = url, dialect, Seats(dialect, LIMITS, 0, False, False)
        self._threads, self._asked, self._slots = ThreadPoolExecutor(self.width), {}, {}

    def advance(self, episodes):
        if turns := self.seats.ready([episode for episode in episodes if episode.key not in self._asked]):
            return turns
        for episode in episodes:
            if episode.key not in self._asked:
                slot = self._slots.setdefault(episode.key, len(self._slots))
                self._asked[episode.key] = self._threads.submit(self._write, self.seats.of(episode), slot)
        done, _ = wait(self._asked.values(), return_when=FIRST_COMPLETED)
        over = [episode for episode in episodes if self._asked[episode.key] in done]
        return [(episode, self._asked.pop(episode.key).result().finish(episode)) for episode in over]

    def release(self, episode):
        self.seats.release(episode)

    def _write(self, seat, slot):
        request = {"prompt": seat.tape.ids, "n_predict": seat.room, "id_slot": slot, "temperature": 0}
        seat.state = self._dialect.grammar.free
        for token in _ask(f"{self._url}/completion", request | {"cache_prompt": True, "return_tokens": True})["tokens"]:
            seat.write(token)
        return seat


def rollouts():
    weights = merged()
    with tempfile.TemporaryDirectory() as scratch, socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
        free.close()
        _write_gguf(weights, path := Path(scratch, "student.gguf"))
        options = f"--host 127.0.0.1 --port {port} --offline --no-webui -t {torch.get_num_threads()}"
        options += f" -np {ROLLOUTS} -c {ROLLOUTS * LIMITS.max_tokens}"
        with subprocess.Popen(["llama-server", "-m", path, *options.split()], stderr=subprocess.DEVNULL) as server:
            try:
                while server.poll() is None:
                    with suppress(OSError):
                        _ask(f"http://127.0.0.1:{port}/health")
                        break
                    time.sleep(0.2)
                return workload.time_rollouts(ServerPolicy(f"http://127.0.0.1:{port}", weights.dialect))
            finally:
                server.kill()


def _ask(url, body=None):
    request = Request(url, body and json.dumps(body).encode(), {"Content-Type": "application/json"})
    with build_opener(ProxyHandler({})).open(request) as response:
        return json.load(response)


def _write_gguf(weights, path):
    config, tokenizer = weights.model.config, weights.dialect.tokenizer
    out = gguf.GGUFWriter(path, "llama")
    out.add_block_count(config.num_hidden_layers)
    out.add_context_length(config.max_position_embeddings)
    out.add_embedding_length(config.hidden_size)
    out.add_feed_forward_length(config.intermediate_size)
    out.add_head_count(config.num_attention_heads)
    out.add_head_count_kv(config.num_key_value_heads)
    out.add_layer_norm_rms_eps(config.rms_norm_eps)
    out.add_rope_freq_base(config.rope_parameters["rope_theta"])
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokenizer.convert_ids_to_tokens(range(config.vocab_size)))
    out.add_token_merges([" ".join(m) for m in json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]])
    out.add_eos_token_id(weights.dialect.end_of_turn)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, tensor in weights.model.cpu().named_parameters():
        if "q_proj" in name or "k_proj" in name:  # llama.cpp rotates neighbouring channels, not a head's two halves
            tensor = tensor.unflatten(0, (-1, 2, config.head_dim // 2)).transpose(1, 2).flatten(0, 2)
        tensor = tensor.detach().to(torch.float16 if tensor.ndim == 2 else torch.float32)
        out.add_tensor(names.get_name(name, try_suffixes=(".weight",)), tensor.numpy())
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()
