"""A released name of `builder.runs.session.Together`."""

from builder.runs.session import Together as Together
