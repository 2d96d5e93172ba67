"""Our own forward and backward pass for Llama and Qwen on a CPU. It reads a Hugging Face model's weights in place."""
