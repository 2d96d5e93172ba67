"""Where a student's arithmetic runs: our CPU kernels, vLLM, or a Tinker service."""
