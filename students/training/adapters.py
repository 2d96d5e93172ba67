"""Making a LoRA adapter, and saving it."""

from pathlib import Path
from typing import Any

from peft import LoraConfig, PeftModel, get_peft_model
from torch.nn import Linear
from transformers import set_seed
from transformers.pytorch_utils import Conv1D

from blocks.support.atomic import replacing
from students.policies.local.weights import Weights
from students.training.memory import add_lora_in_place, layer_blocks
from students.training.recipe import Recipe


def with_adapter(weights: Weights, recipe: Recipe, seed: int) -> Any:
    """The model to train: its present adapter, or a new one."""
    if not isinstance(weights.model, PeftModel):
        set_seed(seed)
        lora = LoraConfig(
            r=recipe.rank,
            lora_alpha=2 * recipe.rank,
            target_modules=linear_layers(weights.model, recipe.layers),
            task_type="CAUSAL_LM",
        )
        weights.model = get_peft_model(weights.model, lora)
    add_lora_in_place(weights.model)
    return weights.model


def linear_layers(model: Any, top: int | None) -> list[str]:
    """The linear layers of the text model's `top` blocks, or of all. A vision tower and experts stay frozen."""
    own = {module for block in layer_blocks(model)[-(top or 0) :] for module in block.modules()}
    # LoRA fits neither DeepSeek V4's grouped layers nor a Mamba mixer's output, whose weights its kernels read.
    own -= {module for module in own if type(module).__name__.endswith("GroupedLinear")}
    own -= {getattr(module, "out_proj", None) for module in own if "Mamba" in type(module).__name__}
    names = [name for name, module in model.named_modules() if module in own and isinstance(module, Linear | Conv1D)]
    return [name for name in names if "expert" not in name]  # shared ones too, whose adapters PEFT loads wrongly


def save_adapter(model: Any, folder: Path) -> None:
    """The folder appears whole or not at all."""
    with replacing(folder) as new:
        model.save_pretrained(new, save_embedding_layers=False)
