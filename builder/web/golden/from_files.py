"""The dialog that installs a published benchmark from the user's copy of its files, in place of a download."""

from pathlib import Path

from nicegui.run import io_bound

from blocks.support.errors import TeachbackError
from builder.engine.benchmarks import catalog
from builder.web.golden.uploads import DropZone, on_disk
from builder.web.parts import dialog, finish
from builder.web.setup.fields import line
from golden.catalog.origins import DOWNLOADED_FILES


def install_from_files(name: str) -> None:
    wanted = DOWNLOADED_FILES[name]

    async def forget_folder() -> None:
        folder.value = ""

    async def submit() -> str:
        if typed := (folder.value or "").strip():
            await io_bound(catalog().add, name, Path(typed).expanduser())
        elif zone.files:
            await io_bound(_add_uploaded, name, zone.files)
        else:
            raise TeachbackError("Choose the files, or type their folder.")
        return f"/golden/{name}"

    with dialog(f"Add {name} from files", "wide") as form:
        advice = ", ".join(wanted) + ", or a zip that holds them" * (len(wanted) > 1)
        zone = DropZone("Choose the files, or drop them here", advice, on_change=forget_folder, several=True)
        folder = line("Or their folder", advice="On the computer that runs Teachback")
        finish(form, "Add and verify", submit)


def _add_uploaded(name: str, uploaded: dict[str, bytes]) -> None:
    """A zip stands for all the files, and so does any one file if the benchmark has only one."""
    whole = [file for file in uploaded if file.endswith(".zip") or len(DOWNLOADED_FILES[name]) == 1]
    with on_disk(uploaded) as folder:
        catalog().add(name, folder.joinpath(*whole[-1:]))
