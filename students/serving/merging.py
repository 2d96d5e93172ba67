"""A student's adapter merged into its base model, for programs that load plain weights."""

from pathlib import Path

import torch
from peft import PeftModel
from safetensors import safe_open
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from blocks.support.errors import TeachbackError
from students.policies.local.weights import load_model, loading


def save_merged(student: str, adapter: Path, folder: Path) -> None:
    """Write the merged model and its tokenizer. It is in float32, since bfloat16 would round a small update away."""
    with loading(student):
        model, tokenizer = load_model(student, torch.float32), AutoTokenizer.from_pretrained(student)
    PeftModel.from_pretrained(model, adapter, torch_device="cpu").merge_and_unload().save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def require_fit(student: str, adapter: Path) -> None:
    """Refuse an adapter whose layers have a service's own names, since PEFT would leave those layers untrained."""
    with loading(student), torch.device("meta"):
        layers = dict(AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(student)).named_modules())
    with safe_open(adapter / "adapter_model.safetensors", "pt") as weights:
        adapted = {name.removeprefix("base_model.model.").partition(".lora_")[0] for name in weights.keys()}  # noqa: SIM118
    if strange := sorted(adapted - layers.keys()):
        raise TeachbackError(
            f"The adapter in {adapter} trains {strange[0]}, a layer that {student} has under another name here. "
            "tinker-cookbook's `weights` module converts such adapters."
        )
