"""llama.cpp's own server on loopback, with Granite 4.0 350M, whose template has native tool calls."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

GRANITE = "ibm-granite/granite-4.0-350m"


@contextmanager
def llama_server(model_file, context):
    """Yields the server's base URL."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --offline --no-webui --jinja --alias granite -t 2 -np 1 -c {context}"
    log = model_file.with_suffix(".log")
    with (
        log.open("w") as out,
        subprocess.Popen(["llama-server", "-m", model_file, *options.split()], stderr=out) as server,
    ):
        try:
            deadline = time.monotonic() + 300
            while True:
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                with suppress(OSError):
                    build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/health").close()
                    break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def write_granite(path):
    """Convert the model to 8-bit GGUF. All its layers are attention, so it is llama.cpp's plain `granite`."""
    import gguf
    from huggingface_hub import snapshot_download
    from safetensors.torch import load_file
    from transformers import AutoTokenizer

    folder = Path(snapshot_download(GRANITE, allow_patterns=["*.json", "*.safetensors", "*.jinja", "*.txt"]))
    config, tokenizer = json.loads((folder / "config.json").read_text()), AutoTokenizer.from_pretrained(folder)
    out = gguf.GGUFWriter(path, "granite")
    for add, key in (
        (out.add_block_count, "num_hidden_layers"),
        (out.add_context_length, "max_position_embeddings"),
        (out.add_embedding_length, "hidden_size"),
        (out.add_feed_forward_length, "shared_intermediate_size"),
        (out.add_head_count, "num_attention_heads"),
        (out.add_head_count_kv, "num_key_value_heads"),
        (out.add_layer_norm_rms_eps, "rms_norm_eps"),
        (out.add_rope_freq_base, "rope_theta"),
        (out.add_attention_scale, "attention_multiplier"),
        (out.add_embedding_scale, "embedding_multiplier"),
        (out.add_residual_scale, "residual_multiplier"),
        (out.add_logit_scale, "logits_scaling"),
        (out.add_bos_token_id, "bos_token_id"),
        (out.add_eos_token_id, "eos_token_id"),
    ):
        add(config[key])
    kinds, added = gguf.TokenType, tokenizer.added_tokens_decoder
    ids = range(config["vocab_size"])
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("dbrx")
    out.add_token_list(tokenizer.convert_ids_to_tokens(ids))
    out.add_token_types(
        [(kinds.CONTROL if added[n].special else kinds.USER_DEFINED) if n in added else kinds.NORMAL for n in ids]
    )
    out.add_token_merges([" ".join(m) for m in json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]])
    out.add_add_bos_token(False)
    out.add_chat_template(tokenizer.chat_template)

    names, eight_bit = (
        gguf.get_tensor_name_map(gguf.MODEL_ARCH.GRANITE, config["num_hidden_layers"]),
        gguf.GGMLQuantizationType.Q8_0,
    )
    half_head = config["hidden_size"] // config["num_attention_heads"] // 2
    for name, tensor in _as_llama(load_file(folder / "model.safetensors")):
        if "q_proj" in name or "k_proj" in name:  # llama.cpp rotates neighbouring channels, not a head's two halves
            tensor = tensor.unflatten(0, (-1, 2, half_head)).transpose(1, 2).flatten(0, 2)
        name, values = names.get_name(name, try_suffixes=(".weight",)), tensor.float().numpy()
        if values.ndim == 2:
            out.add_tensor(name, gguf.quantize(values, eight_bit), raw_dtype=eight_bit)
        else:
            out.add_tensor(name, values)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()
    return path


def _as_llama(tensors):
    """The tensors under Llama's names. Granite keeps the gate and the up projection in one matrix."""
    for name, tensor in tensors.items():
        if "shared_mlp.input_linear" in name:
            for part, half in zip(("gate", "up"), tensor.chunk(2), strict=True):
                yield name.replace("shared_mlp.input_linear", f"mlp.{part}_proj"), half
        else:
            yield name.replace("shared_mlp.output_linear", "mlp.down_proj"), tensor
