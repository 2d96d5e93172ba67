"""Loading a student's weights onto the best device, with or without an adapter."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from peft import PeftModel
from transformers import AutoModelForCausalLM, AutoTokenizer

from blocks.errors import TeachbackError
from students.lean.stack import suits
from students.policies.decoding import Decoding
from students.policies.dialect import Dialect
from students.policies.runners import Cache, runner_for


@dataclass
class Weights:
    model: Any
    dialect: Dialect
    adapter_effect: float | None = None  # the largest change that the adapter makes to a probe's logits


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def uses_bf16() -> bool:
    """bfloat16 halves a GPU's memory, but is slower than float32 on most CPUs."""
    return best_device() == "cuda" and torch.cuda.is_bf16_supported()


@contextmanager
def loading(student: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise TeachbackError(f"Cannot load the student {student}: {error}") from error


def load_weights(student: str, decoding: Decoding, adapter: Path | None = None, *, trainable: bool = False) -> Weights:
    """For play, the adapter is measured against the bare model."""
    with loading(student):
        tokenizer = AutoTokenizer.from_pretrained(student)
        model = AutoModelForCausalLM.from_pretrained(student, dtype=torch.bfloat16 if uses_bf16() else torch.float32)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    dialect = Dialect(tokenizer, model.get_output_embeddings().out_features, decoding)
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


@torch.no_grad()
def _probe(model: Any, dialect: Dialect) -> torch.Tensor:
    """Through the code that plays."""
    ids = dialect.grammar.encode("Use the tools to find what the task needs.")
    return runner_for(model, dialect.decoding.int8).logits([(Cache(), ids)])
