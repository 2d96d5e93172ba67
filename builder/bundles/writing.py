"""Writing a run to a bundle, with none of this machine's paths, and no golden item unless that is asked for."""

import json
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
from builder.bundles import ADAPTERS, FORMAT, INPUTS, MANIFEST, SAFE_BENCHMARKS, TABLES, Manifest, contests_in, file_of
from builder.engine import adapters
from builder.engine.benchmarks import catalog, pack
from builder.engine.stages import AuthoringResult, DemonstrationsResult
from builder.engine.status import run_status
from builder.home import home
from builder.store import runs, transfer
from builder.store.keys import StageKind
from builder.store.tables import Played, Run, Stage

WITHHELD = "It copies a golden question, which is not in this bundle."


def write_bundle(run_id: str, path: Path, golden: bool = False) -> None:
    """Write the run with its parts. Without `golden`, its golden episodes keep their scores and lose their text."""
    whole = runs.whole(run_id)
    family = [whole, *runs.children(whole.id)]
    if any(run_status(run) == "running" for run in family):
        raise TeachbackError(f"Run {whole.id} is running. Wait for it, or cancel it first.")
    with replacing(path) as new, ZipFile(new, "w", ZIP_DEFLATED) as bundle:
        bundle.writestr(MANIFEST, Manifest(format=FORMAT, run=whole.id, golden=golden).model_dump_json())
        names = _Names(family, _write_inputs(bundle, family))
        for table in TABLES:
            with bundle.open(file_of(table), "w", force_zip64=True) as lines:
                for run in family:
                    for row in _rows(table, run.id, golden):
                        lines.write(f"{names.scrub(json.dumps(row), table in (Run, Stage))}\n".encode())
        for run in family:
            _write_adapters(bundle, run.id, names)
        for name in dict.fromkeys(one["name"] for run in family for one in run.settings.get("golden", ()) if golden):
            if (origin := catalog().origin(name)) and origin.kind in SAFE_BENCHMARKS:
                for file, content in pack(name, "").files.items():
                    bundle.writestr(f"golden/{file}", content)


class _Names:
    """What stands in a bundle for each of this machine's paths: a file inside the bundle, or else a bare name."""

    def __init__(self, family: list[Run], inputs: dict[str, str]) -> None:
        texts = [text for run in family for text in _strings(run.settings)]
        texts += [train_settings(loads(run.project)).student for run in family if run.project]
        texts += [text.partition(":")[2] for text in texts if "://" not in text]  # FRAMEWORK:FILE
        paths = {text: Path(text).name for text in texts if Path(text).is_absolute() and len(Path(text).parts) > 2}
        self._own = sorted((paths | inputs).items(), key=lambda pair: -len(pair[0]))
        self._folders = [(str(home()), "TEACHBACK_HOME"), (f"{Path.home()}/", "~/")]

    def scrub(self, text: str, messages: bool) -> str:
        """Replace the paths in a piece of JSON. `messages` says that it may hold errors, which name any file."""
        for path, name in self._own + self._folders * messages:
            text = text.replace(json.dumps(path)[1:-1], json.dumps(name)[1:-1])
        return text


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _strings(part)
    elif isinstance(value, str) and "\n" not in value:
        yield value


def _rows(table: type[SQLModel], run_id: str, golden: bool) -> Iterator[dict[str, Any]]:
    sealed = {(s.lane, s.name) for s in runs.stages(run_id, StageKind.GOLDEN, StageKind.SAMPLED) if not golden}
    for row in transfer.rows_of(table, run_id):
        if table is Played and (row["player"], row["suite"]) in sealed:
            kept = {key: row["body"][key] for key in ("key", "ending", "reward", "failure") if key in row["body"]}
            row |= {"body": kept, "facts": [{"label": "", "found": fact["found"]} for fact in row["facts"]]}
        if table is Stage and row["kind"] == StageKind.SCREEN and row["error"] and not golden:
            row |= {"error": WITHHELD, "result": {}}
        if table is Run:
            row["error"] = row["error"] and ("It stopped. Resume it to see why." if not golden else row["error"])
            for settings in contests_in(row["settings"]):
                settings |= {"data": []} if "data" in settings else {}  # the stored project holds them
        yield row


def _write_inputs(bundle: ZipFile, family: list[Run]) -> dict[str, str]:
    """Write the files that the runs name, as they were read. Return the name in the bundle of each, by its path."""
    names: dict[str, str] = {}

    def write(path: str, texts: list[str]) -> None:
        if path not in names and (texts := texts or ([read_text(Path(path))] if Path(path).is_file() else [])):
            name = Path("runs", family[0].id, INPUTS, f"{len(names)}{Path(path).suffix}")
            names[path] = name.as_posix()
            for repair, text in enumerate(texts):
                bundle.writestr(name.with_stem(name.stem + f".repair{repair}" * bool(repair)).as_posix(), text)

    for run in reversed(family):  # a study's own settings name the files that its contests read
        written = runs.stages(run.id, StageKind.AUTHORING)
        for author in (author for author in run.settings.get("authors", ()) if author["kind"] == "file"):
            own = [stage for stage in written if stage.key.lane.author == author["name"]]
            paths = [author["path"]] if isinstance(author["path"], str) else author["path"]
            for draw, path in enumerate(paths):
                write(
                    path,
                    [text for s in own if s.key.lane.draw == draw and len(own) == len(paths) for text in _replies(s)],
                )
        for stage in runs.stages(run.id, StageKind.DEMONSTRATIONS):
            write(run.settings["demonstrations"], [DemonstrationsResult.of(stage).text])
    return names


def _replies(stage: Stage) -> list[str]:
    replies = [attempt.reply for attempt in runs.attempts_on(stage.run_id, stage.lane) if attempt.reply is not None]
    return replies or list(filter(None, [AuthoringResult.of(stage).source]))


def _write_adapters(bundle: ZipFile, run_id: str, names: _Names) -> None:
    for stage in runs.stages(run_id, StageKind.TRAINING):
        if stage.finished and (folder := adapters.fetch(run_id, stage.lane, stage.name)):
            for file in (file for file in sorted(folder.iterdir()) if file.suffix in (".json", ".safetensors")):
                name = f"runs/{run_id}/{ADAPTERS}/{folder.parent.name}/{folder.name}/{file.name}"
                if file.suffix == ".json":
                    bundle.writestr(name, names.scrub(json.dumps(json.loads(read_text(file)), indent=2), True))
                else:
                    bundle.write(file, name)
