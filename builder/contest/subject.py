"""A project under a contest's settings: what its authors are sent, and how a module for it is inspected."""

from dataclasses import dataclass
from functools import cached_property

from blocks import spec
from blocks.kinds import KINDS
from blocks.operations import edit, new_block
from blocks.project import Project, loads
from blocks.requirements import SpecRequirements, demands, with_data
from blocks.settings import tool_inputs, with_train
from blocks.support.errors import TeachbackError
from blocks.templates import open_project
from builder.authoring.prompts import author_prompt
from builder.authoring.recordings import recording
from builder.authoring.settings import RecordedAuthor
from builder.contest import Contest
from builder.contest.cost import inspection_uses
from builder.contest.stored import StoredContest
from builder.engine.estimates import completed, describe
from builder.engine.services import asking, offered
from builder.store.tables import Run
from students.environments.services import Services
from students.export import Package, export
from students.inspection import inspect
from students.inspection.findings import Finding
from students.policies.hosted.settings import Endpoint
from students.policies.hosted.spending import Ledger
from students.types import Policy

ALONE = Contest.model_construct(authors=())  # the default settings, for a project that is in no contest


@dataclass(frozen=True)
class Subject:
    """What a contest's authors are asked to build. With no `project`, a module is held to the contract alone."""

    contest: Contest = ALONE
    project: Project | None = None  # as it will be trained
    spec: str = ""  # as its authors read it

    @classmethod
    def planned(cls, contest: Contest, project: Project | None = None) -> "Subject":
        """Authors read the contest's own student, method and budget.

        A study's authors read all of its students and budgets, and its project has the first and the largest.
        """
        project = project or project_of(contest)
        student, budget = (*contest.students, contest.student)[0], max(contest.budgets, default=contest.budget)
        trained = with_train(with_data(project, contest.data), student=student, method=contest.method, budget=budget)
        return cls(contest, trained, spec.render(trained, contest.students, contest.budgets))

    @classmethod
    def of(cls, run: Run) -> "Subject":
        contest = StoredContest.of(run)
        project = loads(run.project) if contest.project else None  # a duel's domains have no blocks
        return cls(contest, project, run.spec)

    @cached_property
    def demands(self) -> SpecRequirements:
        return demands(self.project) if self.project else SpecRequirements()

    def prompt(self) -> str:
        return author_prompt(self.spec, self.contest.limits, self.demands)

    def require_recordings(self) -> None:
        """Refuse a recording that was written for other tools, or with the workbench where its author has none."""
        bench = self.contest.workbench
        for author in (author for author in self.contest.authors if isinstance(author, RecordedAuthor)):
            made, name = recording(author.recording), f"The recording {author.recording}"
            if self.project and _signatures(made.tools) != (wanted := _signatures(tool_inputs(self.project))):
                raise TeachbackError(
                    f"{name} was written for other tools: it has {_signatures(made.tools)}, and the project {wanted}."
                )
            if made.at_workbench != bool(bench and bench.serves(author.name)):
                how, must = ("at the workbench", "must") if made.at_workbench else ("in one shot", "must not")
                raise TeachbackError(f"{name} was written {how}, so {author.name} {must} have the workbench.")

    @cached_property
    def ledger(self) -> Ledger:
        """Outside a run, all that the subject asks of models counts against one cap: the contest's, or the default."""
        return Ledger(completed(self.contest.cap, inspection_uses(self.contest, 1, 1)))

    def cost(self) -> str:
        """Say what the inspection of one module should cost, and its cap. It is empty if no model is asked."""
        return describe(uses, self.ledger.cap) if (uses := inspection_uses(self.contest, 1, 1)) else ""

    def services(self) -> Services:
        """Outside a run, where nothing is stored."""
        models = (self.contest.judge, self.contest.user)
        return offered(self.demands, *(asking(model, lambda: self.ledger) if model else None for model in models))

    def inspect(self, source: str, services: Services | None = None, ledger: Ledger | None = None) -> list[Finding]:
        def playing(model: Endpoint) -> Policy:
            from students.policies.hosted.chat import Chat  # openai is slow to import
            from students.policies.hosted.policy import HostedPolicy

            return HostedPolicy(Chat(model, ledger or self.ledger), limits)

        rules, limits, services = self.contest.inspection, self.contest.limits, services or self.services()
        cheat, reviewer = (playing(model) if model else None for model in (rules.cheat, rules.reviewer))
        return inspect(
            source,
            limits,
            tools=tool_inputs(self.project) if self.project else None,
            cheat=cheat,
            override=rules.override,
            demands=self.demands,
            services=services,
            reviewer=reviewer,
        )

    def export(self, source: str, target: str, name: str) -> Package:
        findings = self.inspect(source) if self.project else None
        return export(source, target, name, self.contest.limits, self.services(), findings)


def project_of(contest: Contest) -> Project:
    return open_project(contest.project) if contest.project else bare_project(contest.name or "Own environments")


def bare_project(name: str) -> Project:
    """A project that promises no tools. A contest whose environments have no project keeps its Train block in one."""
    project = Project(name=name, blocks=tuple(map(new_block, ("environment", "task", "train"))))
    said = {
        "overview": "Each environment has its own world",
        "question": "Each environment sets its own",
        "good": "wins",
    }
    for block in list(project.root.walk()):
        for field in (one.name for one in KINDS[block.kind].fields if one.required and not block.values.get(one.name)):
            project = edit(project, block.id, field, said.get(block.kind, name))
    return project


def _signatures(tools: dict[str, list[str]]) -> str:
    return ", ".join(f"{name}({', '.join(sorted(tools[name]))})" for name in sorted(tools)) or "no tools"
