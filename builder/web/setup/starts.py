"""What a new-contest form starts from: an earlier run, a duel's environments, a module from the bench, or nothing."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from blocks.support.errors import TeachbackError
from blocks.support.files import digest
from builder.contest.sizing import as_asked
from builder.contest.stored import StoredContest
from builder.duel import training as duels
from builder.engine.kinds import run_of_kind
from builder.engine.settings import as_endpoint, stored_endpoints
from builder.home import home
from builder.web.setup.choices import _AS_RUN, Choices, choices, project_named

Start = Mapping[str, Any]  # some or all of a contest's settings


def start_of(query: Mapping[str, str]) -> tuple[Choices, Start]:
    """The form's first values for its address's query, and choices that include whatever those name."""
    offered, start = choices(), dict[str, Any]()
    if query.get("again"):
        start = _again(query["again"], offered)
    if query.get("duel"):
        planned = duels._planned(query["duel"], query.get("author", ""))[0].model_dump(mode="json", exclude_unset=True)
        start = planned | {"project": duels.FROM_DUEL + query["duel"]}
    if query.get("module"):
        start["authors"] = [
            {"kind": "file", "name": query.get("author", "me"), "path": str(_module_path(query["module"]))}
        ]
        start |= {"environments": 1, "drafts": 1, "workbench": None, "curricula": [], "repairs": 0, "draft_only": False}
    start |= {"project": query["project"]} if query.get("project") else {}
    start |= {"golden": [{"name": query["golden"]}]} if query.get("golden") else {}
    projects = offered.projects
    if (key := start.get("project")) and key not in projects:
        projects = {key: f"{project_named(key).name} (as it was run)"} | projects  # raises if it has been deleted
    models = dict(offered.models)
    for stored in stored_endpoints(start):
        if (endpoint := as_endpoint(stored)) not in models.values():
            name = stored.get("name", endpoint.model)
            models[name if name not in models else f"{name[:52]} as run"] = endpoint
    return replace(offered, projects=projects, models=models), start


def keep_module(source: str) -> str:
    """Store a module that the user wrote, and return the name by which a form's address can ask for it."""
    _module_path(name := digest(source)[:16]).write_text(source, encoding="utf-8")
    return name


def value_at(start: Start, path: str, default: Any = None) -> Any:
    """The setting at a dotted path, such as `limits.max_calls`."""
    value: Any = start
    for key in path.split("."):
        if not isinstance(value, Mapping) or key not in value:
            return default
        value = value[key]
    return value


def merged(start: Start, fields: Mapping[str, Any]) -> dict[str, Any]:
    """The fields' values over the start's, so that settings which have no field are carried along."""
    inner = {
        k: merged(start[k], v) for k, v in fields.items() if isinstance(v, dict) and isinstance(start.get(k), dict)
    }
    return {**start, **fields} | inner


def _again(run_id: str, offered: Choices) -> dict[str, Any]:
    if (run := run_of_kind(run_id, "contest", "study")).kind == "study":
        from builder.study.creation import contests_by_project

        settings, run = dict(run.settings["contests"][0]), contests_by_project(run_id)[0][0]
    else:
        settings = as_asked(StoredContest.of(run)).model_dump(mode="json")
    if run.project_key in offered.projects or run.project_key.startswith(duels.FROM_DUEL):
        return settings | {"project": run.project_key}
    return settings | {"project": _AS_RUN + run.id, "data": []}


def _module_path(name: str) -> Path:
    if not re.fullmatch(r"[0-9a-f]{16}", name):
        raise TeachbackError("There is no such module.")
    return home("modules") / f"{name}.py"
