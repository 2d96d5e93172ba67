"""A contest's result page: the answer, a row for each environment, and what to change. The evidence is folded."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import TYPE_CHECKING

from builder.reports.document import (
    Axis,
    Cell,
    Command,
    Document,
    Item,
    Items,
    Part,
    Section,
    Sentence,
    Sheet,
    Table,
    Tone,
    Track,
)
from builder.reports.figures import Gains, Judged, counted, dollars, percent, span, verdict

if TYPE_CHECKING:
    from builder.reports.model import Diagnosed, Harm, Learning, Report, Row
    from students.diagnosis import Mistake

ORACLE = "oracle"  # the scripted policy that knows the answers
COLUMNS = (
    "golden",
    "student",
    "kind",
    "author",
    "environment",
    "seed",
    "score",
    "gain",
    "verdict",
    "questions",
    "failed",
)
_TONES: dict[str, Tone] = {"student": "accent", "control": "warn", "hosted": "warn"}
_STILL_RISING = "Its reward was still rising when the budget ran out, so a larger budget may teach more."
_OUTCOMES = {
    "transferred": "Transferred",
    "learnt_nothing": "Learnt nothing",
    "no_transfer": "Did not transfer",
    "format_only": "Call format only",
    "too_few_questions": "Too few questions",
}


def document(report: Report) -> Document:
    every = report.leaderboard + report.references
    boards = {row.golden: [one for one in every if one.golden == row.golden] for row in report.leaderboard}
    others = [Item(note) for note in report.notes if note not in report.warnings]
    remarks = [
        Item(f.message, f.environment, Cell(f.severity, tone="warn")) for f in report.findings if not f.overridden
    ]
    spent = f"Endpoints used {report.tokens:,} tokens, at a cost of {dollars(report.cost)}."
    notes = [*remarks, *others, *[Item(spent)] * bool(report.tokens)] if boards or report.failures else []
    calibrate = [Command("To calibrate these settings", f"calibrate --like {report.run}")] * (not report.calibration)
    sections = [
        Section("", [Sentence(report.answer or "", "answer")], label="The answer"),
        *(_leaderboard(report, golden, rows) for golden, rows in boards.items()),
        Section("Warnings", [Items(warnings(report)), *resume(report.run, report.retry)]),
        Section("What to change", list(_changes(report.diagnoses))),
        *(_evidence(report, golden, rows) for golden, rows in boards.items()),
        Section("Tasks and mistakes", [part for one in report.diagnoses for part in _diagnosis(one)], folded=True),
        _learning(report.learning, report.phases),
        _harm(report.harm),
        Section(
            "Bear in mind", [Items(notes), *calibrate] if notes else [], counted(len(notes), "note"), "Notes", True
        ),
    ]
    return Document(report.name, f"run {report.run}, {report.status}", sections)


def sheet(rows: Sequence[Row]) -> Sheet:
    measures = sorted({name for row in rows for name in row.measures})
    spans = ("interval_low", "interval_high", "score_low", "score_high", "least", "most")
    return [
        [*COLUMNS, *spans, "withheld", "cut_short", *measures, "level"],
        *(
            [getattr(row, column) for column in COLUMNS]
            + [*row.interval, *row.score_interval, *(row.bounds or (row.score, row.score)), row.withheld, row.cut_short]
            + [row.measures[name].value if name in row.measures else None for name in measures]
            + [row.level]
            for row in rows
        ),
    ]


def resume(run_id: str, retry: bool) -> list[Command]:
    return [Command("To try again what failed", f"runs resume {run_id}")] * retry


def warnings(report: Report) -> list[Item]:
    """Return what a reader must see beside the answer: who was lost, which errors were waived, and the like."""
    return [
        *(Item(f.reason, f.lane, Cell("failed" if f.retry else "refused", tone="bad")) for f in report.failures),
        *(
            Item(f.message, f.environment, Cell("overridden error", tone="bad"))
            for f in report.findings
            if f.overridden
        ),
        *map(Item, report.warnings),
    ]


def players(rows: Sequence[Row]) -> Table:
    """Chart every player on one benchmark, with the benchmark's further measures."""
    gains, measures = Gains(rows), sorted({name for row in rows for name in row.measures})
    lines = [("Baseline", row.score) for row in rows if row.kind == "baseline"]
    cells: list[list[str | Cell | Track]] = []
    for row in rows:
        label = f"95% interval: {' to '.join(map(percent, row.score_interval))}"
        name = Cell(row.student, {"student": "", "baseline": "untrained"}.get(row.kind, row.kind))
        bar, dots = ((0.0, row.bounds[0]), []) if row.bounds else ((0.0, row.score), [row.score])
        cells.append([name, Track(label, bar, dots, row.score_interval, _TONES.get(row.kind, "")), _score([row])])
        cells[-1] += ["", ""] if row.kind == "baseline" else [gains.cell(row), verdict(row)]
        for found in map(row.measures.get, measures):
            versus = found and found.against_baseline
            cells[-1].append(Cell(percent(found.value), span(versus.interval) if versus else "") if found else "")
    axis = Axis("A whisker is the 95% interval of a score.", lines=lines)
    return Table(["Player", axis, "Full success", gains.heading, "Verdict", *map(str.capitalize, measures)], cells)


