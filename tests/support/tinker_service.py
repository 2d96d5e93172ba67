"""A stand-in for the Tinker service on loopback, which really trains a tiny model, for the real SDK to talk to.

It speaks the protocol that the SDK's own code shows: a request gets a promise, which `retrieve_future` redeems, and
passes and samples travel as protocol buffers.
"""

import json
import re
import socket
import threading
import time
from contextlib import suppress
from copy import deepcopy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

import numpy as np


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Refusal(Exception):
    """It has a status and a message."""


class TinkerService:
    """`before(route)` is called ahead of each request, and may raise a `Refusal`."""

    def __init__(self, student):
        self.student, self.routes, self.headers, self.tokens = student, [], [], 0
        self.before, self.ready = lambda route: None, lambda: True
        self.trainers, self.saved, self.samplers, self._results, self._files = {}, {}, {}, {}, {}
        service, lock = self, threading.Lock()

        class Handler(BaseHTTPRequestHandler):
            protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

            def do_POST(self):
                body, status = self.rfile.read(int(self.headers.get("Content-Length") or 0)), 200
                if self.headers["Content-Type"] != "application/x-protobuf":
                    body = json.loads(body or "{}")
                service.headers.append(str(self.headers))
                try:
                    with lock:
                        reply = service._answer(self.path.removeprefix("/api/v1/"), body)
                except Refusal as refusal:
                    status, reply = refusal.args[0], {"detail": refusal.args[1]}
                    time.sleep(0.01)
                except Exception as error:  # the SDK would retry a dropped connection or a 500 for minutes
                    status, reply = 422, {"detail": f"The stand-in broke: {error!r}"}
                content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
                self.send_response(status)
                self.send_header("Content-Type", "application/x-protobuf" if content is reply else "application/json")
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                with suppress(ConnectionError):
                    self.wfile.write(content)

            do_GET = do_POST

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, route, body):
        self.before(route)
        if route == "retrieve_future":
            if not self.ready():
                raise Refusal(408, "Try again.")
            return self._results[body["request_id"]]
        if route in ("client/config", "client/dynamic_config") or route.endswith("/finish"):
            return {}
        if route.startswith("/files/"):
            return self._files[route]
        if match := re.fullmatch(r"training_runs/(.+)/checkpoints/(external_weights/.+)/external_weights_urls", route):
            files = self.saved[f"tinker://{match[1]}/{match[2]}"]
            self._files |= {f"/files/{name}": content for name, content in files.items()}
            return {"urls": {name: f"{self.url}/files/{name}" for name in files}, "expires": "2100-01-01T00:00:00Z"}
        if route.startswith("samplers/"):
            return {"sampler_id": route.partition("/")[2], "base_model": self.student}
        if answer := getattr(self, f"_at_once_{route}", None):
            return answer(body)
        if not (promise := getattr(self, f"_{route}", None)):
            raise Refusal(404, "Not Found")
        self.routes.append(route)
        self._results[request_id := uuid4().hex] = promise(body)
        return {"request_id": request_id, "sample_sequence_ids": [request_id] if route == "asample" else None}

    def _at_once_get_server_capabilities(self, body):
        models = {self.student: True, "only-sampled": False}
        return {
            "supported_models": [
                {"model_name": name, "max_context_length": 4096, "trainable": trainable, "sampleable": True}
                for name, trainable in models.items()
            ]
        }

    def _at_once_create_session(self, body):
        return {"session_id": uuid4().hex}

    def _at_once_session_heartbeat(self, body):
        return {"type": "session_heartbeat"}

    def _at_once_get_info(self, body):
        return {"model_id": body["model_id"], "model_data": {"model_name": self.student}}

    def _at_once_create_sampling_session(self, body):
        self.samplers[name := uuid4().hex] = self.saved[body["model_path"]] if body.get("model_path") else self._bare()
        return {"sampling_session_id": name}

    def _bare(self):
        from transformers import AutoModelForCausalLM

        return AutoModelForCausalLM.from_pretrained(self.student, use_kernels=False).eval()

    def _create_model(self, body):
        import torch
        from peft import LoraConfig, get_peft_model

        bare, lora = self._bare(), body["lora_config"]
        torch.manual_seed(lora["seed"])
        model = get_peft_model(bare, LoraConfig(r=lora["rank"], lora_alpha=32, target_modules="all-linear"))
        return self._train(body, model.eval())

    def _train(self, body, model, optimizer=None):
        import torch

        name = f"{body['session_id']}:train:{body['model_seq_id']}"
        self.trainers[name] = model, optimizer or torch.optim.Adam(p for p in model.parameters() if p.requires_grad)
        return {"model_id": name}

    def _load_weights(self, body):
        if body["path"] not in self.saved:
            return {"error": "No such checkpoint.", "category": "user"}
        model, optimizer = deepcopy(self.saved[body["path"]])
        return self._train(body, model, optimizer if body["optimizer"] else None)

    def _keep(self, body, kind, what):
        if body.get("ttl_seconds") is not None and body["ttl_seconds"] < 3600:
            raise Refusal(400, "ttl_seconds must be an hour or more.")
        self.saved[path := f"tinker://{body['model_id']}/{kind}/{body['path']}"] = what
        return {"path": path}

    def _save_weights(self, body):
        return self._keep(body, "weights", deepcopy(self.trainers[body["model_id"]]))

    def _save_weights_for_sampler(self, body):
        model = deepcopy(self.trainers[body["model_id"]][0])
        if body.get("path"):
            return self._keep(body, "sampler_weights", model)
        self.samplers[name := uuid4().hex] = model
        return {"sampling_session_id": name}

    def _save_weights_external(self, body):
        from peft import get_peft_model_state_dict
        from safetensors.torch import save

        model = self.trainers[body["model_id"]][0]
        config = {"peft_type": "LORA", "r": model.peft_config["default"].r, "lora_alpha": 32}
        weights = save(get_peft_model_state_dict(model, save_embedding_layers=False))
        files = {"adapter_config.json": json.dumps(config).encode(), "adapter_model.safetensors": weights}
        return self._keep(body, "external_weights", files)

    def _forward_backward(self, content):
        import torch
        from tinker.proto import tinker_public_pb2 as wire

        request, rows = wire.ForwardBackwardRequest.FromString(content), []
        model = self.trainers[request.model_id][0]
        for datum in request.data:
            ids = np.frombuffer(b"".join(chunk.encoded_text.tokens for chunk in datum.model_input), np.int32).tolist()
            inputs = {
                name: torch.tensor(np.frombuffer(one.dense, np.int64 if name == "target_tokens" else np.float32))
                for name, one in datum.loss_fn_inputs.items()
            }
            logprobs = model(torch.tensor([ids])).logits[0].log_softmax(-1)[range(len(ids)), inputs["target_tokens"]]
            if request.loss_fn == "cross_entropy":
                loss = -(logprobs * inputs["weights"]).sum()
            else:
                loss = -((logprobs - inputs["logprobs"]).exp() * inputs["advantages"]).sum()
            if not request.forward_only:
                loss.backward()
            rows.append(logprobs.detach().numpy())
            self.tokens += len(ids)
        output = wire.ForwardBackwardOutput()
        field = output.loss_fn_outputs.add(num_datums=len(rows)).fields["logprobs"]
        field.dtype, field.data = wire.DTYPE_FLOAT32, np.concatenate(rows).tobytes()
        field.offsets = np.cumsum([0, *(row.nbytes for row in rows)], dtype=np.int64).tobytes()
        return output.SerializeToString()

    def _optim_step(self, body):
        import torch

        (model, optimizer), adam = self.trainers[body["model_id"]], body["adam_params"]
        torch.nn.utils.clip_grad_norm_(model.parameters(), adam["grad_clip_norm"])
        optimizer.param_groups[0].update(
            lr=adam["learning_rate"], betas=(adam["beta1"], adam["beta2"]), eps=adam["eps"]
        )
        optimizer.step()
        optimizer.zero_grad()
        return {}

    def _asample(self, body):
        import torch
        from tinker.proto import tinker_public_pb2 as wire

        model, asked, reply = self.samplers[body["sampling_session_id"]], body["sampling_params"], wire.SampleResponse()
        ids = [token for chunk in body["prompt"]["chunks"] for token in chunk["tokens"]]
        draws, tokens, values = torch.Generator().manual_seed(asked.get("seed") or 0), [], []
        with torch.no_grad():
            output = model(torch.tensor([ids]), use_cache=True)
            if body.get("prompt_logprobs"):
                read = output.logits[0].log_softmax(-1)[range(len(ids) - 1), ids[1:]]
                reply.prompt_logprobs = np.array([np.nan, *read], np.float32).tobytes()
            while (
                not (stopped := set(tokens[-1:]) & set(asked.get("stop") or ())) and len(tokens) < asked["max_tokens"]
            ):
                if tokens:
                    output = model(torch.tensor([tokens[-1:]]), cache=output.cache)
                row = output.logits[0, -1].log_softmax(-1)
                drawn = torch.multinomial(row.exp(), 1, generator=draws) if asked["temperature"] else row.argmax()
                tokens.append(int(drawn))
                values.append(float(row[tokens[-1]]))
        self.tokens += len(ids) + len(tokens)
        reply.sequences.add(
            stop_reason=wire.STOP_REASON_STOP if stopped else wire.STOP_REASON_LENGTH,
            tokens=np.array(tokens, np.int32).tobytes(),
            logprobs=np.array(values, np.float32).tobytes(),
        )
        return reply.SerializeToString()
