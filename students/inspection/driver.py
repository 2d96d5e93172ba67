"""The one inspection driver. Each check of its list passes, finds something, or says why it could not run."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from students.environments.contract import Module, load
from students.environments.services import Services
from students.inspection import basics
from students.inspection.bench import Bench, Crashed, Trials
from students.inspection.findings import Finding, errors
from students.inspection.gaps import advice
from students.types import EnvironmentFault

NOT_RUN = "not_run"
NO_REFERENCE = "there is no reference solution"

Check = Callable[[Bench], Iterator[Finding]]


@dataclass(frozen=True)
class Rule:
    """A check, and what must hold for it to run.

    One that needs "references" reasons from `solve`'s episodes, so it is skipped if a `foundation` rule finds an error.
    One that needs "all" is skipped after any error. No overridden error stops a check.
    """

    name: str
    check: Callable[[Any], Iterator[Finding]]  # of the trials that `run_rules` is given
    needs: Literal["nothing", "references", "all"] = "references"
    foundation: bool = False


def rules(*checks: Check, foundation: bool = False) -> list[Rule]:
    return [Rule(check.__name__, check, "nothing" if foundation else "references", foundation) for check in checks]


def drive(
    source: str,
    plan: Callable[[Module], tuple[Bench, Sequence[Rule]]],
    override: Collection[str] = (),
    services: Services | None = None,
) -> list[Finding]:
    """All that the rules find in the module, errors first."""
    try:
        bench, listed = plan(load(source, services))
    except EnvironmentFault as fault:
        return [Finding(check="loads", severity="error", message=str(fault) + advice(source, str(fault)))]
    return run_rules(bench, listed, override)


def run_rules(bench: Trials, listed: Sequence[Rule], override: Collection[str] = ()) -> list[Finding]:
    """Return all that the rules find, errors first."""
    findings: list[Finding] = []
    skipped: dict[str, list[str]] = {}  # the rules' names, by the reason
    stopped: dict[str, str] = {}  # the reason, by what a rule needs
    for rule in listed:
        reason = stopped.get(rule.needs)
        if not reason and rule.needs == "references" and not isinstance(bench, Bench) and not bench.references:
            reason = "no reference solution earns full marks" if bench.target.reference else NO_REFERENCE
        if reason:
            skipped.setdefault(reason, []).append(rule.name)
            continue
        found, crashed = _run(rule, bench)
        if crashed:
            skipped.setdefault("the environment crashed", []).append(rule.name)
            found = [finding for finding in found if finding not in findings]
        findings += found
        if standing := [finding.check for finding in errors(found) if finding.check not in override]:
            # After a crash, every later check could hang on it too.
            unmet = ("nothing", "references") if crashed else ("references",) if rule.foundation else ()
            reason = "the environment crashed" if crashed else f"{standing[0]} found an error"
            stopped = dict.fromkeys((*unmet, "all"), reason) | stopped
    for episode in bench.crashes.values():
        findings.append(basics.crash(episode).model_copy(update={"task": bench.task_name(episode)}))
    for reason, names in skipped.items():
        message = f"These checks could not run, since {reason}: {', '.join(names)}."
        findings.append(Finding(check=NOT_RUN, severity="warning", message=message))
    return sorted(findings, key=lambda finding: finding.severity != "error")


def _run(rule: Rule, bench: Trials) -> tuple[list[Finding], bool]:
    """What the rule found, and whether the environment crashed before it had finished."""
    found: list[Finding] = []
    try:
        found += rule.check(bench)
    except Crashed as crashed:
        crash = basics.crash(crashed.episode)
        hint = advice(bench.module.source, crash.message) if isinstance(bench, Bench) else ""
        return [*found, crash.model_copy(update={"message": crash.message + hint})], True
    return found, False
