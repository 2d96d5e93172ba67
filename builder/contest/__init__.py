"""A contest as a value, and as a TOML file. The package's other modules are its plan."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from blocks.settings import Method
from blocks.support.files import Strict, beside, read_toml, suggest
from builder.authoring.budget import Workbench
from builder.authoring.settings import AuthorSettings, FileAuthor, Name, OutsideAuthor
from builder.contest.curricula import Curriculum
from builder.engine.jobs.work import PassAt
from builder.engine.settings import NEEDS_PRICES, ExecutorName, Golden, Resources, lacks_prices
from builder.store.keys import BASELINE
from students.backends.tinker.settings import Tinker
from students.environments.outside import Outside
from students.inspection import OVERRIDABLE
from students.policies.decoding import Decoding
from students.policies.hosted.settings import Endpoint
from students.policies.hosted.spending import Cap
from students.training.recipe import Recipe
from students.types import Limits

CONTEST, PLACEBO, SHUFFLED, POSITIVE = "contest", "placebo", "shuffled rewards", "positive control"
DEMONSTRATIONS = "demonstrations"
RESERVED_NAMES = (
    DEMONSTRATIONS,
    CONTEST,
    BASELINE,
    PLACEBO,
    SHUFFLED,
    POSITIVE,
    "do nothing",
    "call everything",
    "oracle",
    "commonest answer",
)

REMOVED_KEYS = {  # the upgrade step for each key that a contest file once had, by its dotted path
    "full_contract": "Delete it: every author gets the whole contract.",
    "keep_spec": "Delete it: authors read the real student, method and budget, and recordings replay all the same.",
    "recipe.budget_share": "Delete it, and set budget to the tokens that each student should train on.",
    "play_held_out": "Delete it: every student plays its environment's held-out seeds, which the diagnosis reads.",
    "recipe.choices_only": "Delete it: a warm start learns every token, so its student also plays unconstrained.",
    "recipe.longest_demonstration": "Delete it: a warm start takes every demonstration that fits limits.max_tokens.",
    "recipe.common_directions": "Delete it: it is always 64.",
    "recipe.branches": "Delete it: it is always 3.",
    "recipe.branch_rounds": "Delete it: it is always 3.",
    "stop_early": "Delete it: a benchmark with no sample is played until its verdicts are settled or wait is up.",
}


class Controls(Strict):
    placebo: bool = True
    shuffled_rewards: bool = False
    positive: bool = False


class Inspection(Strict):
    trainability: bool = False  # measure the untrained student's spread of rewards, and the hint's lift
    override: tuple[str, ...] = ()  # checks whose errors do not block training
    cheat: Endpoint | None = None  # a model that tries to cheat
    reviewer: Endpoint | None = None  # a model that acts out the spec's Good and Bad answers

    @field_validator("override")
    @classmethod
    def _overridable(cls, checks: tuple[str, ...]) -> tuple[str, ...]:
        if refused := [check for check in checks if check not in OVERRIDABLE]:
            raise ValueError(
                f"{refused[0]!r} is not a check that can be overridden. {suggest(refused[0], list(OVERRIDABLE))}"
            )
        return checks


class HostedModel(Endpoint):
    """Plays the golden benchmarks as a reference row."""

    name: Name


def bare_names(entries: Any) -> Any:
    """A benchmark may be given by its name alone."""
    return [{"name": e} if isinstance(e, str) else e for e in entries] if isinstance(entries, list | tuple) else entries


class Contest(Strict):
    name: str = ""  # the project's, if empty
    project: str = "order-desk"  # a file or a template. Empty where the authors' environments are held to no project
    student: str | None = None  # these three replace the Train block's values, in the spec too
    method: Method | None = None
    budget: int | None = Field(default=None, ge=1)
    students: tuple[str, ...] = Field(default=(), max_length=16)  # either list makes it a study
    budgets: tuple[Annotated[int, Field(ge=1)], ...] = Field(default=(), max_length=16)
    data: tuple[Path, ...] = ()  # files that replace the project's Data blocks
    judge: Endpoint | None = None  # it applies the project's rubrics
    user: Endpoint | None = None  # it plays the project's user, in place of each module's script
    authors: tuple[AuthorSettings, ...] = Field(min_length=1, max_length=32)
    golden: tuple[Golden, ...] = ()  # the project's own, if none is named
    hosted: tuple[HostedModel, ...] = ()
    environments: int = Field(default=1, ge=1, le=32)  # per author
    seeds: tuple[int, ...] = Field(default=(), max_length=32)  # of training. With none, three and perhaps more
    wait: float = Field(default=10, ge=0, allow_inf_nan=False)  # minutes within which to add seeds and questions
    repairs: int = Field(default=2, ge=0, le=10)
    workbench: Workbench | None = None
    drafts: int = Field(default=1, ge=1, le=16)  # for each environment, of which the best is kept
    draft_only: bool = False  # stop once the environments are inspected
    curricula: tuple[Curriculum, ...] = ()
    demonstrations: Path | None = None  # chat JSON Lines, on which one more control trains
    pass_at: PassAt | None = None
    workers: int | None = Field(default=None, ge=1)  # processes that hold a model; None suits the machine
    executor: ExecutorName = "local"
    resources: Resources = Resources()
    shard: int = Field(default=128, ge=1)  # the most episodes in one job. Each job loads a model and has a slow tail
    likelihood: int = Field(default=0, ge=0)  # questions on which to measure the likelihood of the oracle's calls
    reuse: bool = True  # take identical training and evaluation from earlier runs
    controls: Controls = Controls()
    inspection: Inspection = Inspection()
    limits: Limits = Limits()
    decoding: Decoding = Decoding()
    recipe: Recipe = Recipe()
    cap: Cap = Cap()
    tinker: Tinker | None = None  # train and sample on a service that speaks the Tinker API

    _golden_by_name = field_validator("golden", mode="before")(bare_names)

    @model_validator(mode="before")
    @classmethod
    def _outside_needs_no_project(cls, data: Any) -> Any:
        authors = data.get("authors") if isinstance(data, dict) else None
        if not authors or not isinstance(authors, list | tuple):
            return data
        kinds = (one.get("kind") if isinstance(one, dict) else getattr(one, "kind", None) for one in authors)
        return {"project": ""} | data if all(kind == "outside" for kind in kinds) else data

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [author.name for author in self.authors] + [model.name for model in self.hosted]
        names += [curriculum.name for curriculum in self.curricula]
        if taken := [name for name in names if name in RESERVED_NAMES]:
            raise ValueError(f"the name {taken[0]!r} is reserved")
        for what, values in (
            ("name", names),
            ("seed", self.seeds),
            ("benchmark", [g.label for g in self.golden]),
            ("student", self.students),
            ("budget", self.budgets),
        ):
            if len(set(values)) < len(values):
                raise ValueError(f"a {what} appears twice in {list(values)}")
        if not all(0 <= seed < 2**32 for seed in self.seeds):
            raise ValueError("seeds run from 0 to 4294967295")
        if self.environments > 1 and any(isinstance(author, OutsideAuthor) for author in self.authors):
            raise ValueError("an outside author is one environment, so environments must be 1")
        if not self.project and (asked := [a.name for a in self.authors if a.kind not in ("file", "outside")]):
            raise ValueError(f"{asked[0]} needs a project to write for")
        if (self.student and self.students) or (self.budget and self.budgets):
            raise ValueError("give student or students, and budget or budgets, not both")
        authors, drawn = [author.name for author in self.authors], self._environment_names()
        named = [(name, authors) for name in (self.workbench and self.workbench.authors) or ()]
        named += [(c.author, authors) for c in self.curricula if c.author]
        for name, known in named + [(name, drawn) for c in self.curricula for name in c.environments]:
            if name not in known:
                raise ValueError(
                    f"there is no {'author' if known is authors else 'environment'} {name!r}. {suggest(name, known)}"
                )
        if lacks_prices(self.cap, self.endpoints()):
            raise ValueError(NEEDS_PRICES)
        return self

    def environment_name(self, author: str, draw: int) -> str:
        return author + f" #{draw + 1}" * (self.environments > 1)

    def _environment_names(self) -> list[str]:
        return [self.environment_name(a.name, draw) for a in self.authors for draw in range(self.environments)]

    def endpoints(self) -> list[Endpoint]:
        roles = (self.inspection.cheat, self.inspection.reviewer, self.judge, self.user)
        return [entry for entry in (*self.authors, *self.hosted, *roles) if isinstance(entry, Endpoint)]


def read_contest(path: Path, authors: Sequence[Any] = ()) -> Contest:
    """Paths in the file are relative to it; in the result they are absolute. `authors` replace the file's."""
    contest = read_toml(Contest, path, REMOVED_KEYS, {"authors": authors} if authors else {})
    near = partial(beside, path)
    changes: dict[str, Any] = {"data": tuple(map(near, contest.data))}
    changes["authors"] = tuple(located(author, path.parent) for author in contest.authors)
    if contest.project and near(contest.project).is_file():
        changes["project"] = str(near(contest.project))

    def model(name: str) -> str:
        return str(near(name)) if near(name).is_dir() else name

    changes["student"], changes["students"] = (
        contest.student and model(contest.student),
        tuple(map(model, contest.students)),
    )
    changes["demonstrations"] = contest.demonstrations and near(contest.demonstrations)
    return contest.model_copy(update=changes)


def located(author: AuthorSettings, folder: Path) -> AuthorSettings:
    """The author, with its paths made absolute from `folder`."""
    if isinstance(author, FileAuthor):
        return author.model_copy(update={"path": tuple((folder / p.expanduser()).resolve() for p in author.paths)})
    if isinstance(author, OutsideAuthor):
        outside = Outside.parse(author.environment, author.python, folder)
        return author.model_copy(update={"environment": str(outside), "python": outside.python})
    return author
