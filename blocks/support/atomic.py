"""Writing a file or a folder so that a reader finds the old one or the new one, and never a part."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a place to write a file or a folder, which replaces `path` unless the block raises."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".partial-") as scratch:
        new, old = Path(scratch, path.name), Path(scratch, f"{path.name}.old")
        yield new
        if new.is_dir() and path.is_dir():
            path.rename(old)  # a folder that holds anything cannot be renamed over
        try:
            new.replace(path)
        except OSError:
            if old.exists():
                shutil.move(old, path)
            raise


def write_atomically(path: Path, content: str | bytes) -> None:
    with replacing(path) as new:
        new.write_bytes(content.encode() if isinstance(content, str) else content)
