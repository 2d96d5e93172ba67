"""Tiny untrained students, built from a config, for tests that need a model but not a good one."""

from pathlib import Path

TEXT = (
    'Use the tools to find what the task needs, then answer. Reply with one call, as name(key="value"), or with '
    '"Answer:" and your answer. What is in locker? open_locker(locker="L") {"holds": "apple"} system user assistant '
    "query_buyer_and_related get_fulfillment_status get_warehouse_status fulfillment_id warehouse_order_id trade order"
)


def tiny_student(folder, architecture="llama"):
    """A Llama with a plain chat template, or a Qwen3 with Qwen3's own. Returns the folder as a student's name."""
    import torch
    import transformers
    import trl
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

    core = Tokenizer(models.BPE())
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    special = ["<|im_start|>", "<|im_end|>"]
    core.train_from_iterator(
        [TEXT],
        trainers.BpeTrainer(vocab_size=420, initial_alphabet=alphabet, special_tokens=special, show_progress=False),
    )
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=core, eos_token="<|im_end|>")
    if architecture == "qwen3":
        tokenizer.add_tokens(["<tool_call>", "</tool_call>", "<think>", "</think>"])
        tokenizer.chat_template = (Path(trl.__file__).parent / "chat_templates" / "qwen3.jinja").read_text()
    else:
        tokenizer.chat_template = (
            "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
            "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
        )
    sizes = {"hidden_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4, "max_position_embeddings": 8192}
    if architecture != "gpt2":
        sizes |= {"intermediate_size": 96, "num_key_value_heads": 2, "head_dim": 12}
    if architecture == "granitemoehybrid":
        sizes |= {"layer_types": ["attention"] * 2, "num_local_experts": 0, "shared_intermediate_size": 96}
        sizes |= {"position_embedding_type": "rope", "mamba_n_heads": 4, "attention_multiplier": 0.1}
        sizes |= {"embedding_multiplier": 3, "residual_multiplier": 0.4, "logits_scaling": 2}
    config = transformers.AutoConfig.for_model(architecture, vocab_size=len(tokenizer), initializer_range=0.2, **sizes)
    config.bos_token_id = config.eos_token_id = tokenizer.eos_token_id
    torch.manual_seed(0)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
