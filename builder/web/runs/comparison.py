"""Lining several runs up. Scores stand together only if they come from one version of one benchmark."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from blocks.project import loads
from blocks.settings import train_settings
from builder.contest.plan import token_budget
from builder.web.runs.state import STATUSES, read_state
from builder.web.setup.sections import METHODS

# The settings that have rows of their own. Any other gets one where the runs differ in it.
_SHOWN = {"name", "project", "student", "method", "budget", "seeds", "environments", "controls", "limits", "authors"}


@dataclass(frozen=True)
class Standing:
    """One run on one benchmark."""

    run: str
    name: str
    conclusion: str
    questions: int
    chart: str  # escaped HTML


@dataclass(frozen=True)
class Group:
    golden: str
    version: str
    standings: list[Standing]
    cautions: list[str]


@dataclass(frozen=True)
class Comparison:
    names: dict[str, str]  # by run
    facts: dict[str, list[str]]  # a value for each run
    groups: list[Group]


def compare(run_ids: list[str]) -> Comparison:
    from builder.reports import html  # SciPy is slow to import
    from builder.reports.report import report

    names, facts, rest = {}, defaultdict(list), []
    standings: dict[tuple[str, str], list[Standing]] = defaultdict(list)
    for run_id in run_ids:
        state = read_state(run_id)
        results = report(run_id, state.stages)
        names[run_id], train = results.name, train_settings(loads(state.run.project))
        budget = token_budget(train, state.stages)
        for name, value in {
            "Status": STATUSES[state.status][0],
            "Authors": ", ".join(author.name for author in state.contest.authors),
            "Student": results.student,
            "Method": METHODS[results.method or train.method],
            "Budget": f"{budget:,} tokens" if budget else "Not measured yet",
            "Seeds": ", ".join(map(str, state.contest.seeds)),
            "Environments per author": str(state.contest.environments),
            "Controls": ", ".join(name.replace("_", " ") for name, on in state.contest.controls if on) or "None",
            "Spec": results.spec_hash[:12],
            "Benchmarks": ", ".join(golden.label for golden in state.contest.golden),
            "Episode limits": f"{state.contest.limits.max_calls} calls, {state.contest.limits.max_tokens:,} tokens",
            "Endpoint use": f"{results.tokens:,} tokens, costing {results.cost:.4f}",
        }.items():
            facts[name].append(value)
        rest.append(dict(_flattened(state.contest.model_dump(mode="json", exclude=_SHOWN))))
        for golden in state.contest.golden:
            rows = [r for r in results.leaderboard + results.references if r.golden == golden.label]
            if rows := [row for row in rows if row.kind != "scripted"]:
                conclusion = results.conclusions.get(golden.label, "This run has no conclusion yet.")
                standings[golden.label, results.versions[golden.name]].append(
                    Standing(run_id, results.name, conclusion, rows[0].questions + rows[0].failed, html.standings(rows))
                )
    for path in dict.fromkeys(path for settings in rest for path in settings):
        if len(set(values := [settings.get(path, "None") for settings in rest])) > 1:
            facts[path] = values
    groups = [
        Group(golden, version, members, _cautions(golden, members, sum(other == golden for other, _ in standings)))
        for (golden, version), members in sorted(standings.items())
    ]
    return Comparison(names, facts, groups)


def _flattened(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Return each setting under its dotted path, as a contest file names it."""
    for key, value in settings.items():
        if isinstance(value, list) and value and all(isinstance(one, dict) for one in value):
            value = {one.get("name", str(number)): one for number, one in enumerate(value)}
        yield from _flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, str(value))]


def _cautions(golden: str, members: list[Standing], versions: int) -> list[str]:
    cautions = []
    if versions > 1:
        cautions.append(
            f"These runs used {versions} different versions of {golden}. "
            "Scores of different versions are not comparable, so each version is shown apart."
        )
    if len({member.questions for member in members}) > 1:
        cautions.append("These runs drew samples of different sizes, so they did not all answer the same questions.")
    return cautions
