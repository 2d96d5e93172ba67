"""Qwen3-8B's shape without its weights, and the memory that a training pass over it would take."""

import shutil
import weakref

import torch
import transformers
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from students.policies.local.weights import Weights
from students.rendering.tokenized import Segment, Target, TokenizedEpisode
from students.training.adapters import with_adapter
from students.training.likelihood import target_logprobs
from students.training.recipe import Recipe

SHAPE = {
    "vocab_size": 151_936,
    "hidden_size": 4096,
    "intermediate_size": 12_288,
    "num_hidden_layers": 36,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "max_position_embeddings": 40_960,
    "tie_word_embeddings": False,
}


def qwen3_8b(folder, tiny_qwen3, **changes):
    """A folder with its config and the tiny Qwen3's tokenizer, as a student's name."""
    shutil.copytree(tiny_qwen3, folder, ignore=shutil.ignore_patterns("*.safetensors"))
    transformers.Qwen3Config(**SHAPE | changes).save_pretrained(folder)
    return str(folder)


class Peak(TorchDispatchMode):
    """The most bytes that live tensors have held, among those that operations have returned."""

    def __init__(self):
        super().__init__()
        self.live, self.most = {}, 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        for storage in (leaf.untyped_storage() for leaf in tree_leaves(result) if isinstance(leaf, torch.Tensor)):
            if id(storage) not in self.live:
                self.live[id(storage)] = storage.nbytes()
                weakref.finalize(storage, self.live.pop, id(storage))
                self.most = max(self.most, sum(self.live.values()))
        return result


def training_peak(tokens, targets, **changes):
    """In bytes, weights included, of the product's own forward and backward pass in bf16, on tensors with no data."""
    with torch.device("meta"):
        config = transformers.Qwen3Config(**SHAPE | changes)
        bare = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
        model = with_adapter(Weights(bare, None), Recipe(), 0).train()
    with FakeTensorMode(allow_non_fake_inputs=True), Peak() as peak:
        for module in model.modules():
            for name, old in list(module.named_parameters(recurse=False)):
                setattr(module, name, torch.nn.Parameter(torch.empty(old.shape, dtype=old.dtype), old.requires_grad))
            for name, old in list(module.named_buffers(recurse=False)):
                setattr(module, name, torch.empty(old.shape, dtype=old.dtype))
        allowed = torch.ones(config.vocab_size, dtype=torch.bool)
        learnt = [Target(position, allowed) for position in range(tokens - targets, tokens)]
        target_logprobs(model, TokenizedEpisode([Segment(list(range(tokens)), learnt)]), 0.7).sum().backward()
    return peak.most
