"""Importing a bundle. It runs no code, trusts nothing in the file, and changes nothing unless all of it is sound."""

import json
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile, ZipFile

from sqlalchemy.exc import IntegrityError
from sqlmodel import SQLModel

from blocks.project import loads
from blocks.support.errors import RunCommand, TeachbackError
from blocks.support.files import validate
from builder.bundles import ADAPTERS, FORMAT, INPUTS, MANIFEST, SAFE_BENCHMARKS, TABLES, Manifest, contests_in, file_of
from builder.engine import adapters
from builder.engine.benchmarks import catalog
from builder.engine.kinds import kind_of
from builder.engine.settings import stored_endpoints
from builder.engine.stages import result_of
from builder.home import home
from builder.store import models, runs, transfer
from builder.store.keys import StageKind
from builder.store.tables import Played, Run, Stage
from golden.catalog.registry import Catalog
from students.policies.hosted.presets import PRESETS
from students.types import Episode

MAX_BYTES = 50 * 10**9  # unpacked
MAX_ROW_BYTES = 200 * 10**6  # a run's row holds its project's data

_ID = r"\w[\w-]{0,63}"
_PART = r"\.?\w[\w.-]*"
_FILE = re.compile(
    rf"runs/(?P<run>{_ID})/(?:{INPUTS}/\d+[\w.]*|{ADAPTERS}/[\w-]+/[\w-]+/\w+\.(?:json|safetensors))"
    rf"|golden(?:/{_PART})+"
)


def import_bundle(path: Path) -> str:
    """Store the run that the bundle holds, under the id that it had, and return that id."""
    try:
        with ZipFile(path) as bundle, TemporaryDirectory(dir=home(), prefix=".import-") as scratch:
            return _import(bundle, Path(scratch))
    except (BadZipFile, zlib.error, EOFError, IntegrityError, KeyError, TypeError, ValueError, AttributeError) as error:
        cause = str(error).strip("\"'").splitlines()[0][:200] if str(error) else "it ends too soon"
        raise TeachbackError(f"{path.name} is not a bundle, or is damaged ({cause}). Nothing was imported.") from error
    except TeachbackError as error:
        raise error.within(path.name) from error


def _import(bundle: ZipFile, scratch: Path) -> str:
    if (size := sum(member.file_size for member in bundle.infolist())) > min(
        MAX_BYTES, shutil.disk_usage(scratch).free
    ):
        raise TeachbackError(f"It unpacks to {size / 1e9:,.1f} GB, which is past the limit or the free space.")
    [stated] = _lines(bundle, MANIFEST)
    if stated["format"] > FORMAT:
        raise TeachbackError("It was written by a newer Teachback. Upgrade to open it.")
    manifest = validate(Manifest, stated, MANIFEST)
    family = {run.id: run for run in (_made_safe(Run.model_validate(row)) for row in _lines(bundle, file_of(Run)))}
    if family[manifest.run].parent or any(
        run.parent != manifest.run for run in family.values() if run.id != manifest.run
    ):
        raise ValueError("it holds more than one run and its parts")
    if taken := [run_id for run_id in family if runs.exists(run_id)]:
        raise TeachbackError(f"Run {taken[0]} is already here.", RunCommand(f"runs show {taken[0]}"))
    for name in sorted(set(bundle.namelist()) - {MANIFEST, *map(file_of, TABLES)}):
        if not (found := _FILE.fullmatch(name)) or found["run"] not in (None, *family):
            raise ValueError(f"it holds an unknown file, {name!r}")
        bundle.extract(name, scratch)
    with ExitStack() as undo:
        for source, target in _moves(scratch, list(family)):
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
            undo.callback(target.rename, source)
        transfer.insert([*family.values()], (row for table in TABLES[1:] for row in _rows(bundle, table, family)))
        undo.pop_all()
    for stage in (stage for run_id in family for stage in runs.stages(run_id, StageKind.TRAINING)):
        if adapters.adapter_folder(stage.run_id, stage.lane, stage.name).is_dir():
            adapters.publish(stage.run_id, stage.lane, stage.name)
    return manifest.run


