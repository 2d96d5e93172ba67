"""Files that belong together, as a folder or as a zip."""

import io
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from blocks.support.errors import TeachbackError


@dataclass(frozen=True)
class Bundle:
    name: str
    files: dict[str, bytes]  # by relative path

    def write(self, folder: Path) -> None:
        """Nothing is overwritten, and a failure leaves no half of an export."""
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise TeachbackError(f"{folder} already exists and is not an empty folder. Remove it, or choose another.")
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
            for name, content in self.files.items():
                (path := Path(scratch, name)).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            for path in list(Path(scratch).iterdir()):
                path.rename(folder / path.name)

    def zipped(self) -> bytes:
        with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in self.files.items():
                archive.writestr(f"{self.name}/{name}", data)
        return content.getvalue()
