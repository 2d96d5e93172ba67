"""The installed benchmarks: adding, verifying, reviewing and loading them."""
