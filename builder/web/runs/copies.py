"""A copy of an environment in the editor, with all that it needs of its run, which may be deleted meanwhile."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from blocks.support.atomic import write_atomically
from blocks.support.errors import TeachbackError
from blocks.support.hashing import content_hash
from builder.contest import comparing
from builder.contest.subject import Subject
from builder.home import home
from builder.store import runs
from builder.store.tables import Run
from builder.web.runs.kinds import KINDS
from builder.web.setup.starts import Start, again, keep, module_of, project_of_duel
from builder.web.setup.value import USUAL, Setup

# What a contest loses when one module takes the place of its authors.
_ALONE: Start = {"environments": 1, "drafts": 1, "workbench": None, "curricula": [], "draft_only": False}


class Copy(BaseModel):
    lane: str
    run_name: str
    original: str
    settings: dict[str, Any]  # the values of a `Setup` like its run's, but for the authors

    def subject(self) -> Subject:
        """Return what a module is inspected against."""
        setup = Setup.model_validate(self.entry("you", self.original))
        return Subject.planned(setup.contest, setup.open_project()) if setup.project else Subject(setup.contest)

    def entry(self, author: str, source: str) -> Start:
        """Return the values of a contest whose only author is this module."""
        authors = [{"kind": "file", "name": author, "path": keep(source, ".py")}]
        return self.settings | {"name": f"{author}'s edit of {self.lane}, from {self.run_name}", "authors": authors}

    def comparison(self, source: str) -> Start:
        """Return the values of the contest that says whether this module teaches better than the original."""
        setup = Setup.model_validate(self.entry("you", source))
        new, old = ({"kind": "file", "path": keep(one, ".py")} for one in (source, self.original))
        name = f"Edit {content_hash(source)[:4]} against {self.lane}, from {self.run_name}"
        contest = comparing.between(dict(setup.contest) | {"name": name}, new, old)
        return contest.model_dump(mode="json") | {"project_key": setup.project_key, "reference": comparing.OLD}


def open_copy(run_id: str, lane: str) -> Copy:
    """A refused environment opens too, as its author last wrote it."""
    path = home("modules") / f"{content_hash([run_id, lane])[:16]}.copy.json"
    if path.is_file() and not runs.exists(run_id):
        return Copy.model_validate_json(path.read_bytes())
    run = runs.get(run_id)
    if lane in [author["name"] for author in run.settings.get("authors", ()) if author["kind"] == "outside"]:
        raise TeachbackError(f"{lane} is an outside environment, so there is no module to edit here.")
    if not (source := module_of(run_id, lane)):
        raise TeachbackError(f"Run {run_id} has no module for “{lane}”.")
    copy = Copy(lane=lane, run_name=run.name, original=source, settings=_settings(run))
    write_atomically(path, copy.model_dump_json())
    return copy


def entry_query(run_id: str, lane: str, author: str, source: str) -> dict[str, str]:
    """Return the query of a new-contest form that enters this module."""
    return {"run": run_id, "lane": lane, "author": author, "module": Path(keep(source, ".py")).stem}


def entered(query: Mapping[str, str]) -> Start:
    """Return the first values of the form that has an `entry_query`."""
    name = query["module"]
    if not (name.isalnum() and len(name) == 16 and (path := home("modules") / f"{name}.py").is_file()):
        raise TeachbackError("There is no such module.")
    copy = open_copy(query.get("run", ""), query.get("lane", ""))
    return copy.entry(query.get("author", "me"), path.read_text(encoding="utf-8"))


def _settings(run: Run) -> Start:
    if not KINDS[run.kind].first_contest:
        limits = {name: max(usual, run.settings["limits"][name]) for name, usual in USUAL["limits"].items()}
        return {"limits": limits, "inspection": {"override": ["no_lookups"]}} | project_of_duel(run)
    start = again(run)
    if start["reference"] or start["duel"]:  # these allow no repairs, which would be unfair to a model that is added
        del start["repairs"]
    return start | _ALONE | {"duel": None, "reference": None}
