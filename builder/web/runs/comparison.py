"""Lining several runs up. Scores stand together only if they come from one version of one benchmark."""

from collections import defaultdict
from dataclasses import dataclass

from blocks.project import loads
from blocks.settings import train_settings
from blocks.support.files import digest
from builder.authoring.settings import FileAuthor
from builder.contest import Contest, plan
from builder.contest.stored import StoredContest
from builder.engine.settings import as_endpoint
from builder.web.parts import dollars
from builder.web.runs.state import STATUSES, State, read_state
from builder.web.setup.authors import about_author, described
from builder.web.setup.labels import METHODS, flattened, in_words, label_of
from builder.web.setup.starts import module_of

# The settings that have rows of their own. Any other gets one where the runs differ in it.
_SHOWN = {"name", "project", "student", "method", "budget", "seeds", "environments", "controls", "limits"}
_SHOWN |= {"authors", "golden"}
_INSPECTORS = ("cheat", "reviewer")


@dataclass(frozen=True)
class Scored:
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
    standings: list[Scored]
    cautions: list[str]


@dataclass(frozen=True)
class Comparison:
    names: dict[str, str]  # by run
    facts: dict[str, list[str]]  # a value for each run
    groups: list[Group]


def compare(run_ids: list[str]) -> Comparison:
    from builder.reports import html  # SciPy is slow to import
    from builder.reports.report import report

    names, facts, rest, authors = {}, defaultdict(list), [], []
    standings: dict[tuple[str, str], list[Scored]] = defaultdict(list)
    for run_id in run_ids:
        state = read_state(run_id)
        results = report(run_id, state.stages, diagnosed=False)
        names[run_id], train = results.name, train_settings(loads(state.run.project))
        budget = plan.token_budget(train, state.stages)
        for name, value in {
            "Status": STATUSES[state.status][0],
            "Student": results.student,
            "Method": METHODS[results.method or train.method],
            "Budget": f"{budget:,} tokens" if budget else "Not measured yet",
            "Seeds": f"{len(state.contest.seeds)} (numbered {', '.join(map(str, state.contest.seeds))})",
            "Environments per author": str(state.contest.environments),
            "Controls": ", ".join(name.replace("_", " ") for name, on in state.contest.controls if on) or "None",
            "Spec": results.spec_hash[:12],
            "Benchmarks": ", ".join(
                g.label + f" ({g.sample} questions)" * bool(g.sample) for g in state.contest.golden
            ),
            "Episode limits": f"{state.contest.limits.max_calls} calls, {state.contest.limits.max_tokens:,} tokens",
            "Endpoint use": f"{state.run.tokens:,} tokens, costing {dollars(state.run.cost)}",
        }.items():
            facts[name].append(value)
        authors.append(_authors(state))
        rest.append(_other_settings(state.contest))
        for golden in state.contest.golden:
            rows = [r for r in results.leaderboard + results.references if r.golden == golden.label]
            if rows := [row for row in rows if row.kind != "scripted"]:
                conclusion = results.conclusions.get(golden.label, "This run has no conclusion yet.")
                standings[golden.label, results.versions[golden.name]].append(
                    Scored(run_id, results.name, conclusion, rows[0].questions + rows[0].failed, html.standings(rows))
                )
    for label in dict.fromkeys(label for own in authors for label in own):
        facts[label] = [own.get(label, "Not in this run") for own in authors]
    for label in dict.fromkeys(label for settings in rest for label in settings):
        if len(set(values := [settings.get(label, "None") for settings in rest])) > 1:
            facts[label] = values
    groups = [
        Group(golden, version, members, _cautions(golden, members, sum(other == golden for other, _ in standings)))
        for (golden, version), members in sorted(standings.items())
    ]
    return Comparison(names, facts, groups)


def _authors(state: State) -> dict[str, str]:
    """Say what stands behind each author's name, by the label of its row."""
    found = {}
    for author in state.contest.authors:
        about = about_author(author.model_dump(mode="json"))
        if isinstance(author, FileAuthor):  # its path says nothing of what it held
            lanes = [entry.name for entry in plan.entries(state.contest) if entry.author == author.name]
            about = f"Already written: {in_words([digest(module_of(state.run.id, lane) or '')[:8] for lane in lanes])}"
        found[f"Author “{author.name}”"] = about
    return found


def _other_settings(contest: StoredContest) -> dict[str, str]:
    """Write out each setting that has no row of its own, by its label."""
    settings = contest.model_dump(mode="json", include=Contest.model_fields.keys() - _SHOWN)
    settings["hosted"] = [f"{model.name}: {described(as_endpoint(dict(model)))}" for model in contest.hosted]
    for table, role in ((settings, "judge"), (settings, "user"), *((settings["inspection"], r) for r in _INSPECTORS)):
        table[role] = table[role] and described(as_endpoint(table[role]))
    return {label_of(path): in_words(value) for path, value in (*flattened(settings), *contest.removed.items())}


def _cautions(golden: str, members: list[Scored], versions: int) -> list[str]:
    cautions = []
    if versions > 1:
        cautions.append(
            f"These runs used {versions} different versions of {golden}. "
            "Scores of different versions are not comparable, so each version is shown apart."
        )
    if len({member.questions for member in members}) > 1:
        cautions.append("These runs drew samples of different sizes, so they did not all answer the same questions.")
    return cautions