def _lines(bundle: ZipFile, name: str) -> Iterator[Any]:
    with bundle.open(name) as file:
        while line := file.readline(MAX_ROW_BYTES):
            yield json.loads(line)


def _rows(bundle: ZipFile, table: type[SQLModel], family: dict[str, Run]) -> Iterator[SQLModel]:
    for stored in _lines(bundle, file_of(table)):
        if stored["run_id"] not in family:
            raise ValueError("a row belongs to another run")
        row = table.model_validate(stored)
        if isinstance(row, Played):
            Episode.model_validate(row.body)
        if isinstance(row, Stage):
            if (row.key.lane.name, row.key.name) != (row.lane, row.name) or not re.fullmatch(r"[\w -]*", row.key.phase):
                raise ValueError("a stage's names are not those of its key")
            if getattr(result_of(row), "run", None) not in (None, *family):
                raise ValueError("a stage names another run")
            row.fingerprint = row.fingerprint and "imported"  # so no run of the user's own reuses its work
        yield row


def _made_safe(run: Run) -> Run:
    """Cut every way in which the run's settings could read this machine's files, or send its keys to a stranger."""
    if not re.fullmatch(_ID, run.id):
        raise ValueError(f"{run.id!r} is not a run's id")
    for settings in contests_in(run.settings):
        for author in (author for author in settings.get("authors", ()) if author["kind"] == "file"):
            author["path"] = [
                _input(p) for p in ([author["path"]] if isinstance(author["path"], str) else author["path"])
            ]
        settings |= {key: safe for key, safe in (("data", []), ("executor", "local")) if key in settings}
        settings |= {"demonstrations": _input(settings["demonstrations"])} if settings.get("demonstrations") else {}
        settings.get("recipe", {}).pop("report_to", None)
        if tinker := settings.get("tinker"):
            tinker.pop("key_variable", None)  # its default sends the key to the hosted service alone
    saved = list(models.every().values())
    for endpoint in stored_endpoints(run.settings):
        keys = [one.key_variable for one in saved if one.base_url == endpoint["base_url"]]
        keys += [one.key_variable for one in PRESETS.values() if one.base_url == endpoint["base_url"]]
        headers = [one.header_variables for one in saved if one.base_url == endpoint["base_url"]]
        endpoint |= {"key_variable": next(iter(keys), None), "header_variables": next(iter(headers), {})}
    run.history, run.in_flight = run.history | {"imported": True}, 0
    run.project_key = run.project_key and f"imported {run.id}"
    if run.project:
        loads(run.project)
    kind_of(run).settings(run)
    return run


def _input(name: str) -> str:
    """The path here of a file that travels in the bundle. Any other name becomes that of a file that is not there."""
    return str(home() / (name if _FILE.fullmatch(name) and name.startswith("runs/") else "runs/not in the bundle"))


def _moves(scratch: Path, ids: list[str]) -> list[tuple[Path, Path]]:
    """Where each unpacked folder or file goes. A benchmark whose name is in use here is left as it is."""
    moves = [(scratch / "runs" / run_id, home("runs") / run_id) for run_id in ids]
    carried, known = Catalog(scratch / "golden"), catalog()
    for folder in (folder for folder in sorted(scratch.glob("golden/[!.]*")) if not known.origin(folder.name)):
        if not (origin := carried.origin(folder.name)) or origin.kind not in SAFE_BENCHMARKS or "/" in origin.stored_as:
            raise TeachbackError(f"Its benchmark {folder.name} would run code with no sandbox.")
        own = [folder, *scratch.glob(f"golden/.reviews/{folder.name}.jsonl")]
        moves += [(path, home("golden") / path.relative_to(scratch / "golden")) for path in own]
    return [(source, target) for source, target in moves if source.exists()]
