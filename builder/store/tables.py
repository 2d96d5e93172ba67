"""The tables. A change here needs a migration in `migrations/versions`; a test compares the two.

Times are seconds since the epoch.
"""

import time
from typing import Any

from pydantic import TypeAdapter
from sqlmodel import JSON, BigInteger, Field, Integer, SQLModel, String

from builder.store.keys import StageKey

_KEY = TypeAdapter(StageKey)

# As in SQLite: integers of 64 bits, and text that sorts the same in every locale.
COUNT: Any = Integer().with_variant(BigInteger(), "postgresql")
SORTED: Any = String().with_variant(String(collation="C"), "postgresql")


class SavedProject(SQLModel, table=True):
    __tablename__ = "project"

    id: str = Field(primary_key=True)
    name: str
    body: str  # the project file's text
    revision: int = 1
    updated_at: float = Field(default_factory=time.time)


class SavedModel(SQLModel, table=True):
    """An endpoint set up in the app. It names the key's variable and never holds the key."""

    __tablename__ = "model"

    name: str = Field(primary_key=True, sa_type=SORTED)
    endpoint: dict[str, Any] = Field(sa_type=JSON)


class Run(SQLModel, table=True):
    id: str = Field(primary_key=True)
    kind: str = "contest"
    name: str
    status: str = "queued"  # or running, waiting, paused, held, done, failed, cancelled; see `builder.engine.status`
    error: str | None = None
    cancel_requested: bool = False
    settings: dict[str, Any] = Field(sa_type=JSON)  # as the user gave them
    history: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)  # what Teachback writes itself
    parent: str | None = None  # the study or the calibration that it is a part of
    project: str = ""  # the project file's text as it was at the start
    project_key: str = Field(default="", index=True)  # the same across edits of one project
    spec: str = ""
    spec_hash: str = ""
    versions: dict[str, str] = Field(default_factory=dict, sa_type=JSON)  # of packages and benchmarks
    tokens: int = Field(default=0, sa_type=COUNT)  # used at endpoints
    cost: float = 0.0
    unpriced: int = Field(default=0, sa_type=COUNT)  # those of `tokens` that have no price
    in_flight: int = 0  # requests that are counted at their most, until their bills are known
    cap: dict[str, Any] | None = Field(default=None, sa_type=JSON)  # that is in force, once it has started
    created_at: float = Field(default_factory=time.time)
    updated_at: float = Field(default_factory=time.time)


class Stage(SQLModel, table=True):
    """One resumable step of a run. Its `key` says what it is, and `lane` and `name` are the names made from that."""

    run_id: str = Field(foreign_key="run.id", primary_key=True)
    lane: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    kind: str  # the key's, for queries
    key_json: dict[str, Any] = Field(sa_type=JSON)
    position: int = Field(default=0, sa_type=BigInteger)  # the order in which stages were planned
    finished: bool = False
    error: str | None = None  # a finished stage with an error ended its lane
    fingerprint: str | None = Field(default=None, index=True)  # of all that decides its outcome
    done: int = Field(default=0, sa_type=COUNT)
    total: int = Field(default=0, sa_type=COUNT)
    seconds_left: float | None = None
    curve: list[dict[str, float]] = Field(default_factory=list, sa_type=JSON)
    result: dict[str, Any] = Field(default_factory=dict, sa_type=JSON)
    seconds: float = 0.0  # that workers have spent on it, over all its shards and looks
    started_at: float | None = None  # None while it waits its turn
    updated_at: float = Field(default_factory=time.time)

    @property
    def key(self) -> StageKey:
        return _KEY.validate_python(self.key_json)

    @staticmethod
    def identity(run_id: str, key: StageKey) -> dict[str, Any]:
        """The columns that say which stage a row is."""
        stored = _KEY.dump_python(key, mode="json", exclude_defaults=True)
        return {"run_id": run_id, "lane": key.lane.name, "name": key.name, "kind": key.kind.value, "key_json": stored}


class Attempt(SQLModel, table=True):
    """One prompt to an author. Number 0 is the first; the rest are repairs. No reply yet means it is awaited."""

    run_id: str = Field(foreign_key="run.id", primary_key=True)
    lane: str = Field(primary_key=True, sa_type=SORTED)  # the name made from its environment and its step
    number: int = Field(primary_key=True)
    environment: str = ""  # the lane of its authoring stage
    step: str = ""  # of a dialogue that has several
    prompt: str
    prompt_hash: str
    reply: str | None = None
    cut_off: bool = False
    prompt_tokens: int | None = None  # None where no endpoint counted them
    reply_tokens: int | None = None
    source: str | None = None
    findings: list[dict[str, Any]] | None = Field(default=None, sa_type=JSON)  # None until inspected
    evidence: list[dict[str, Any]] | None = Field(default=None, sa_type=JSON)  # what its workbench actions gave


class Played(SQLModel, table=True):
    """An episode. Its suite is the stage that played it."""

    __tablename__ = "episode"

    run_id: str = Field(foreign_key="run.id", primary_key=True)
    player: str = Field(primary_key=True)
    suite: str = Field(primary_key=True)
    key: str = Field(primary_key=True, sa_type=SORTED)
    ending: str
    score: float | None  # its reward, or on a benchmark its marking's score. None if it failed
    measures: dict[str, dict[str, float]] = Field(default_factory=dict, sa_type=JSON)  # name -> value and weight
    calls: int = 0
    valid_calls: int = 0
    body: dict[str, Any] = Field(sa_type=JSON)  # a `students.types.Episode`
    facts: list[dict[str, Any]] = Field(default_factory=list, sa_type=JSON)  # what it found and missed


class AdapterPiece(SQLModel, table=True):
    """A piece of one file of a trained adapter. Only PostgreSQL holds any."""

    __tablename__ = "adapter"

    run_id: str = Field(foreign_key="run.id", primary_key=True)
    name: str = Field(primary_key=True)  # its folder, within the run's adapters
    file: str = Field(primary_key=True)
    number: int = Field(primary_key=True)
    digest: str  # of the whole folder
    content: bytes


class Reply(SQLModel, table=True):
    """A judge's or a simulated user's reply, under the hash of its request."""

    __tablename__ = "reply"

    run_id: str = Field(foreign_key="run.id", primary_key=True)
    key: str = Field(primary_key=True)
    text: str
