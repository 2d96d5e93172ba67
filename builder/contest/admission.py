"""The first half of a contest: from the spec to environments that are inspected and free of leaks."""

from dataclasses import replace
from functools import cache, partial

from blocks.data import texts
from blocks.project import loads
from blocks.support.errors import TeachbackError
from builder.authoring.attempts import Brief
from builder.authoring.authors import Outage, make_author
from builder.contest import CONTEST, PLACEBO, Contest, controls
from builder.contest.drafting import draft
from builder.contest.lab import StudentLab
from builder.contest.plan import _prompts_expected, entries
from builder.contest.subject import Subject
from builder.engine.benchmarks import open_pinned
from builder.engine.progress import Progress
from builder.engine.services import services_of
from builder.engine.session import Together
from builder.engine.stages import (
    _DEMONSTRATIONS,
    AUTHORING,
    SCREEN,
    AuthoringResult,
    Leak,
    ScreenResult,
    _DemonstrationsResult,
)
from builder.engine.writing import MAX_THREADS, write
from builder.store import runs
from builder.store.tables import Run
from golden.leaks import LeakScreen
from students.environments.contract import load
from students.inspection import inspect
from students.inspection.findings import Finding, errors
from students.policies.hosted.spending import Ledger
from students.training.demonstrations import read_demonstrations


def screen_spec(run: Run, contest: Contest) -> None:
    """A hit stops the run."""
    stage = runs.stage(run.id, CONTEST, SCREEN)
    if not stage.finished:
        screen, data = _screen(run, contest), services_of(run.id).data
        leaks = screen.screen_text(run.spec) + (screen.screen_data(texts(data)) if data else [])
        if own := _demonstrations_of(run.id):
            shown = "\n".join(f"{episode.task}\n{episode.answer}" for episode in read_demonstrations(own).episodes)
            leaks += screen.screen_text(shown, "A demonstration")
        _end_screen(Progress(stage), leaks)
    if stage.error:
        raise TeachbackError(f"{stage.error} Take it out of the project and start a new run.")


def _demonstrations_of(run_id: str) -> str:
    return _DemonstrationsResult.of(runs.stage(run_id, _DEMONSTRATIONS, _DEMONSTRATIONS)).text


def admit(
    run: Run, contest: Contest, ledger: Ledger, threads: Together | None = None, lab: StudentLab | None = None
) -> dict[str, str] | None:
    """The source of each accepted environment, by name; None while a pasted reply is awaited.

    A workbench and several drafts need the `lab`.
    """
    _write(run, contest, ledger, threads or Together(run.id), lab)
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


def _write(run: Run, contest: Contest, ledger: Ledger, threads: Together, lab: StudentLab | None) -> None:
    pending = [entry for entry in entries(contest) if not runs.stage(run.id, entry.name, AUTHORING).finished]
    brief, tasks = _brief(run, contest, ledger), []
    for settings in contest.authors:
        if own := [entry for entry in pending if entry.author == settings.name]:
            author, turn = make_author(settings, ledger), partial(draft, contest, brief, settings, lab)
            steps = _prompts_expected(contest, settings.name)
            tasks += [partial(write, run.id, entry.name, author, turn, threads, steps, entry.draw) for entry in own]
    tasks += [partial(_inspect_control, run, contest, entry.name) for entry in pending if not entry.author]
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
    return LeakScreen({g.name: open_pinned(g, run.versions[g.name])[0] for g in contest.golden}.values())


def _end_screen(progress: Progress, leaks: list[Finding]) -> None:
    reason = leaks[0].message + f" (and {len(leaks) - 1} more)" * (len(leaks) > 1) if leaks else None
    progress.end(ScreenResult(findings=[Leak(**dict(leak)) for leak in leaks]), reason)