def _leaderboard(report: Report, golden: str, rows: Sequence[Row]) -> Section:
    """Give one row to each environment, control and hosted model."""
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in (row for row in rows if row.kind in _TONES):
        groups[(row.arm if row.kind == "control" else None) or row.environment or row.student].append(row)
    judged: dict[str, Judged] = {name: own[0] for name, own in groups.items()}
    judged |= {c.first: c for c in report.arms + report.environments if c.golden == golden and c.first in groups}
    gains, cells = Gains(list(judged.values())), list[list[str | Cell | Track]]()
    for name, own in sorted(groups.items(), key=lambda pair: (pair[1][0].kind != "student", -fmean(_least(pair[1])))):
        kind, scores = own[0].kind, _least(sorted(own, key=lambda row: row.seed or 0))
        track = Track(f"By seed: {', '.join(map(percent, scores))}", (0, fmean(scores)), scores, tone=_TONES[kind])
        first = Cell(name, "" if kind == "student" else kind)
        cells.append([first, track, _score(own), gains.cell(judged[name]), verdict(judged[name])])
    lines = [(f"Baseline, {percent(row.score)}", row.score) for row in rows if row.kind == "baseline"]
    if scripts := [row for row in rows if row.kind == "scripted" and row.student != ORACLE]:
        best = max(scripts, key=lambda row: row.score)
        lines.append((f"Best script with no answers ({best.student}), {percent(best.score)}", best.score))
    columns: list[str | Axis] = [
        "Trained on",
        Axis("Each dot is one seed.", lines=lines),
        "Full success",
        gains.heading,
        "Verdict",
    ]
    parts: list[Part] = [Table(columns, cells)]
    if report.status != "done":
        parts.append(Sentence("These are the scores so far. The conclusion comes when the run has finished.", "muted"))
    parts += [Sentence(report.conclusions.get(golden, ""), "conclusion"), Sentence(report.token_spread or "", "muted")]
    for advice in (advice for advice in report.advice if advice.golden == golden):
        more = [f"--{name} {n}" for name in ("questions", "seeds", "environments") if (n := getattr(advice, name))]
        parts.append(Sentence(advice.text, "muted"))
        parts += [Command("To do that", f"runs grow {report.run} {' '.join(more)}")] * bool(more)
    lead = counted(max(row.questions for row in rows), "question")
    if transfer := report.transfer.get(golden):
        tools = "the project's own tools" if transfer == "near" else "other tools than the project's"
        lead += f", with {tools} ({transfer} transfer)"
    return Section(golden, parts, f"{lead}.", f"Leaderboard on {golden}")


def _least(rows: Sequence[Row]) -> list[float]:
    return [row.bounds[0] if row.bounds else row.score for row in rows]


def _score(rows: Sequence[Row]) -> Cell:
    """Write the mean score, as a range where episodes failed."""
    failed, cut = sum(row.failed for row in rows), sum(row.cut_short for row in rows)
    least, most = fmean(_least(rows)), fmean(row.bounds[1] if row.bounds else row.score for row in rows)
    details = [f"{cut} cut short"] * bool(cut) + [f"{failed} failed"] * bool(failed)
    details += ["not ranked"] * (not all(row.ranked for row in rows))
    return Cell(percent(least) + f" to {percent(most)}" * bool(failed), ", ".join(details))


