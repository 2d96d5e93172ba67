"""Contests: their settings, execution and results."""
