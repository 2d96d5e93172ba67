"""The first half of a contest: from the spec to environments that are inspected and free of leaks."""

from functools import partial

from blocks.errors import TeachbackError
from blocks.settings import tool_inputs
from blocks.tree import loads
from builder.authoring.attempts import Brief, Outcome, commission
from builder.authoring.authors import Author, make_author
from builder.authoring.settings import EndpointAuthor
from builder.runs import controls
from builder.runs.benchmarks import open_golden
from builder.runs.contest import CONTEST, PLACEBO, Contest
from builder.runs.duels.together import Together
from builder.runs.plan import AUTHORING, METHOD, SCREEN, Entry, entries
from builder.runs.progress import Progress
from builder.store import runs
from builder.store.tables import Run
from golden.leaks import LeakScreen
from students.environments.contract import load
from students.environments.inspection import inspect
from students.environments.inspection.findings import Finding, errors
from students.policies.chat import Chat
from students.policies.hosted import HostedPolicy
from students.policies.spending import Ledger

MAX_THREADS = 16


def screen_spec(run: Run, contest: Contest) -> None:
    """A hit stops the run."""
    stage = runs.stage(run.id, CONTEST, SCREEN)
    if not stage.finished:
        leaks = _screen(contest).screen_text(run.spec)
        Progress(stage).finish(_leak_message(leaks), findings=[leak.model_dump() for leak in leaks])
    if stage.error:
        raise TeachbackError(f"{stage.error} Take it out of the project and start a new run.")


def retry_unanswered(run: Run, contest: Contest) -> None:
    """Reopen the lanes whose endpoint never replied, unless the method has been chosen without them."""
    if runs.stage(run.id, CONTEST, METHOD).finished:
        return
    hosted = {author.name for author in contest.authors if isinstance(author, EndpointAuthor)}
    for lane in (entry.name for entry in entries(contest) if entry.author in hosted):
        stage = runs.stage(run.id, lane, AUTHORING)
        if stage.error and any(attempt.reply is None for attempt in runs.attempts(run.id, lane)):
            stage.finished, stage.error = False, None
            runs.put(stage)


def admit(run: Run, contest: Contest, ledger: Ledger) -> dict[str, str] | None:
    """The source of each accepted environment, by name; None while a pasted reply is awaited."""
    pending = [entry for entry in entries(contest) if not runs.stage(run.id, entry.name, AUTHORING).finished]
    needed = {entry.author for entry in pending}
    authors = {author.name: make_author(author, ledger) for author in contest.authors if author.name in needed}
    cheater = Chat(contest.inspection.cheat, ledger) if contest.inspection.cheat and pending else None
    together = Together(run.id)
    together.run([partial(_author, run, contest, cheater, entry, authors, together) for entry in pending], MAX_THREADS)
    written = [runs.stage(run.id, entry.name, AUTHORING) for entry in entries(contest)]
    if not all(stage.finished for stage in written):
        return None
    sources = {stage.lane: stage.result["source"] for stage in written if not stage.error}
    screen = _screen(contest)
    for lane, source in list(sources.items()):
        stage = runs.stage(run.id, lane, SCREEN)
        if not stage.finished:
            progress, leaks = Progress(stage), screen.screen_module(load(source))
            progress.finish(_leak_message(leaks), findings=[leak.model_dump() for leak in leaks])
        if stage.error:
            del sources[lane]
    return sources


def _author(
    run: Run, contest: Contest, cheater: Chat | None, entry: Entry, authors: dict[str, Author], together: Together
) -> None:
    project, progress = loads(run.project), Progress(runs.stage(run.id, entry.name, AUTHORING), contest.repairs + 1)

    def check(source: str) -> list[Finding]:
        cheat = HostedPolicy(cheater, contest.limits) if cheater else None
        promised = tool_inputs(project) if contest.project else None  # a duel's domains promise no tools
        return inspect(source, contest.limits, tools=promised, cheat=cheat, override=contest.inspection.override)

    def before_attempt(number: int) -> None:
        together.check()
        progress.advance(number)

    if entry.author is None:
        source = controls.placebo() if entry.name == PLACEBO else controls.positive_control(project)
        outcome = Outcome(source, findings=inspect(source, contest.limits))
        if refused := errors(outcome.findings):
            outcome.failure = f"The control does not suit these limits: {refused[0].message}"
    else:
        brief = Brief(run.id, run.spec, contest.limits, contest.repairs, check, contest.inspection.override)
        outcome = commission(brief, authors[entry.author], entry.name, entry.draw, before_attempt)
    if outcome.source is None and outcome.failure is None:
        progress.stage.result = {"awaiting": True}
        runs.put(progress.stage)
        return
    progress.finish(
        outcome.failure,
        source=outcome.source,
        findings=[finding.model_dump(mode="json") for finding in outcome.findings],
        overridden=[] if outcome.failure else [finding.check for finding in errors(outcome.findings)],
    )


def _screen(contest: Contest) -> LeakScreen:
    return LeakScreen({golden.name: open_golden(golden)[0] for golden in contest.golden}.values())


def _leak_message(leaks: list[Finding]) -> str | None:
    return leaks[0].message + f" (and {len(leaks) - 1} more)" * (len(leaks) > 1) if leaks else None
