"""Identity becomes data: stages get a typed key, attempts their step, and runs their parent, history and cap.

This is the last place in which a display name is parsed.
"""

import re
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

Json = dict[str, Any]

COUNT = sa.Integer().with_variant(sa.BigInteger(), "postgresql")


def _table(name: str, plain: str, json: str = "") -> sa.TableClause:
    return sa.table(name, *map(sa.column, plain.split()), *(sa.column(one, sa.JSON()) for one in json.split()))


RUN = _table("run", "id kind project_key parent tokens cost unpriced", "settings history")
STAGE = _table("stage", "run_id lane name kind finished error", "key_json result")
ATTEMPT = _table("attempt", "run_id lane environment step reply")
EPISODE = _table("episode", "run_id player suite score")

NAMED = ["preflight", "leak screen", "method", "demonstrations", "authoring", "trainability", "general check"]
NAMED += ["play", "replay", "contest", "calibration summary"]
REMOVED_FROM_RECIPE = ("choices_only", "longest_demonstration", "common_directions", "branches", "branch_rounds")
PLAYED = ("held-out", "general check", "golden", "sampled", "play", "replay")
LANE = re.compile(
    r"(?P<author>.*?)(?:, without (?P<without>.*?)(?= \(seed|$))?(?: · (?P<domain>.*?))?(?: #(?P<draw>\d+))?"
    r"(?P<revision> · revision)?(?: \(seed (?P<seed>\d+)\))?",
    re.S,
)


