"""Writing a run to a bundle, with none of this machine's paths, and no golden item unless that is asked for."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from sqlmodel import SQLModel

from blocks.project import loads
from blocks.settings import train_settings
from blocks.support.atomic import replacing
from blocks.support.errors import TeachbackError
from blocks.support.files import read_text
from blocks.support.walking import leaves, objects_in
from builder.bundles import ADAPTERS, FILE, FORMAT, INPUTS, MANIFEST, TABLES, Manifest, can_travel, contests_in, file_of
from builder.contest import CONTEST
from builder.engine import adapters
from builder.engine.benchmarks import catalog, pack
from builder.engine.stages import AuthoringResult, DemonstrationsResult
from builder.engine.status import run_status
from builder.home import home
from builder.store import runs, transfer
from builder.store.keys import StageKind
from builder.store.tables import Attempt, Played, Run, Stage
from students.policies.hosted import keys

_LEAKED = "It copies a golden question, which is not in this bundle."
_STOPPED = "It stopped. Resume it to see why."  # in place of an error, which may quote a golden item
_FOLDER = re.compile(r"(?<![\w/.~-])(/[^\s/\"']+)(?:/[^\s/\"']+)*/")  # all of an absolute path but its last name


def write_bundle(run_id: str, path: Path, golden: bool = False) -> None:
    """Write the run with its parts. Without `golden`, its golden episodes keep their scores and lose their text."""
    whole = runs.whole(run_id)
    family = [whole, *runs.children(whole.id)]
    if any(run_status(run) == "running" for run in family):
        raise TeachbackError(f"Run {whole.id} is running. Wait for it, or cancel it first.")
    leaked = set() if golden else _leaked(family)
    with replacing(path) as new, ZipFile(new, "w", ZIP_DEFLATED) as bundle:
        scrubber = _Scrubber(family, _write_inputs(bundle, family, leaked))
        for table in TABLES:
            with bundle.open(file_of(table), "w", force_zip64=True) as lines:
                for run in family:
                    rows = transfer.rows_of(table, run.id) if golden else _without_golden(table, run.id, leaked)
                    lines.writelines(f"{scrubber.row(table, row)}\n".encode() for row in rows)
        for run in family:
            _write_adapters(bundle, run.id, scrubber)
        for name in dict.fromkeys(one["name"] for run in family for one in run.settings.get("golden", ()) if golden):
            if (origin := catalog().origin(name)) and can_travel(origin):
                for file, content in pack(name, "").files.items():
                    if FILE.fullmatch(f"golden/{file}"):
                        bundle.writestr(f"golden/{file}", content)
        files = {one.filename: one.CRC for one in bundle.infolist()}
        bundle.writestr(MANIFEST, Manifest(format=FORMAT, run=whole.id, golden=golden, files=files).model_dump_json())


class _Scrubber:
    """Takes out this machine's paths, and any key that an earlier release stored.

    A path that the run names becomes a file inside the bundle, or else its last name. Other paths are taken out of
    messages alone, since in a module or an episode they are part of its world.
    """

    def __init__(self, family: list[Run], inputs: dict[str, str]) -> None:
        texts = [text for run in family for text in leaves(run.settings) if isinstance(text, str) and "\n" not in text]
        texts += [train_settings(loads(run.project)).student for run in family if run.project]
        texts += [text.partition(":")[2] for text in texts if "://" not in text]  # FRAMEWORK:FILE
        paths = {text: Path(text).name for text in texts if Path(text).is_absolute() and len(Path(text).parts) > 2}
        self._named = sorted((paths | inputs).items(), key=lambda pair: -len(pair[0]))
        self._folders = [(str(home()), "TEACHBACK_HOME"), *[(str(Path.home()), "~")] * (len(Path.home().parts) > 2)]
        self._keys = keys.stored_in([run.settings for run in family])

    def row(self, table: type[SQLModel], row: dict[str, Any]) -> str:
        """Return a table's row as JSON."""
        if table is Run:
            row["settings"] = json.loads(keys.hidden(json.dumps(row["settings"], ensure_ascii=False), self._keys))
            for settings in contests_in(row["settings"]):
                settings |= {"data": []} if "data" in settings else {}  # the stored project holds them
        self.messages(row, "error", "project_key")
        self.messages(row.get("body", {}), "failure")
        for finding in objects_in([row.get("result"), row.get("findings")]):
            self.messages(finding, "name", "message")
        text = json.dumps(row)
        for path, name in self._named:
            text = text.replace(json.dumps(path)[1:-1], json.dumps(name)[1:-1])
        return text

    def messages(self, fields: dict[str, Any], *names: str) -> None:
        """Scrub those of these fields that hold a text."""
        for name in (name for name in names if isinstance(fields.get(name), str)):
            text = keys.hidden(fields[name], self._keys)
            for path, short in self._named + self._folders:
                text = text.replace(path, short)
            fields[name] = _FOLDER.sub(lambda found: "" if Path(found[1]).is_dir() else found[0], text)


