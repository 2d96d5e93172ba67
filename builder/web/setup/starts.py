"""What a new-contest form starts from: an earlier run, a duel's environments, an edited module, or nothing.

What a start needs of a run is copied to a file, so that the form still works once that run is deleted.
"""

from collections.abc import Mapping
from typing import Any

from blocks.support.atomic import write_atomically
from blocks.support.errors import TeachbackError
from blocks.support.files import digest, read_text
from builder.authoring.settings import FileAuthor
from builder.contest import DEMONSTRATIONS, Contest, plan
from builder.contest.sizing import as_asked
from builder.contest.stored import StoredContest
from builder.duel import training as duels
from builder.engine.settings import stored_endpoints
from builder.engine.stages import AuthoringResult, DemonstrationsResult
from builder.home import home
from builder.store import runs
from builder.store.keys import StageKind
from builder.store.tables import Run
from builder.web.runs.kinds import KINDS
from builder.web.setup.choices import Choices, choices, own_benchmarks, project_for

Start = dict[str, Any]  # some or all of the values of a `Setup`


def start_of(query: Mapping[str, str]) -> Start:
    """Return the first values of the form whose address has this query."""
    offered = choices()
    if run_id := query.get("again"):
        return again(runs.get(run_id), offered)
    if run_id := query.get("duel"):
        return _from_duel(run_id, query.get("author", ""))
    project, first = query.get("project"), next(iter(offered.projects))
    start: Start = {"authors": [] if offered.models else [{"kind": "pasted", "name": "chat 1"}]}
    if name := query.get("golden"):
        project = project if project in offered.projects else project_for(name, offered) or first
        return start | {"project": project, "golden": [{"name": name}]}
    if project and project not in offered.projects:
        raise TeachbackError("There is no such project. It may have been deleted.")
    return start | {"project": project or first, "golden": own_benchmarks(project or first)}


def again(run: Run, offered: Choices | None = None) -> Start:
    """Return the settings that a run was started with. With no `offered`, they have the project as it was then.

    An imported run's outside environments are left out, since only the user may name code that has no sandbox.
    """
    if not (first_contest := KINDS[run.kind].first_contest):
        raise TeachbackError(f"Run {run.id} is a {run.kind}, not a contest or a study.")
    stored = StoredContest.of(first := first_contest(run))
    contest = as_asked(stored) if first is run else Contest.model_validate(run.settings["contests"][0])
    imported = bool(run.history.get("imported") or stored.imported)
    start: Start = contest.model_dump(mode="json") | {"duel": stored.duel, "reference": stored.reference}
    for author, settings in zip(contest.authors, start["authors"], strict=True):
        if isinstance(author, FileAuthor) and (imported or not all(path.is_file() for path in author.paths)):
            lanes = [entry.name for entry in plan.entries(contest) if entry.author == author.name]
            settings["path"] = [keep(module_of(first.id, lane) or "", ".py") for lane in lanes]
    start["authors"] = [author for author in start["authors"] if not (imported and author["kind"] == "outside")]
    if contest.demonstrations:
        shown = DemonstrationsResult.of(runs.stage(first.id, DEMONSTRATIONS, StageKind.DEMONSTRATIONS)).text
        start["demonstrations"] = keep(shown, ".jsonl")
    if offered and run.status != "done":  # it may have failed on a name or an address that has been corrected since
        for endpoint in (one for one in stored_endpoints(start) if one.get("name") in offered.models):
            endpoint |= offered.models[endpoint["name"]].model_dump(mode="json")
    if not contest.project or (offered and first.project_key in offered.projects and not (imported or contest.data)):
        return start | {"project": contest.project and first.project_key}
    return start | {"project": keep(first.project, ".json"), "project_key": first.project_key, "data": []}


def module_of(run_id: str, lane: str) -> str | None:
    """Return an environment's accepted module, or else the last one that its author wrote."""
    tried = [attempt.source for attempt in runs.attempts_on(run_id, lane) if attempt.source]
    return AuthoringResult.of(runs.stage(run_id, lane, StageKind.AUTHORING)).source or next(reversed(tried), None)


def keep(content: str, suffix: str) -> str:
    """Store a file that a form's value names, and return its path."""
    write_atomically(path := home("modules") / f"{digest(content)[:16]}{suffix}", content)
    return str(path)


def project_of_duel(duel: Run) -> Start:
    """Return a copy of the duel's project, or no project if its authors wrote from domains."""
    return {"project": duel.project and keep(duel.project, ".json"), "project_key": duels.FROM_DUEL + duel.id}


def _from_duel(run_id: str, author: str) -> Start:
    contest, _ = duels.planned_contest(run_id, author)
    start = contest.model_dump(mode="json", exclude={"repairs"}) | project_of_duel(runs.get(run_id))
    for one, settings in zip(contest.authors, start["authors"], strict=True):
        settings["path"] = [keep(read_text(path), ".py") for path in one.paths] if isinstance(one, FileAuthor) else []
    return start | {"duel": run_id, "golden": own_benchmarks(start["project"])}
