"""Putting a benchmark's files in place, so that a failure leaves what was there."""

import urllib.request
import zipfile
import zlib
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path

from blocks.support.atomic import replacing
from blocks.support.errors import SetOption, TeachbackError
from blocks.support.files import MAX_FILE_BYTES, digest, read_text


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """An empty folder, which replaces `folder` if the block ends well."""
    with replacing(folder) as staged:
        staged.mkdir()
        yield staged


def gather(names: Sequence[str], staged: Path, source: Path | None, upstream: str) -> Path:
    """Download the files, or copy them from a zip, a folder or one just inside it. Returns where to check them."""
    if source is None:
        for name in names:
            _download(f"{upstream}/{name}", staged / name)
        return staged
    if zipfile.is_zipfile(source):
        _unzip(names, source, staged)
        return staged
    if not (source / names[0]).is_file():
        source = next((found.parent for found in sorted(source.glob(f"*/{names[0]}"))), source)
    _require_all(names, [name for name in names if (source / name).is_file()], source)
    for name in names:
        (staged / name).write_text(read_text(source / name), encoding="utf-8")
    return source


def _unzip(names: Sequence[str], source: Path, staged: Path) -> None:
    """Take the named files from any depth, and nothing else."""
    try:
        with zipfile.ZipFile(source) as archive:
            members = {Path(member.filename).name: member for member in archive.infolist()}
            _require_all(names, members, source)
            for name in names:
                if members[name].file_size > MAX_FILE_BYTES:
                    raise TeachbackError(f"{name} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB.")
                (staged / name).write_bytes(archive.read(members[name]))
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:  # the last is for one with a password
        raise TeachbackError(f"Cannot unpack {source}: {error}") from error


def _require_all(names: Sequence[str], present: Container[str], source: Path) -> None:
    if not source.exists():
        raise TeachbackError(f"Cannot read {source}: there is no such file or folder.")
    if missing := [name for name in names if name not in present]:
        raise TeachbackError(f"{source} lacks {', '.join(missing)}.")


def require_hashes(folder: Path, hashes: Mapping[str, str], advice: str) -> None:
    """Refuse a file whose SHA-256 differs. Line endings and a byte-order mark do not count."""
    for name, expected in hashes.items():
        if digest(read_text(folder / name)) != expected:
            raise TeachbackError(f"{name} is not the file that was published: its SHA-256 differs. {advice}")


def _download(url: str, path: Path) -> None:
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            path.write_bytes(response.read())
    except (OSError, HTTPException) as error:
        raise TeachbackError(f"Cannot download {url}: {error}.", SetOption("from")) from error
