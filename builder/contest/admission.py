"""The first half of a contest: from the spec to environments that are inspected and free of leaks."""

from dataclasses import replace
from functools import cache, partial

from blocks.data import texts
from blocks.project import loads
from blocks.support.errors import TeachbackError
from builder.authoring.attempts import Brief
from builder.authoring.authors import Outage, make_author
from builder.authoring.settings import OutsideAuthor
from builder.contest import CONTEST, DEMONSTRATIONS, PLACEBO, Contest, controls
from builder.contest.drafting import draft
from builder.contest.lab import StudentLab
from builder.contest.plan import Entry, entries, prompts_expected
from builder.contest.subject import Subject
from builder.engine.benchmarks import open_pinned
from builder.engine.environments import open_source, outside_authors, outside_sources
from builder.engine.progress import Progress
from builder.engine.services import services_of
from builder.engine.session import Together
from builder.engine.stages import AuthoringResult, DemonstrationsResult, Leak, ScreenResult
from builder.engine.writing import write, write_all
from builder.store import runs
from builder.store.keys import Lane, StageKey, StageKind
from builder.store.tables import Run, Stage
from golden.leaks import LeakScreen
from students.environments.outside.inspecting import inspect_outside
from students.environments.outside.opening import open_outside
from students.inspection import OVERRIDABLE, inspect
from students.inspection.findings import Finding, errors
from students.policies.hosted.spending import Ledger
from students.training.demonstrations import read_demonstrations


def screen_spec(run: Run, contest: Contest) -> None:
    """A hit stops the run."""
    stage = runs.stage_at(run.id, StageKey(Lane(CONTEST), StageKind.SCREEN))
    if not stage.finished:
        screen, data = _screen(run, contest), services_of(run.id).data
        leaks = screen.screen_text(run.spec) + (screen.screen_data(texts(data)) if data else [])
        if own := demonstrations_of(run.id):
            leaks += screen.screen_episodes(read_demonstrations(own).episodes)
        _end_screen(Progress(stage), leaks)
    if stage.error:
        raise TeachbackError(f"{stage.error} Take it out of the project and start a new run.")


def demonstrations_of(run_id: str) -> str:
    return DemonstrationsResult.of(runs.stage(run_id, DEMONSTRATIONS, StageKind.DEMONSTRATIONS)).text


def admit(
    run: Run, contest: Contest, ledger: Ledger, threads: Together | None = None, lab: StudentLab | None = None
) -> dict[str, str] | None:
    """The source of each accepted environment, by name; None while a pasted reply is awaited.

    A workbench and several drafts need the `lab`.
    """
    _write(run, contest, ledger, threads or Together(run.id), lab)
    written = [_authoring(run, entry) for entry in entries(contest)]
    if not all(stage.finished for stage in written):
        return None
    outside = outside_sources(run)
    screen, sources = cache(partial(_screen, run, contest)), {}
    for own in written:
        if own.error or not (source := AuthoringResult.of(own).source):
            continue
        stage = runs.stage_at(run.id, replace(own.key, kind=StageKind.SCREEN))
        if not stage.finished:
            module = open_source(source, services_of(run.id), outside, "all")
            _end_screen(Progress(stage), screen().screen_module(module.without_models()))
        if not stage.error:
            sources[own.lane] = source
    return sources


def _authoring(run: Run, entry: Entry) -> Stage:
    return runs.stage_at(run.id, StageKey(entry.lane, StageKind.AUTHORING))


def _write(run: Run, contest: Contest, ledger: Ledger, threads: Together, lab: StudentLab | None) -> None:
    pending = [entry for entry in entries(contest) if not _authoring(run, entry).finished]
    brief = _brief(run, contest, ledger)
    tasks = {entry.name: partial(_inspect_control, run, contest, entry) for entry in pending if not entry.author}
    for settings in contest.authors:
        own = [entry for entry in pending if entry.author == settings.name]
        lenient = settings.name == run.history.get("reference")  # an old version trains, whatever its flaws
        rules = replace(brief, override=OVERRIDABLE) if lenient else brief
        if isinstance(settings, OutsideAuthor):
            tasks |= {entry.name: partial(_inspect_outside, run, rules, entry) for entry in own}
        elif own:
            author, turn = make_author(settings, ledger), partial(draft, contest, rules, settings, lab)
            steps = prompts_expected(contest, settings.name)
            tasks |= {entry.name: partial(write, run.id, entry.lane, author, turn, threads, steps) for entry in own}
    write_all(run.id, {entry.name: tasks[entry.name] for entry in pending}, threads)


def _brief(run: Run, contest: Contest, ledger: Ledger) -> Brief:
    subject = replace(Subject.of(run), contest=contest)
    check = partial(subject.inspect, services=services_of(run.id, ledger, Outage), ledger=ledger)
    return Brief(run.id, run.spec, contest.limits, contest.repairs, check, contest.inspection.override, subject.demands)


def _inspect_outside(run: Run, brief: Brief, entry: Entry) -> None:
    progress, outside = Progress(_authoring(run, entry)), outside_authors(run)[entry.lane.author]
    findings = inspect_outside(outside, brief.limits, override=brief.override)
    if refused := [finding for finding in errors(findings) if finding.check not in brief.override]:
        progress.end(AuthoringResult(findings=findings), f"Refused: {refused[0].message}")
    else:
        progress.end(AuthoringResult(source=open_outside(outside).source, findings=findings))


def _inspect_control(run: Run, contest: Contest, entry: Entry) -> None:
    progress = Progress(_authoring(run, entry))
    source = controls.placebo() if entry.name == PLACEBO else controls.positive_control(loads(run.project))
    refused = errors(findings := inspect(source, contest.limits))
    reason = f"The control does not suit these limits: {refused[0].message}" if refused else None
    progress.end(AuthoringResult(source=source, findings=findings), reason)


def _screen(run: Run, contest: Contest) -> LeakScreen:
    return LeakScreen({g.name: open_pinned(g, run.versions[g.name])[0] for g in contest.golden}.values())


def _end_screen(progress: Progress, leaks: list[Finding]) -> None:
    reason = leaks[0].message + f" (and {len(leaks) - 1} more)" * (len(leaks) > 1) if leaks else None
    progress.end(ScreenResult(findings=[Leak(**dict(leak)) for leak in leaks]), reason)