def upgrade() -> None:
    for table, column in (("stage", "kind"), ("attempt", "environment"), ("attempt", "step")):
        op.add_column(table, sa.Column(column, sa.String(), nullable=False, server_default=""))
    op.add_column("stage", sa.Column("key_json", sa.JSON(), nullable=False, server_default="{}"))
    op.add_column("run", sa.Column("history", sa.JSON(), nullable=False, server_default="{}"))
    op.add_column("run", sa.Column("parent", sa.String(), nullable=True))
    op.add_column("run", sa.Column("unpriced", COUNT, nullable=False, server_default="0"))
    op.add_column("run", sa.Column("in_flight", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("run", sa.Column("cap", sa.JSON(), nullable=True))
    connection = op.get_bind()
    stored = connection.execute(sa.select(RUN)).all()
    for run in stored:
        stages = connection.execute(sa.select(STAGE).where(STAGE.c.run_id == run.id)).all()
        unanswered = _convert_attempts(connection, run.id, [s.lane for s in stages if s.name == "authoring"])
        _convert_stages(connection, run, stages, unanswered)
        connection.execute(RUN.update().where(RUN.c.id == run.id).values(**_converted(run)))
    _name_families(connection)


def _converted(run: Any) -> Json:
    settings = run.settings
    history = {key: value for key in ("looks", "grown") if (value := settings.pop(key, None))}
    settings.pop("study", None)
    for contest in settings.get("contests", ()):
        for key in ("looks", "grown", "study"):
            contest.pop(key, None)
    subjects = (subject.get("training", {}) for subject in settings.get("subjects", ()))
    trainings = (settings, *settings.get("contests", ()), settings.get("training", {}), *subjects)
    if removed := {key: value for training in trainings for key, value in _take_removed(training).items()}:
        history["removed"] = removed
    if run.project_key.startswith("duel:"):
        history["duel"] = run.project_key.removeprefix("duel:")
    players = [one for key in ("authors", "hosted", "solvers") for one in settings.get(key, ())]
    roles = [
        settings.get("user"),
        settings.get("judge"),
        *map(settings.get("inspection", {}).get, ("cheat", "reviewer")),
    ]
    endpoints = [one for one in (*players, *roles) if one and "base_url" in one]
    if endpoints and not any(one.get("input_price") or one.get("output_price") for one in endpoints):
        settings.get("cap", {}).pop("cost", None)  # nothing counted against it, and it is now refused
    return {"settings": settings, "history": history, "unpriced": 0 if run.cost else run.tokens}


def _take_removed(settings: Json) -> Json:
    recipe = settings.get("recipe", {})
    taken = {f"recipe.{key}": recipe.pop(key) for key in REMOVED_FROM_RECIPE if key in recipe}
    return taken | {key: settings.pop(key) for key in ("play_held_out",) if key in settings}


def _name_families(connection: sa.Connection) -> None:
    """Runs that grew from one another share the id of the first."""
    histories = dict(connection.execute(sa.select(RUN.c.id, RUN.c.history)).all())
    for run_id, history in histories.items():
        first = run_id
        while grown := histories.get(first, {}).get("grown"):
            first = grown["run"]
        if first != run_id:
            connection.execute(RUN.update().where(RUN.c.id == run_id).values(history=history | {"family": first}))


def _convert_attempts(connection: sa.Connection, run_id: str, environments: list[str]) -> set[str]:
    """Return the environments that have a prompt with no reply."""
    unanswered = set()
    query = sa.select(ATTEMPT.c.lane, ATTEMPT.c.reply.is_(None)).where(ATTEMPT.c.run_id == run_id).distinct()
    for lane, waits in connection.execute(query).all():
        own = max((name for name in environments if f"{lane} · ".startswith(f"{name} · ")), key=len, default=lane)
        change = ATTEMPT.update().where(ATTEMPT.c.run_id == run_id, ATTEMPT.c.lane == lane)
        connection.execute(change.values(environment=own, step=lane.removeprefix(own).removeprefix(" · ")))
        unanswered |= {own} if waits else set()
    return unanswered


def _convert_stages(connection: sa.Connection, run: Any, stages: Any, unanswered: set[str]) -> None:
    hosted = {author["name"] for author in run.settings.get("authors", ()) if "base_url" in author}
    students = {stage.lane for stage in stages if _step(stage.name)["kind"] == "training"}
    for stage in stages:
        key, result = _step(stage.name) | {"lane": _lane(stage.lane, run.kind)}, dict(stage.result)
        result.pop("lane", None)  # of an awaited attempt, which now names its environment
        if stage.lane in students and key["kind"] in ("training", *PLAYED):
            key["lane"].setdefault("seed", [*run.settings.get("seeds", ()), 0][0])
        if key["kind"] == "authoring" and stage.error and stage.lane in unanswered and key["lane"]["author"] in hosted:
            result["retry"] = True  # an outage, which the first release did not mark
        if key["kind"] in PLAYED and stage.finished and not stage.error and "failed" not in result:
            own = EPISODE.c.run_id == run.id, EPISODE.c.player == stage.lane, EPISODE.c.suite == stage.name
            result["failed"] = connection.scalar(sa.select(sa.func.count()).where(*own, EPISODE.c.score.is_(None)))
        if key["kind"] == "contest":
            connection.execute(RUN.update().where(RUN.c.id == result.get("run")).values(parent=run.id))
        change = STAGE.update().where(STAGE.c.run_id == run.id, STAGE.c.lane == stage.lane, STAGE.c.name == stage.name)
        connection.execute(change.values(kind=key["kind"], key_json=key, result=result))


def _step(name: str) -> Json:
    if name in NAMED:
        return {"kind": name}
    for prefix, kind, field, read in (
        ("held-out after ", "held-out", "phase", str),
        ("held-out on ", "held-out", "on", _lane),
        ("golden ", "golden", "golden", str),
        ("sampled ", "sampled", "golden", str),
        ("review of seed ", "review", "seed", int),
    ):
        if name.startswith(prefix):
            return {"kind": kind, field: read(name.removeprefix(prefix))}
    return {"kind": "training", "phase": name}


def _lane(name: str, run_kind: str = "contest") -> Json:
    if run_kind == "study":
        project, place = name.split(".")
        return {"name": name, "author": project, "draw": int(place)}
    if run_kind == "calibration" or not (parts := LANE.fullmatch(name)):
        return {"name": name, "author": name}
    lane: Json = {"name": name, "author": parts["author"], "draw": int(parts["draw"] or 1) - 1}
    lane |= {"domain": parts["domain"] or "", "revision": bool(parts["revision"])}
    lane |= {"without": _lane(parts["without"])} if parts["without"] else {}
    return lane | ({"seed": int(parts["seed"])} if parts["seed"] else {})
