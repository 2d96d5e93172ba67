"""Putting a benchmark's files in place, so that a failure leaves what was there."""

import shutil
import tempfile
import urllib.request
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path

from blocks.errors import TeachbackError
from blocks.files import digest, read_text


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """An empty folder, which replaces `folder` if the block ends well."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        staged = Path(scratch, folder.name)
        staged.mkdir()
        yield staged
        shutil.rmtree(folder, ignore_errors=True)
        staged.rename(folder)


def gather(names: Sequence[str], staged: Path, source: Path | None, upstream: str) -> Path:
    """Download the files, or copy them from `source` or a folder just inside it. Returns where to check them."""
    if source is None:
        for name in names:
            _download(f"{upstream}/{name}", staged / name)
        return staged
    if not (source / names[0]).is_file():
        source = next((found.parent for found in sorted(source.glob(f"*/{names[0]}"))), source)
    for name in names:
        (staged / name).write_text(read_text(source / name), encoding="utf-8")
    return source


def _require_hashes(folder: Path, hashes: Mapping[str, str], advice: str) -> None:
    """Line endings and a byte-order mark do not count."""
    for name, expected in hashes.items():
        if digest(read_text(folder / name)) != expected:
            raise TeachbackError(f"{name} is not the file that was published: its SHA-256 differs. {advice}")


def replace_text(path: Path, text: str) -> None:
    """A reader sees the old text or the new, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, prefix=".", delete=False) as scratch:
        scratch.write(text)
    Path(scratch.name).replace(path)


def _download(url: str, path: Path) -> None:
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            path.write_bytes(response.read())
    except (OSError, HTTPException) as error:
        raise TeachbackError(f"Cannot download {url}: {error}. If you have the files, pass --from FOLDER.") from error
