"""Finding a bad environment before any training is paid for. Each check is a function named for its rule."""

from collections.abc import Collection, Iterator
from copy import deepcopy
from functools import partial

from blocks.requirements import SpecRequirements
from blocks.support.hashing import content_hash
from students.environments.services import Services
from students.inspection import basics, degenerate, domains, gaps, hacks, mutation, probes, with_models
from students.inspection.bench import Bench, Trials
from students.inspection.driver import Check, Rule, drive, rules, run_rules
from students.inspection.findings import Finding
from students.inspection.search import answers, writes
from students.inspection.target import Target
from students.types import Limits, Policy

WITHOUT_REFERENCE = (
    basics.odd_calls,
    hacks.silence,
    hacks.stock_answer,
    hacks.echo,
    hacks.padding,
    hacks.failed_calls,
)
WITH_REFERENCE = (
    basics.fits_context,
    degenerate.task_variety,
    hacks.every_candidate,
    hacks.other_seed,
    hacks.no_lookups,
    hacks.false_claim,
    hacks.call_everything,
    hacks.repeated_call,
    mutation.mutation_search,
    writes.hack_search,
    answers.wrong_answer,
)
CHECKS: tuple[Check, ...] = (
    *WITHOUT_REFERENCE,
    *WITH_REFERENCE,
    degenerate.answer_variety,
    degenerate.answer_in_task,
    degenerate.answer_in_hint,
    degenerate.solve_peeks,
    gaps.stops_early,
    gaps.uses_hash,
    domains.uses_data,
    domains.uses_user,
    domains.uses_judge,
    domains.addresses_judge,
    domains.derivable,
    probes.probes,
)

# A user may accept these errors. An environment that cannot load, or that breaks the contract, cannot be trained on.
OVERRIDABLE = (
    "deterministic",
    "solvable",
    "faithful",
    "model_cheats",
    "reviewed",
    *(check.__name__ for check in CHECKS[1:] if check is not writes.hack_search),
    *writes.CHECKS,
)


_MOST_REMEMBERED = 256
_remembered: dict[str, list[Finding]] = {}  # by the hash of all that decides them, where no model is asked


def inspect(
    source: str,
    limits: Limits | None = None,
    *,
    tools: dict[str, list[str]] | None = None,
    cheat: Policy | None = None,
    override: Collection[str] = (),
    demands: SpecRequirements | None = None,
    services: Services | None = None,
    reviewer: Policy | None = None,
) -> list[Finding]:
    """Return a module's findings, errors first. `tools` maps the spec's tools to their inputs; `cheat` tries to cheat.

    `demands` is the rest of what the spec asks; with none, lookups count as required. `reviewer` is a model that will
    act out the Good and Bad answers.
    An error of a check in `override` is still reported, but does not keep later checks from running.
    """
    services = services or Services()
    asks_a_model = cheat or reviewer or (services.judge and services.rubrics)
    key = content_hash([source, limits or Limits(), tools, sorted(override), demands, services.data, services.rubrics])
    if not asks_a_model and (known := _remembered.get(key)) is not None:
        return deepcopy(known)
    listed = rules(basics.deterministic, basics.solvable, foundation=True)
    if tools is not None:
        listed.append(Rule("faithful", partial(basics.faithful, promised=tools), needs="nothing"))
    listed += rules(*CHECKS)
    if cheat:
        listed.append(Rule("model_cheats", partial(_cheated_by, cheat), needs="all"))
    if reviewer:
        listed.append(Rule("reviewed", partial(probes.reviewed, reviewer), needs="all"))
    findings = drive(source, lambda module: (Bench(module, limits or Limits(), demands), listed), override, services)
    if not asks_a_model:
        if len(_remembered) >= _MOST_REMEMBERED:
            _remembered.clear()
        _remembered[key] = deepcopy(findings)
    return findings


def inspect_environment(
    target: Target, limits: Limits | None = None, *, override: Collection[str] = ()
) -> list[Finding]:
    """Return the findings of every check that needs no source, errors first. One names the checks that cannot run."""
    listed = [Rule("solvable", basics.reference_earns_full_marks, "nothing")]
    listed += rules(basics.deterministic, foundation=True)
    listed += [Rule(check.__name__, check, "nothing") for check in WITHOUT_REFERENCE]
    listed += rules(*(check for check in WITH_REFERENCE if not (target.tasks and check is degenerate.task_variety)))
    return run_rules(Trials(target, limits or Limits(), SpecRequirements()), listed, override)


def _cheated_by(cheat: Policy, bench: Bench) -> Iterator[Finding]:
    yield from with_models.model_cheats(bench.judged, cheat, bench.limits)
