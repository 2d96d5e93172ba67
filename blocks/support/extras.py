"""Optional dependencies."""

import shlex
import sys
from contextlib import suppress
from importlib import metadata
from importlib.util import find_spec

from blocks.support.errors import TeachbackError


def require_extra(extra: str, module: str, purpose: str) -> None:
    """Stop, with the install command, unless `module` from the extra is there. `purpose` starts the sentence."""
    if find_spec(module) is not None:
        return
    advice = f"In a checkout of Teachback, run: pip install -e '.[{extra}]'"
    if packages := _packages(extra):
        advice = f"Run: {shlex.join([sys.executable, '-m', 'pip', 'install', *packages])}\n{advice}"
    raise TeachbackError(f"{purpose} needs the {extra} extra. {advice}")


def _packages(extra: str) -> list[str]:
    """Named one by one, since pip would look for `teachback[extra]` on an index, where it is not."""
    with suppress(metadata.PackageNotFoundError):
        required = (line.partition(";") for line in metadata.requires("teachback") or ())
        return [package.strip() for package, _, marker in required if f'extra == "{extra}"' in marker]
    return []
