"""Loading a student's weights onto the best device, with or without an adapter."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from peft import PeftModel
from torch.nn import Parameter
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, Mxfp4Config

from blocks.support.errors import TeachbackError
from students.backends.cpu.stack import suits
from students.policies.decoding import Decoding
from students.policies.local.runners import Cache, runner_for
from students.rendering.renderer import Renderer


@dataclass
class Weights:
    model: Any
    dialect: Renderer
    adapter_effect: float | None = None  # the largest change that the adapter makes to a probe's logits


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def uses_bf16() -> bool:
    """bfloat16 halves a GPU's memory. It is slower than float32 on most CPUs, and on a T4, which only emulates it."""
    return best_device() == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


@contextmanager
def loading(student: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise TeachbackError(f"Cannot load the student {student}: {error}") from error


def load_weights(student: str, decoding: Decoding, adapter: Path | None = None, *, trainable: bool = False) -> Weights:
    """Load a student and its adapter. For play, the adapter's effect is measured against the bare model."""
    torch.backends.cuda.enable_cudnn_sdp(False)  # it builds a plan for each new length, and nothing here is padded
    with loading(student):
        tokenizer, model = _bare(student, file_stamps(student), torch.bfloat16 if uses_bf16() else torch.float32)
    if best_device() == "cpu" and suits(model):  # whose frozen weights never change, so the next job can share them
        model = deepcopy(model, {id(weight): Parameter(weight.data) for weight in model.parameters()})
    else:
        _bare.cache_clear()
    dialect = Renderer(tokenizer, model.get_output_embeddings().out_features, decoding)
    model = model.to(best_device()).eval()
    if adapter is None:
        return Weights(model, dialect)
    if trainable:
        return Weights(PeftModel.from_pretrained(model, adapter, is_trainable=True), dialect)
    bare = _probe(model, dialect)
    model = PeftModel.from_pretrained(model, adapter).eval()
    # Merging would round a small update away in bfloat16, and the lean stack packs the bare weights once for all.
    if model.dtype == torch.float32 and not suits(model):
        model = model.merge_and_unload().eval()
    return Weights(model, dialect, float((_probe(model, dialect) - bare).abs().max()))


def file_stamps(student: str) -> tuple[tuple[Path, int, int, int], ...]:
    """Return the size and the times of each file in a student's folder. A model from the hub has none."""
    files = {path: path.stat() for path in sorted(Path(student).glob("*")) if path.is_file()}
    return tuple((path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path, stat in files.items())


@lru_cache(1)
def _bare(student: str, stamps: object, dtype: torch.dtype) -> tuple[Any, Any]:
    tokenizer = AutoTokenizer.from_pretrained(student)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return tokenizer, load_model(student, dtype)


def load_model(student: str, dtype: torch.dtype) -> Any:
    """Load the bare model on the CPU. By default transformers would fetch kernels from the Hub once it is on a GPU."""
    return AutoModelForCausalLM.from_pretrained(student, dtype=dtype, use_kernels=False, **_unpacking(student))


def load_renderer(student: str, decoding: Decoding) -> tuple[Any, Renderer]:
    """The student's config and dialect, without its weights."""
    with loading(student):
        config, tokenizer = AutoConfig.from_pretrained(student), AutoTokenizer.from_pretrained(student)
    return config, Renderer(tokenizer, config.get_text_config().vocab_size, decoding)


def _unpacking(student: str) -> dict[str, Any]:
    """gpt-oss's experts come in MXFP4, which has no backward pass, so they are loaded at full width."""
    quantized = getattr(AutoConfig.from_pretrained(student), "quantization_config", None) or {}
    return {"quantization_config": Mxfp4Config(dequantize=True)} if quantized.get("quant_method") == "mxfp4" else {}


@torch.no_grad()
def _probe(model: Any, dialect: Renderer) -> torch.Tensor:
    """Through the code that plays."""
    ids = dialect.grammar.encode("Use the tools to find what the task needs.")
    return runner_for(model, dialect.decoding.int8).logits([(Cache(), ids)])
