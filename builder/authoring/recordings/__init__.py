"""Recorded model replies, unedited, each with the hash of the prompt that it answered."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from blocks.errors import TeachbackError
from blocks.files import read_text, suggest
from builder.authoring.replies import extract_module


class RecordedReply(BaseModel):
    prompt_hash: str
    reply: str
    draw: int = 0  # which of the author's environments it is about
    evidence: list[dict[str, Any]] | None = None  # what the workbench then told it, on which its next prompt depends


class Recording(BaseModel):
    label: str
    writer: str  # equal for recordings of one model
    replies: list[RecordedReply]


def recording_names() -> list[str]:
    return sorted(path.stem for path in Path(__file__).parent.glob("*.json"))


def recording(name: str) -> Recording:
    if name not in recording_names():
        raise TeachbackError(f"There is no recording {name!r}. {suggest(name, recording_names())}")
    return Recording.model_validate_json(read_text(Path(__file__).with_name(f"{name}.json")))


def _recorded_module(name: str) -> str:
    """The source in a recording's last reply, which is the one that was accepted."""
    return extract_module(recording(name).replies[-1].reply) or ""
