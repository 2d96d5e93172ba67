"""A tiny untrained student of each family: its real architecture, and the chat template that TRL keeps for it."""

import re
from pathlib import Path

import torch
import transformers
import trl
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from tests.support.tiny import TEXT

TEMPLATES = {
    path.stem: path
    for path in sorted((Path(trl.__file__).parent / "chat_templates").glob("*.jinja"))
    if not path.stem.endswith("_training")  # TRL's own patched copies
}

# A template's name starts with its family's. Where several fit, the longest counts.
ARCHITECTURES = {
    "cohere": "cohere",
    "cohere2": "cohere2",
    "deepseek_r1_distill": "qwen2",
    "deepseekv3": "deepseek_v3",
    "deepseekv4": "deepseek_v4",
    "gemma": "gemma2",
    "gemma3": "gemma3",
    "gemma4": "gemma4",
    "glm4moe": "glm4_moe",
    "glm4_7": "glm4_moe",
    "glm5": "glm_moe_dsa",
    "gptoss": "gpt_oss",
    "inkling": "inkling_text",
    "laguna": "laguna",
    "lfm2": "lfm2",
    "llama3": "llama",
    "mistral": "mistral",
    "mistral_v3": "mixtral",
    "nemotron_3": "nemotron_h",
    "olmo3_instruct": "olmo3",
    "olmo3_think": "olmo3",
    "phi3": "phi3",
    "phi4": "phi3",
    "qwen2": "qwen2",
    "qwen2_5": "qwen2",
    "qwen3": "qwen3",
    "qwen3_5_think": "qwen3_5_text",
    "qwen3_coder": "qwen3_moe",
    "qwen3_coder_next": "qwen3_next",
    "qwen3_thinking_2507": "qwen3",
    "smollm2": "llama",
}
NOT_CAUSAL = {
    "diffusion_gemma": "diffusion_gemma",
    "glm5_3_flash": "glm5_next",
    "idefics2": "idefics2",
    "idefics3": "idefics3",
    "lfm2_2_5_vl": "lfm2_vl",
    "llava_next": "llava_next",
    "mistral_large_4": "mistral_large4",
    "mistral_medium_3_5": "mistral3",
    "muse_glimmer": "muse_glimmer",
    "muse_spark": "muse_spark",
    "qwen2_5_vl": "qwen2_5_vl",
    "qwen3_vl": "qwen3_vl",
    "smolvlm": "smolvlm",
}
SENTENCEPIECE = {"mistral", "mistral_v2", "mistral_v3", "phi3", "phi3_5"}  # they put a space before a text

_SPECIAL = r"<[|｜][\w▁]+[|｜]?>|<\w+\|>|<(?:start|end)_of_\w+>|\[/?INST\]"
_ADDED = r"</?(?:think|tool_call|assistant)>"
_SIZES = {  # each applies where the family's config has it
    **dict.fromkeys(("hidden_size", "intermediate_size", "moe_intermediate_size", "q_lora_rank", "kv_lora_rank"), 32),
    **dict.fromkeys(("shared_expert_intermediate_size", "moe_shared_expert_intermediate_size", "o_lora_rank"), 32),
    **dict.fromkeys(("num_attention_heads", "num_key_value_heads", "index_n_heads", "o_groups"), 2),
    **dict.fromkeys(("swa_num_attention_heads", "swa_num_key_value_heads", "num_experts_per_tok"), 2),
    **dict.fromkeys(("linear_num_key_heads", "linear_num_value_heads", "num_hidden_layers"), 2),
    **dict.fromkeys(("head_dim", "v_head_dim", "swa_head_dim", "index_head_dim", "mamba_head_dim"), 16),
    **dict.fromkeys(("linear_key_head_dim", "linear_value_head_dim", "ssm_state_size"), 16),
    **dict.fromkeys(("qk_rope_head_dim", "qk_nope_head_dim", "hidden_size_per_layer_input"), 8),
    **dict.fromkeys(("num_local_experts", "num_experts", "n_routed_experts", "mamba_num_heads"), 4),
    **dict.fromkeys(("n_group", "topk_group", "n_groups", "first_k_dense_replace"), 1),
    **dict.fromkeys(("sliding_window", "sliding_window_size"), 64),  # shorter than an episode
    "max_position_embeddings": 4096,
    "initializer_range": 0.2,
}
_HYBRID = {"layer_types": ["linear_attention", "full_attention"]}
_OWN = {
    "deepseek_v3": {"head_dim": 8},
    "deepseek_v4": {"qk_rope_head_dim": 2},
    "gemma4_text": {"global_head_dim": 16},
    "glm_moe_dsa": {"head_dim": 8},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
    "qwen3_5_text": _HYBRID,
    "qwen3_next": _HYBRID,
}
_VISION = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}


def family_of(template):
    return max((name for name in ARCHITECTURES | NOT_CAUSAL if template.startswith(name)), key=len)


def tokenizer_for(template):
    source = TEMPLATES[template].read_text()
    special = ["<s>", "</s>", *sorted(set(re.findall(_SPECIAL, source)))]
    if template in SENTENCEPIECE:
        core, alphabet = Tokenizer(models.BPE()), [chr(code) for code in range(33, 127)]
        core.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first")
        core.decoder = decoders.Metaspace(prepend_scheme="first")
    else:
        core, alphabet = Tokenizer(models.BPE()), pre_tokenizers.ByteLevel.alphabet()
        core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    options = {"initial_alphabet": [*alphabet, "\n"][:256], "special_tokens": special, "show_progress": False}
    # Words alone, so that no token spans the place where a call's fixed text meets a value.
    core.train_from_iterator([" ".join(re.findall(r"[A-Za-z]+", TEXT))], trainers.BpeTrainer(vocab_size=420, **options))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=core, bos_token="<s>", eos_token="</s>")
    tokenizer.add_tokens(sorted(set(re.findall(_ADDED, source))))
    tokenizer.chat_template = source
    return tokenizer


def tiny_family(folder, family):
    """Returns the folder as a student's name. A family that is no causal model gets its config and no weights."""
    tokenizer = tokenizer_for(next(name for name in TEMPLATES if family_of(name) == family))
    tokenizer.save_pretrained(folder)
    if family in NOT_CAUSAL:
        transformers.AutoConfig.for_model(NOT_CAUSAL[family]).save_pretrained(folder)
    else:
        torch.manual_seed(0)
        config = tiny_config(ARCHITECTURES[family], len(tokenizer))
        transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return str(folder)


def tiny_config(architecture, vocabulary):
    if architecture in ("gemma3", "gemma4"):  # the text model's sizes are one level down
        text = tiny_config(f"{architecture}_text", vocabulary)
        return transformers.AutoConfig.for_model(architecture, text_config=text, vision_config=dict(_VISION))
    usual = transformers.AutoConfig.for_model(architecture).to_dict()
    sizes = _SIZES | {"vocab_size": vocabulary, "vocab_size_per_layer_input": vocabulary}
    sizes = {name: size for name, size in sizes.items() if name in usual}
    tokens = {"bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 0}
    return transformers.AutoConfig.for_model(architecture, **sizes | tokens | _OWN.get(architecture, {}))