def _changes(diagnoses: Sequence[Diagnosed]) -> Iterator[Part]:
    """List each environment's flaws, or else its students' commonest mistake."""
    for one in diagnoses:
        items = [Item(f"{flaw.evidence} {flaw.advice}", example=flaw.example) for flaw in one.own.flaws]
        places = {"its own held-out tasks": one.own.mistakes} | one.golden
        commonest = [(place, found[0]) for place, found in places.items() if found]
        items = items or [_mistake(place, mistake) for place, mistake in commonest[:1]]
        items += [Item(_STILL_RISING)] * one.own.still_rising
        yield Items(items, one.environment)


def _mistake(place: str, mistake: Mistake) -> Item:
    return Item(f"On {place}, {mistake.summary} {mistake.advice}", example=mistake.example)


def _diagnosis(one: Diagnosed) -> Iterator[Part]:
    places = {"its own held-out tasks": one.own.mistakes} | one.golden
    items = [Item(sentence) for sentence in one.own.coverage]
    items += [
        Item(f"This run came without the questions of {name}, so its mistakes there are unknown.")
        for name in one.without_items
    ]
    yield Items(
        items + [_mistake(place, mistake) for place, found in places.items() for mistake in found], one.environment
    )
    for place, kinds in ({"held out": one.own.kinds} | one.golden_tasks).items():
        if len(kinds) > 1:
            rows = [[kind.name, str(kind.episodes), percent(kind.reward)] for kind in kinds]
            yield Table([f"Tasks ({place})", "Episodes", "Score"], rows)


def _evidence(report: Report, golden: str, rows: Sequence[Row]) -> Section:
    pooled = [arm for arm in report.arms if all(row.student != arm.first for row in rows)]  # of several students
    rivals = report.over_placebo + report.over_shuffled + report.comparisons + report.contributions
    pairs = [c for c in pooled + rivals if c.golden == golden]
    gains, about = Gains(pairs), {"authors": "the authors", "students": "these students only"}
    cells: list[list[str | Cell]] = [
        [f"{c.first} over {c.second}", about[c.about], gains.cell(c), verdict(c)] for c in pairs
    ]
    why = [
        Item(
            said.text,
            row.student,
            Cell(_OUTCOMES[said.outcome], tone="good" if said.outcome == "transferred" else "plain"),
        )
        for row in rows
        if (said := row.explanation)
    ]
    head_to_head = Table(["Comparison", "A verdict about", gains.heading, "Verdict"], cells, "Head to head")
    gap = report.detectable.get(golden)
    lead = f"The smallest gain that it could detect is about {100 * gap:.0f} points." if gap else ""
    return Section(f"Every player on {golden}", [players(rows), head_to_head, Items(why, "Why")], lead, folded=True)


def _learning(rows: Sequence[Learning], phases: str | None) -> Section:
    gains, names = Gains(rows), list(dict.fromkeys(phase for row in rows for phase in row.after))
    flat = ["Groups with no spread"] * any(row.reward_phase for row in rows)
    cells: list[list[str | Cell]] = [
        [
            Cell(row.student, f"{row.failed} failed" * bool(row.failed)),
            *map(percent, (row.baseline, *map(row.after.get, names), *(row.flat_groups for _ in flat))),
            *(f"{row.tokens:,}", gains.cell(row), verdict(row)),
        ]
        for row in rows
    ]
    columns = ["Student", "Baseline", *(f"After {name}" for name in names), *flat, "Tokens trained"]
    parts: list[Part] = [Table([*columns, gains.heading, "Verdict"], cells), Sentence(phases or "", "muted")]
    lead = f"Mean reward on {counted(rows[0].seeds, 'held-out seed')}." if rows else ""
    return Section("Did each student learn its own environment?", parts, lead, "Learning", folded=True)


def _harm(rows: Sequence[Harm]) -> Section:
    gains = Gains(rows)
    cells: list[list[str | Cell]] = [
        [row.arm, "" if row.drift is None else f"{row.drift:.2f}", str(row.taken_back), percent(row.score)]
        + [gains.cell(row), verdict(row)]
        for row in rows
    ]
    columns = ["Trained on", "Drift in nats a token", "Steps taken back", "General check", gains.heading, "Verdict"]
    lead = f"On general questions with no tools, the baseline scores {percent(rows[0].baseline)}." if rows else ""
    return Section("Did training do harm?", [Table(columns, cells)], lead, "Harm", folded=True)
