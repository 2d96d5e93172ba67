"""Training and sampling through the Tinker API."""
