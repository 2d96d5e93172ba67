"""Where each item of a benchmark stands, once code has verified it and people have had their say."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from blocks.support.hashing import content_hash
from golden.benchmark import Benchmark, Item, version_of
from golden.catalog.decisions import Decision
from golden.catalog.revised import Revised
from golden.catalog.verification import STEPS, Verdict, verify
from golden.quiz.benchmark import Quiz


@dataclass(frozen=True)
class Standing:
    source: Benchmark  # as it was loaded
    benchmark: Benchmark  # as contests get it
    verdicts: dict[str, Verdict]  # these three are by item id
    bases: dict[str, str]
    decisions: dict[str, Decision]  # the latest that is not void
    listed: tuple[str, ...] | None
    approvals: list[Decision]  # of the whole, void ones too
    reworded: dict[str, str]  # reviewers' corrections, by item id
    rekeyed: dict[str, str]

    @property
    def approval(self) -> Decision | None:
        return next((d for d in reversed(self.approvals) if d.basis == self.benchmark.version), None)

    def decided(self, item: Item) -> bool:
        """A correction still waits to be approved."""
        return item.id in self.decisions and self.decisions[item.id].action != "correct"

    def why_excluded(self, item: Item) -> str | None:
        """The reason, followed by what happened when this item was replayed. None if it is in use."""
        return item.excluded and f"{item.excluded} {self.verdicts[item.id].detail}".strip()

    def model_labelled(self, item: Item) -> bool:
        return item.premise is not None and not self.decided(item)

    def checks(self) -> tuple[str, ...]:
        """The steps that code takes. Two of them need an oracle."""
        solved = "oracle" in self.source.references()
        return ("gradable", "oracle", "shortcuts", "distinct") if solved else ("gradable", "shortcuts")

    def funnel(self) -> list[tuple[str, int, int]]:
        """List each step that applies, with how many items it excludes and how many are left."""
        items = self.benchmark.items
        lost, left, rows = Counter(item.excluded_by for item in items if item.excluded), len(items), []
        for step in STEPS:
            if lost[step] or step in self.checks():
                left -= lost[step]
                rows.append((step, lost[step], left))
        return rows


def assess(source: Benchmark, log: Sequence[Decision], memory: Path, again: bool = False) -> Standing:
    bases = bases_of(source)
    valid = [(d.item, d) for d in log if d.item is not None and bases.get(d.item) == d.basis]
    questions = {id: d.question for id, d in valid if d.question is not None}
    answers = {id: d.answer for id, d in valid if d.answer is not None}
    listed = next((d.listed for d in reversed(log) if d.action == "list"), None)

    answered = source.corrected(questions, answers) if (questions or answers) and isinstance(source, Quiz) else source
    worded = [i.model_copy(update={"question": questions[i.id]}) if i.id in questions else i for i in answered.items]
    keys = {id: content_hash((basis, questions.get(id), answers.get(id)))[:16] for id, basis in bases.items()}
    verdicts = _without_repeats(verify(Revised(answered, worded, ""), keys, memory, again))
    decisions = dict(valid)
    items = [_settled(item, verdicts[item.id], decisions.get(item.id), listed) for item in worded]

    kept = [item.id for item in items if not item.excluded]
    version = source.version
    if questions or answers or kept != [item.id for item in source.items if not item.excluded]:
        version = version_of(version, kept, questions, answers)
    benchmark = (
        source if version == source.version and items == list(source.items) else Revised(answered, items, version)
    )
    approvals = [d for d in log if d.item is None and d.action == "approve"]
    return Standing(source, benchmark, verdicts, bases, decisions, listed, approvals, questions, answers)


def bases_of(source: Benchmark) -> dict[str, str]:
    """Return what a decision on each item rests on, by its id. A quiz's questions stand alone."""
    if isinstance(source, Quiz):
        return {id: question.identity()[:16] for id, question in source.questions.items()}
    return {item.id: content_hash((source.version, item.id))[:16] for item in source.items}


def _without_repeats(verdicts: dict[str, Verdict]) -> dict[str, Verdict]:
    first: dict[str, str] = {}
    for id, verdict in verdicts.items():
        if not verdict.failed and first.setdefault(verdict.signature, id) != id:
            verdicts[id] = Verdict(failed="distinct", reason=f"It repeats item {first[verdict.signature]}.")
    return verdicts


def _settled(item: Item, verdict: Verdict, decision: Decision | None, listed: Sequence[str] | None) -> Item:
    """A reviewer overrules a model but not code. A list overrules both, since it reproduces someone else's set."""
    step, reason = (verdict.failed, verdict.reason) if verdict.failed else (item.excluded_by, item.excluded)
    if listed is not None and item.id in listed:
        step = reason = None
    elif listed is not None and not reason:
        step, reason = "list", "It is not on your list."
    if decision and decision.action == "reject" and (not reason or step == "premise"):
        step, reason = step or "review", f"Rejected by {decision.reviewer}. {decision.note}".strip()
    elif decision and decision.action == "approve" and step == "premise" and listed is None:
        step = reason = None
    if (step, reason) == (item.excluded_by, item.excluded):
        return item
    return item.model_copy(update={"excluded": reason, "excluded_by": step})
