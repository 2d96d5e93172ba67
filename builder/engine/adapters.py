"""A student's adapter, on whichever machine needs it. With SQLite there is one machine, and the folder is enough."""

import shutil
from pathlib import Path

from filelock import FileLock
from safetensors import SafetensorError, safe_open

from blocks.support.files import digest
from builder.home import home
from builder.store import adapters
from builder.store.database import is_shared

FILES = ("adapter_config.json", "adapter_model.safetensors")


def adapter_folder(run_id: str, student: str, stage: str) -> Path:
    safe = "".join(c if c.isalnum() else "-" for c in student)
    return home("runs", run_id, "adapters", f"{safe}-{digest(student)[:6]}") / stage.lower().replace(" ", "-")


def publish(run_id: str, student: str, stage: str) -> None:
    """Offer the adapter in this machine's folder to the others."""
    if is_shared():
        folder = adapter_folder(run_id, student, stage)
        adapters.upload(run_id, _name(folder), folder)


def fetch(run_id: str, student: str, stage: str) -> Path | None:
    """Its folder on this machine, or None if it is nowhere to be had."""
    folder = adapter_folder(run_id, student, stage)
    if is_shared() and (stored := adapters.stored_digest(run_id, _name(folder))):
        with FileLock(folder.with_suffix(".lock")):
            if adapters.digest_of(folder) != stored:  # missing, damaged, or left by a try that was killed
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                adapters.download(run_id, _name(folder), folder)
        return folder
    return folder if all((folder / name).is_file() for name in FILES) else None


def intact(run_id: str, student: str, stage: str) -> Path | None:
    """As `fetch`, but None too if its weights cannot be read."""
    if (folder := fetch(run_id, student, stage)) is None:
        return None
    try:
        with safe_open(folder / FILES[1], "numpy"):
            return folder
    except (OSError, SafetensorError):
        return None


def _name(folder: Path) -> str:
    return f"{folder.parent.name}/{folder.name}"
