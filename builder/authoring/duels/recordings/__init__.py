"""Recorded model replies to a duel's prompts, unedited. They answer no contest's, so they are kept apart."""

from pathlib import Path

from blocks.support.errors import TeachbackError
from blocks.support.files import read_text, suggest
from builder.authoring.recordings import Recording


def recording(name: str) -> Recording:
    paths = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.json"))}
    if name not in paths:
        raise TeachbackError(f"There is no recording {name!r} for duels. {suggest(name, list(paths))}")
    return Recording.model_validate_json(read_text(paths[name]))
