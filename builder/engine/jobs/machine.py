"""Sizing up a student without loading its weights."""

from pathlib import Path
from typing import Any

import torch
from huggingface_hub import try_to_load_from_cache
from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, AutoConfig, AutoModelForCausalLM
from transformers.quantizers import AutoHfQuantizer

from blocks.support.errors import TeachbackError
from builder.engine.jobs.revisions import revision
from builder.engine.jobs.work import Setting
from builder.engine.stages import Machine
from builder.engine.workers import take_card
from students.backends.cpu.matrices import why_slow
from students.backends.tinker.settings import Tinker
from students.backends.vllm.engine import TEMPERATURES, vllm_python
from students.policies.local.footprint import ACTIVATION_SHARE, cache_bytes, layer_bytes, logit_bytes
from students.policies.local.weights import best_device, load_renderer, loading, uses_bf16
from students.training.adapters import linear_layers

OVERHEAD = 1.6e9  # the libraries, and the activations that training keeps on a CPU
CUDA_PROCESS = 3e9  # of the machine's own memory, beside the weights that pass through it; 1.9 GB was measured
VLLM_OVERHEAD = 3e9  # its libraries, CUDA graphs and activations: a guess, not a measurement


def survey(setting: Setting) -> Machine:
    student = setting.student
    if setting.tinker:
        return _on_tinker(setting, setting.tinker)
    if setting.decoding.engine == "vllm":
        vllm_python()
        if not TEMPERATURES[0] <= setting.recipe.temperature <= TEMPERATURES[1]:
            raise TeachbackError("With vLLM, recipe.temperature must be from {:g} to {:g}.".format(*TEMPERATURES))
    _require_trainable(student)
    config, dialect = load_renderer(student, setting.decoding)
    with loading(student), torch.device("meta"):
        model = AutoModelForCausalLM.from_config(config)
    text, parameters, size = config.get_text_config(), model.num_parameters(), 2 if uses_bf16() else 4
    if best_device() == "cuda":
        free, total = torch.cuda.mem_get_info()
        least, needed = _on_a_gpu(model, setting, size, total)
    else:  # a CPU touches only the part of the cache that episodes fill
        cache = cache_bytes(text, setting.limits.max_tokens * setting.decoding.batch, size)
        free, least, needed = None, None, 1.2 * size * parameters + cache / 4 + OVERHEAD
    shares_card = best_device() == "cuda" and setting.decoding.engine == "torch"
    cached = Path(student).is_dir() or any(
        try_to_load_from_cache(student, f"model.safetensors{end}") for end in ("", ".index.json")
    )
    return Machine(
        device=best_device(),
        device_memory=free,
        parameters=parameters,
        memory_needed=needed,
        memory_least=least,
        host_memory_needed=CUDA_PROCESS + size * parameters if shares_card else None,
        download=0 if cached else 2 * parameters,
        context=getattr(text, "max_position_embeddings", None),
        call_format=dialect.name,
        revision=revision(student),
        slow_path=why_slow() if best_device() == "cpu" else None,
    )


def cards() -> int:
    """How many GPUs the machine's workers share."""
    return take_card()


def _on_tinker(setting: Setting, tinker: Tinker) -> Machine:
    """This machine holds only the student's tokenizer."""
    from students.backends.tinker.service import Service  # it imports openai, which is slow

    tinker.require(setting.decoding, setting.recipe)
    context = Service(tinker, setting.student).context()
    config, dialect = load_renderer(setting.student, setting.decoding)
    with torch.device("meta"):  # the service may have architectures that transformers has no causal model for
        known = type(config) in MODEL_FOR_CAUSAL_LM_MAPPING
        parameters = AutoModelForCausalLM.from_config(config).num_parameters() if known else 0
    return Machine(
        parameters=parameters,
        memory_needed=OVERHEAD,
        context=context or getattr(config.get_text_config(), "max_position_embeddings", None),
        call_format=dialect.name,
        revision=revision(setting.student),
    )


def _require_trainable(student: str) -> None:
    with loading(student):
        config = AutoConfig.from_pretrained(student)
    if type(config) not in MODEL_FOR_CAUSAL_LM_MAPPING:
        raise TeachbackError(
            f"{student} cannot be a student: transformers has no causal language model for its architecture, "
            f"{config.model_type}."
        )
    if not getattr(config.get_text_config(), "num_attention_heads", None):
        raise TeachbackError(f"{student} cannot be a student: its architecture, {config.model_type}, has no attention.")
    if quantized := getattr(config, "quantization_config", None):
        try:
            AutoHfQuantizer.from_config(quantized).validate_environment(device_map=None)
        except (ImportError, RuntimeError, ValueError) as error:
            raise TeachbackError(
                f"{student} cannot be loaded here as it is quantized. Choose its unquantized checkpoint. {error}"
            ) from error


def _on_a_gpu(model: Any, setting: Setting, size: int, card: int) -> tuple[float | None, float]:
    """Bytes without which it cannot start, and bytes at most: when every episode runs to the token limit."""
    text, tokens, recipe = model.config.get_text_config(), setting.limits.max_tokens, setting.recipe
    layers = min(recipe.layers or text.num_hidden_layers, text.num_hidden_layers)
    adapter = recipe.rank * sum(sum(model.get_submodule(n).weight.shape) for n in linear_layers(model, recipe.layers))
    weights, layer, logits = size * model.num_parameters(), layer_bytes(text, tokens, size), logit_bytes(text, tokens)
    always = weights + 16 * adapter + OVERHEAD  # the adapter, its gradient and Adam's two moments, in float32
    checkpointed = layers * tokens * text.hidden_size * size + layer
    training = checkpointed + min(layers * layer + logits, max(card * ACTIVATION_SHARE, logits))
    cache = cache_bytes(text, tokens * (setting.decoding.batch + 1), size)
    if setting.decoding.engine == "vllm":  # it keeps its own weights and its whole cache while the student trains
        always, cache = always + weights + cache + VLLM_OVERHEAD, 0
    return always + checkpointed, always + max(training, cache)
