"""A student whose weights are on this machine."""
