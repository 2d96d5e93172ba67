"""Teachback from a notebook or a script. docs/python.md describes these names, which are all that is public."""

from builder.api import *  # noqa: F403
from builder.api import __all__ as __all__
