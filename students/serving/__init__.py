"""Putting a student to use: an OpenAI-compatible endpoint on loopback, and merged weights."""
