"""Benchmarks in other forms: HUD tasksets, Inspect tasks, modules and trusted classes."""
