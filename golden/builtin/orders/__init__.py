"""Order investigations: SupChain-Bench's tool track, and our generated benchmark with the same tools."""
