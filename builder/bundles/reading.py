"""Importing a bundle. It runs no code, trusts nothing in the file, and changes nothing unless all of it is sound."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZipFile

from pydantic import ValidationError
from sqlalchemy.exc import StatementError
from sqlmodel import SQLModel

from blocks.project import loads
from blocks.support.errors import RunCommand, TeachbackError
from blocks.support.files import plain_words
from blocks.support.walking import objects_in
from builder.bundles import FILE, FORMAT, MANIFEST, RUN_ID, TABLES, Manifest, can_travel, contests_in, file_of
from builder.contest import Contest
from builder.engine import adapters
from builder.engine.benchmarks import catalog
from builder.engine.kinds import kind_of
from builder.engine.shared_ledger import cap_of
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


class _Damaged(Exception):
    """The file cannot be unpacked as it was written."""


def import_bundle(path: Path) -> str:
    """Store the run that the bundle holds, under the id that it had, and return that id."""
    if not path.is_file():
        raise TeachbackError(f"There is no file {path}.")
    try:
        with TemporaryDirectory(dir=home(), prefix=".import-") as scratch:
            return _import(_unpack(path, Path(scratch)), Path(scratch))
    except (
        _Damaged,
        StatementError,
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        cause = _cause(error.__cause__ or error if isinstance(error, _Damaged) else error)
        raise TeachbackError(f"{path.name} is not a bundle, or is damaged ({cause}). Nothing was imported.") from error
    except TeachbackError as error:
        raise error.within(path.name) from error


def _cause(error: BaseException) -> str:
    if isinstance(error, ValidationError):
        return f"{'.'.join(map(str, error.errors()[0]['loc']))}: {plain_words(error.errors()[0])}"[:200]
    return str(error).strip("\"'").partition("\n")[0][:200] or "it ends too soon"


def _unpack(path: Path, scratch: Path) -> Manifest:
    """Unpack the files that the manifest lists, each of which must be as it was written."""
    try:
        with ZipFile(path) as bundle:
            if (size := sum(one.file_size for one in bundle.infolist())) > min(
                MAX_BYTES, shutil.disk_usage(scratch).free
            ):
                raise TeachbackError(f"It unpacks to {size / 1e9:,.1f} GB, which is past the limit or the free space.")
            [stated] = _lines(Path(bundle.extract(MANIFEST, scratch)))
            if stated["format"] > FORMAT:
                raise TeachbackError("It was written by a newer Teachback. Upgrade to open it.")
            manifest, tables = Manifest.model_validate(stated), set(map(file_of, TABLES))
            for name in sorted(tables | manifest.files.keys()):
                if name not in tables and not FILE.fullmatch(name):
                    raise ValueError(f"it holds an unknown file, {name!r}")
                if manifest.files.get(name) != bundle.getinfo(name).CRC:
                    raise ValueError(f"{name} has changed since it was exported")
                bundle.extract(name, scratch)
            return manifest
    except TeachbackError:
        raise
    except Exception as error:  # one wrong byte in a zip's header can raise almost anything
        raise _Damaged from error


def _import(manifest: Manifest, scratch: Path) -> str:
    family = {run.id: run for run in (_made_safe(Run.model_validate(row)) for row in _lines(scratch / file_of(Run)))}
    if family[manifest.run].parent or any(
        run.parent != manifest.run for run in family.values() if run.id != manifest.run
    ):
        raise ValueError("it holds more than one run and its parts")
    if taken := [run_id for run_id in family if runs.exists(run_id)]:
        raise TeachbackError(f"Run {taken[0]} is already here.", RunCommand(f"runs show {taken[0]}"))
    with ExitStack() as undo:
        for source, target in _moves(scratch, list(family)):
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
            undo.callback(target.rename, source)
        transfer.insert([*family.values()], (row for table in TABLES[1:] for row in _rows(scratch, table, family)))
        undo.pop_all()
    for stage in (stage for run_id in family for stage in runs.stages(run_id, StageKind.TRAINING)):
        if adapters.adapter_folder(stage.run_id, stage.lane, stage.name).is_dir():
            adapters.publish(stage.run_id, stage.lane, stage.name)
    return manifest.run


def _lines(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        while line := file.readline(MAX_ROW_BYTES):
            yield json.loads(line)


def _rows(scratch: Path, table: type[SQLModel], family: dict[str, Run]) -> Iterator[SQLModel]:
    for stored in _lines(scratch / file_of(table)):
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
            if "seconds" not in stored and row.started_at:  # format 1
                row.seconds = row.updated_at - row.started_at
            row.fingerprint = row.fingerprint and "imported"  # so no run of the user's own reuses its work
        yield row


def _made_safe(run: Run) -> Run:
    """Cut every way in which the run's settings could read this machine's files, or send its keys to a stranger."""
    if not re.fullmatch(RUN_ID, run.id):
        raise ValueError(f"{run.id!r} is not a run's id")
    if run.history.keys() & Contest.model_fields.keys():  # they would be read in place of the settings
        raise ValueError("its history holds settings")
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
    known = {one.base_url: (one.key_variable, dict[str, str]()) for one in PRESETS.values()}
    known |= {one.base_url: (one.key_variable, one.header_variables) for one in models.every().values()}
    for server in [one for one in objects_in(run.settings) if one.keys() & {"key_variable", "header_variables"}]:
        server["key_variable"], server["header_variables"] = known.get(server.get("base_url", ""), (None, {}))
    run.history, run.in_flight = run.history | {"imported": True}, 0
    run.cap = run.cap if cap_of(run).limits() else None  # a cap that its sender lifted is set again
    run.project_key = run.project_key and f"imported {run.id}"
    if run.project:
        loads(run.project)
    kind_of(run).settings(run)
    return run


def _input(name: str) -> str:
    """The path here of a file that travels in the bundle. Any other name becomes that of a file that is not there."""
    return str(home() / (name if FILE.fullmatch(name) and name.startswith("runs/") else "runs/not in the bundle"))


def _moves(scratch: Path, ids: list[str]) -> list[tuple[Path, Path]]:
    """Return where each folder or file goes, in order. A benchmark whose name is in use here is left as it is."""
    moves = [(home("runs") / run_id, scratch / "left" / run_id) for run_id in ids]  # by an import that was killed
    moves += [(scratch / "runs" / run_id, home("runs") / run_id) for run_id in ids]
    carried, known = Catalog(scratch / "golden"), catalog()
    for folder in (folder for folder in sorted(scratch.glob("golden/[!.]*")) if not known.origin(folder.name)):
        if not (origin := carried.origin(folder.name)) or not can_travel(origin):
            raise TeachbackError(f"Its benchmark {folder.name} would run code with no sandbox.")
        own = [folder, *scratch.glob(f"golden/.reviews/{folder.name}.jsonl")]
        moves += [(path, home("golden") / path.relative_to(scratch / "golden")) for path in own]
    return [(source, target) for source, target in moves if source.exists()]
