"""Optional dependencies."""

from importlib.util import find_spec

from blocks.errors import TeachbackError


def require_extra(extra: str, module: str, purpose: str) -> None:
    """Stop, with the install command, unless `module` from the extra is there. `purpose` starts the sentence."""
    if find_spec(module) is None:
        raise TeachbackError(
            f"{purpose} needs the {extra} extra. In Teachback's folder, with its environment active, run: "
            f"pip install '.[{extra}]'"
        )
