"""The first half of a contest: from the spec to environments that are inspected and free of leaks."""

from dataclasses import replace
from functools import cache, partial

from blocks._data import texts
from blocks.errors import TeachbackError
from blocks.tree import loads
from builder.authoring.attempts import Brief, _accepted, _findings
from builder.authoring.authors import Outage, make_author
from builder.authoring.dialogue import Dialogue
from builder.runs import controls
from builder.runs._services import services_of
from builder.runs._writing import MAX_THREADS, write
from builder.runs.benchmarks import _as_begun
from builder.runs.contest import CONTEST, PLACEBO, Contest
from builder.runs.contest._subject import Subject
from builder.runs.plan import entries
from builder.runs.progress import Progress
from builder.runs.session import Together
from builder.runs.stages import AUTHORING, SCREEN, AuthoringResult, Leak, ScreenResult
from builder.store import runs
from builder.store.tables import Run
from golden.leaks import LeakScreen
from students.environments.contract import load
from students.environments.inspection import inspect
from students.environments.inspection.findings import Finding, errors
from students.policies.spending import Ledger


def screen_spec(run: Run, contest: Contest) -> None:
    """A hit stops the run."""
    stage = runs.stage(run.id, CONTEST, SCREEN)
    if not stage.finished:
        screen, data = _screen(run, contest), services_of(run.id).data
        _end_screen(Progress(stage), screen.screen_text(run.spec) + (screen.screen_data(texts(data)) if data else []))
    if stage.error:
        raise TeachbackError(f"{stage.error} Take it out of the project and start a new run.")


def admit(run: Run, contest: Contest, ledger: Ledger, threads: Together | None = None) -> dict[str, str] | None:
    """The source of each accepted environment, by name; None while a pasted reply is awaited."""
    _write(run, contest, ledger, threads or Together(run.id))
    written = [runs.stage(run.id, entry.name, AUTHORING) for entry in entries(contest)]
    if not all(stage.finished for stage in written):
        return None
    sources = {
        stage.lane: source for stage in written if not stage.error and (source := AuthoringResult.of(stage).source)
    }
    screen = cache(partial(_screen, run, contest))
    for lane, source in list(sources.items()):
        stage = runs.stage(run.id, lane, SCREEN)
        if not stage.finished:
            _end_screen(Progress(stage), screen().screen_module(load(source, services_of(run.id))._without_models()))
        if stage.error:
            del sources[lane]
    return sources


def _write(run: Run, contest: Contest, ledger: Ledger, threads: Together) -> None:
    pending = [entry for entry in entries(contest) if not runs.stage(run.id, entry.name, AUTHORING).finished]
    needed = {entry.author for entry in pending}
    authors = {author.name: make_author(author, ledger) for author in contest.authors if author.name in needed}
    brief = _brief(run, contest, ledger)

    def turn(dialogue: Dialogue) -> AuthoringResult:
        attempt = _accepted(brief, dialogue)
        findings = _findings(attempt)
        return AuthoringResult(source=attempt.source, findings=findings, overridden=[f.check for f in errors(findings)])

    tasks = [
        partial(write, run.id, entry.name, authors[entry.author], turn, threads, contest.repairs + 1, entry.draw)
        if entry.author
        else partial(_inspect_control, run, contest, entry.name)
        for entry in pending
    ]
    threads.run(tasks, MAX_THREADS)


def _brief(run: Run, contest: Contest, ledger: Ledger) -> Brief:
    subject = replace(Subject.of(run), contest=contest)
    check = partial(subject.inspect, services=services_of(run.id, ledger, Outage), ledger=ledger)
    return Brief(run.id, run.spec, contest.limits, contest.repairs, check, contest.inspection.override, subject.demands)


def _inspect_control(run: Run, contest: Contest, name: str) -> None:
    progress = Progress(runs.stage(run.id, name, AUTHORING))
    source = controls.placebo() if name == PLACEBO else controls.positive_control(loads(run.project))
    refused = errors(findings := inspect(source, contest.limits))
    reason = f"The control does not suit these limits: {refused[0].message}" if refused else None
    progress.end(AuthoringResult(source=source, findings=findings, overridden=[]), reason)


def _screen(run: Run, contest: Contest) -> LeakScreen:
    return LeakScreen({g.name: _as_begun(g, run.versions[g.name])[0] for g in contest.golden}.values())


def _end_screen(progress: Progress, leaks: list[Finding]) -> None:
    reason = leaks[0].message + f" (and {len(leaks) - 1} more)" * (len(leaks) > 1) if leaks else None
    progress.end(ScreenResult(findings=[Leak(**dict(leak)) for leak in leaks]), reason)