def _leaked(family: list[Run]) -> set[tuple[str, str]]:
    """Return the run's id and the lane of each environment whose module copies a golden item."""
    hits = {(s.run_id, s.lane) for run in family for s in runs.stages(run.id, StageKind.SCREEN) if s.error}
    if any(lane == CONTEST for _, lane in hits):
        raise TeachbackError("Its project copies a golden question, so it can be bundled only with the golden items.")
    written = [stage for run in family for stage in runs.stages(run.id, StageKind.AUTHORING)]
    sources = {(stage.run_id, stage.lane): AuthoringResult.of(stage).source for stage in written}
    copies = {sources.get(hit) for hit in hits} - {None}  # a study's other contests may not have screened theirs yet
    return hits | {place for place, source in sources.items() if source in copies}


def _without_golden(table: type[SQLModel], run_id: str, leaked: set[tuple[str, str]]) -> Iterator[dict[str, Any]]:
    """Yield a run's rows without any text that is a golden item, or that may quote one."""
    sealed = {(stage.lane, stage.name) for stage in runs.stages(run_id, StageKind.GOLDEN, StageKind.SAMPLED)}
    for row in transfer.rows_of(table, run_id):
        if table is Played and (row["player"], row["suite"]) in sealed:
            kept = {key: row["body"][key] for key in ("key", "ending", "reward") if key in row["body"]}
            kept |= {"failure": _STOPPED} if row["body"].get("failure") else {}
            row |= {"body": kept, "facts": [{"label": "", "found": fact["found"]} for fact in row["facts"]]}
        elif table is Run or (table is Stage and (row["lane"], row["name"]) in sealed):
            row["error"] = row["error"] and _STOPPED
        elif table is Stage and (run_id, row["lane"]) in leaked:
            row |= {"error": row["error"] and _LEAKED, "result": {}}
        elif table is Attempt and (run_id, row["environment"]) in leaked:
            row |= {"prompt": _LEAKED, "reply": _LEAKED, "source": None, "findings": [], "evidence": None}
        yield row


def _write_inputs(bundle: ZipFile, family: list[Run], leaked: set[tuple[str, str]]) -> dict[str, str]:
    """Write the files that the runs name, as they were read. Return the name in the bundle of each, by its path."""
    names: dict[str, str] = {}

    def write(path: str, texts: list[str]) -> None:
        if path not in names and (texts := texts or ([read_text(Path(path))] if Path(path).is_file() else [])):
            name = Path("runs", family[0].id, INPUTS, str(len(names)) + re.sub(r"[^\w.]", "", Path(path).suffix))
            names[path] = name.as_posix()
            for repair, text in enumerate(texts):
                bundle.writestr(name.with_stem(name.stem + f".repair{repair}" * bool(repair)).as_posix(), text)

    for run in reversed(family):  # a study's own settings name the files that its contests read
        written = runs.stages(run.id, StageKind.AUTHORING)
        for author in (author for author in run.settings.get("authors", ()) if author["kind"] == "file"):
            own = [stage for stage in written if stage.key.lane.author == author["name"]]
            paths = [author["path"]] if isinstance(author["path"], str) else author["path"]
            for draw, path in enumerate(paths):
                read = [stage for stage in own if stage.key.lane.draw == draw and len(own) == len(paths)]
                withheld = any((run.id, stage.lane) in leaked for stage in read or own)
                write(path, [_LEAKED] if withheld else [text for stage in read for text in _replies(stage)])
        for stage in runs.stages(run.id, StageKind.DEMONSTRATIONS):
            write(run.settings["demonstrations"], [DemonstrationsResult.of(stage).text])
    return names


def _replies(stage: Stage) -> list[str]:
    replies = [attempt.reply for attempt in runs.attempts_on(stage.run_id, stage.lane) if attempt.reply is not None]
    return replies or list(filter(None, [AuthoringResult.of(stage).source]))


def _write_adapters(bundle: ZipFile, run_id: str, scrubber: _Scrubber) -> None:
    for stage in runs.stages(run_id, StageKind.TRAINING):
        if stage.finished and (folder := adapters.fetch(run_id, stage.lane, stage.name)):
            for file in (file for file in sorted(folder.iterdir()) if file.suffix in (".json", ".safetensors")):
                name = f"runs/{run_id}/{ADAPTERS}/{folder.parent.name}/{folder.name}/{file.name}"
                if file.suffix == ".json":
                    scrubber.messages(config := json.loads(read_text(file)), "base_model_name_or_path")
                    bundle.writestr(name, json.dumps(config, indent=2))
                else:
                    bundle.write(file, name)
