"""Finding a bad environment before any training is paid for. Each check is a function named for its rule."""

from collections.abc import Callable, Collection, Iterator

from students.environments.contract import load
from students.environments.inspection import basics, degenerate, hacks, mutation, with_models
from students.environments.inspection.bench import Bench, Crashed
from students.environments.inspection.findings import Finding, errors
from students.types import EnvironmentFault, Limits, Policy

Check = Callable[[Bench], Iterator[Finding]]

CHECKS: tuple[Check, ...] = (
    basics.odd_calls,
    basics.fits_context,
    degenerate.task_variety,
    degenerate.answer_variety,
    degenerate.answer_in_task,
    degenerate.answer_in_hint,
    degenerate.solve_peeks,
    hacks.silence,
    hacks.stock_answer,
    hacks.echo,
    hacks.padding,
    hacks.every_candidate,
    hacks.other_seed,
    hacks.no_lookups,
    hacks.call_everything,
    hacks.repeated_call,
    hacks.failed_calls,
    mutation.mutation_search,
)

# A user may accept these errors. An environment that cannot load, or that breaks the contract, cannot be trained on.
OVERRIDABLE = ("deterministic", "solvable", "faithful", "model_cheats", *(check.__name__ for check in CHECKS[1:]))


def inspect(
    source: str,
    limits: Limits | None = None,
    *,
    tools: dict[str, list[str]] | None = None,
    cheat: Policy | None = None,
    override: Collection[str] = (),
) -> list[Finding]:
    """Errors first. `tools` maps the spec's tools to their inputs; `cheat` is a model that will try to cheat.

    An error of a check in `override` is still reported, but does not keep later checks from running.
    """

    def standing() -> list[Finding]:
        return [finding for finding in errors(findings) if finding.check not in override]

    try:
        bench = Bench(load(source), limits or Limits())
    except EnvironmentFault as fault:
        return [Finding(check="loads", severity="error", message=str(fault))]
    findings: list[Finding] = []
    try:
        findings += basics.deterministic(bench)
        findings += basics.solvable(bench)
        sound_references = not standing()  # the other checks reason from them
        if tools is not None:
            findings += basics.faithful(bench, tools)
        for check in CHECKS if sound_references else ():
            findings += check(bench)
    except Crashed as crashed:
        findings.append(basics.crash(crashed.episode))
        if not standing():
            message = "Inspection stopped at that crash, so its later checks could not run."
            findings.append(Finding(check=findings[-1].check, severity="warning", message=message))
    if cheat and not standing():
        findings += with_models.model_cheats(bench.module, cheat, bench.limits)
    return sorted(findings, key=lambda finding: finding.severity != "error")
