"""A duel as a value, and as a TOML file."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from blocks.support.files import Strict, beside, read_toml, suggest
from builder.authoring.duels.prompts import DOMAINS
from builder.authoring.settings import EndpointAuthor, FileAuthor, Name, Writer
from builder.engine.settings import NEEDS_PRICES, lacks_prices
from students.policies.decoding import TURN_TOKENS, Decoding
from students.policies.hosted.settings import Endpoint
from students.policies.hosted.spending import Cap
from students.types import Limits

KIND = "duel"
EXAMPLE = Path(__file__).with_name("example.toml")


class EndpointSolver(Endpoint):
    kind: Literal["endpoint"] = "endpoint"
    name: Name


class LocalSolver(Strict):
    kind: Literal["local"] = "local"
    name: Name
    model: str = Field(min_length=1)  # a Hugging Face name or a folder


class StudentSolver(Strict):
    """A student that a contest trained."""

    kind: Literal["student"] = "student"
    name: Name
    run: str
    student: str


Solver = Annotated[EndpointSolver | LocalSolver | StudentSolver, Field(discriminator="kind")]


class DuelLimits(Limits):
    max_calls: int = Field(default=24, ge=1, le=500)
    max_tokens: int = Field(default=8192, ge=64)


class DuelDecoding(Decoding):
    describe_tools: bool = True  # local solvers read the docstrings, as endpoints do
    max_turn_tokens: int = Field(default=TURN_TOKENS, ge=8)  # a duel measures no limit


class Duel(Strict):
    name: str = "Duel"
    authors: tuple[Annotated[Writer, Field(discriminator="kind")], ...] = Field(min_length=1, max_length=32)
    solvers: tuple[Solver, ...] = Field(default=(), max_length=32)  # beside the endpoint authors
    domains: tuple[str, ...] = Field(default=tuple(DOMAINS), min_length=1)
    project: str | None = None  # a file or a template, in place of the domains
    audience: str = Field(default="", max_length=2000)  # what authors are told about the solvers
    environments: int = Field(default=1, ge=1, le=32)  # per author and domain
    seeds: int = Field(default=4, ge=1, le=256)
    repairs: int = Field(default=2, ge=0, le=10)  # for each start
    restarts: int = Field(default=2, ge=0, le=10)
    counter_move: bool = True
    workers: int | None = Field(default=None, ge=1)  # processes that hold a local solver
    limits: DuelLimits = DuelLimits()
    decoding: DuelDecoding = DuelDecoding()
    cap: Cap = Cap()

    @field_validator("domains")
    @classmethod
    def _known(cls, domains: tuple[str, ...]) -> tuple[str, ...]:
        if unknown := [domain for domain in domains if domain not in DOMAINS]:
            raise ValueError(f"there is no domain {unknown[0]!r}. {suggest(unknown[0], list(DOMAINS))}")
        return domains

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        authors, solvers = ([entry.name for entry in entries] for entries in (self.authors, self.solvers))
        for what, values in (("an author", authors), ("a solver", solvers), ("a domain", self.domains)):
            if len(set(values)) < len(values):
                raise ValueError(f"{what} appears twice in {list(values)}")
        if self.project and self.domains != tuple(DOMAINS):
            raise ValueError("give domains or a project, not both")
        if not self.players():
            raise ValueError("nobody would play: add a solver, or an author that is an endpoint")
        if lacks_prices(self.cap, self.endpoints()):
            raise ValueError(NEEDS_PRICES)
        return self

    def players(self) -> list[Solver]:
        """Endpoint authors play too. A solver with an author's name is that author's model, and plays for it."""
        own: dict[str, Solver] = {
            author.name: EndpointSolver(**author.model_dump())
            for author in self.authors
            if isinstance(author, EndpointAuthor)
        }
        return list((own | {solver.name: solver for solver in self.solvers}).values())

    def endpoints(self) -> list[Endpoint]:
        return [entry for entry in (*self.authors, *self.solvers) if isinstance(entry, Endpoint)]


def read_duel(path: Path) -> Duel:
    """Paths in the file are relative to it; in the result they are absolute."""
    duel, near = read_toml(Duel, path), partial(beside, path)

    def located(entry: Any) -> Any:
        if isinstance(entry, FileAuthor):
            return entry.model_copy(update={"path": tuple(map(near, entry.paths))})
        is_folder = isinstance(entry, LocalSolver) and near(entry.model).is_dir()
        return entry.model_copy(update={"model": str(near(entry.model))}) if is_folder else entry

    project = str(near(duel.project)) if duel.project and near(duel.project).is_file() else duel.project
    people = {"authors": tuple(map(located, duel.authors)), "solvers": tuple(map(located, duel.solvers))}
    return duel.model_copy(update=people | {"project": project})
