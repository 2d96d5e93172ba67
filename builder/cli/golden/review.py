"""`teachback golden verify` and `teachback golden review`"""

import os
import re
import time
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING, Annotated, Any

import typer

from blocks.support.errors import TeachbackError
from blocks.support.files import read_text
from builder.cli import output
from builder.cli.output import Json, command, out

if TYPE_CHECKING:
    from builder.curation.review import Card
    from golden.catalog.standing import Standing


def verify(
    name: Annotated[str | None, typer.Argument(help="Without it, every installed benchmark.")] = None,
    lines: Annotated[
        str | None, typer.Option(help="Use exactly these of SupChain-Bench's question lines: 1,2,5 or a file.")
    ] = None,
    forget_lines: Annotated[bool, typer.Option("--forget-lines", help="Stop using that list.")] = False,
    reasons: Annotated[bool, typer.Option("--reasons", help="Print why each excluded item is out.")] = False,
    as_json: Json = False,
) -> None:
    """Replay every item through the grader, and show what is kept and why."""
    from builder.curation import review
    from builder.curation.summary import report
    from builder.engine.benchmarks import catalog
    from golden.catalog.verification import reference_scores

    with command(as_json, benchmarks=[]) as result:
        if lines is not None or forget_lines:
            if name is None or (lines is not None and forget_lines):
                raise TeachbackError("Name the benchmark, and give either --lines or --forget-lines.")
            review.use_list(name, None if lines is None else _lines(lines), review.default_reviewer())
        for each in [name] if name else filter(catalog().installed, catalog().names()):
            standing = catalog().standing(each, again=True)
            found = report(standing) | {"references": reference_scores(standing.benchmark)}
            result["benchmarks"].append(found)
            if not as_json:
                _print_report(found, reasons)


def review(
    name: str,
    item: Annotated[str | None, typer.Option(help="The item to show or decide on.")] = None,
    approve: Annotated[bool, typer.Option("--approve", help="The item; or with no --item, the benchmark.")] = False,
    reject: Annotated[bool, typer.Option("--reject", help="Leave the item out.")] = False,
    question: Annotated[str | None, typer.Option(help="Correct the item's wording.")] = None,
    answer: Annotated[str | None, typer.Option(help="Correct the item's answer.")] = None,
    module: Annotated[Path | None, typer.Option(help="Replace the benchmark's module with this file.")] = None,
    note: str = "",
    reviewer: Annotated[str | None, typer.Option(help="By default, your login name.")] = None,
    as_json: Json = False,
) -> None:
    """Show the next item that waits for review, or record a decision."""
    from builder.curation import review as queue
    from builder.curation.summary import approval
    from builder.engine.benchmarks import catalog

    with command(as_json, name=name, decisions=[]) as result:
        standing, who = catalog().standing(name), queue.default_reviewer() if reviewer is None else reviewer
        corrects = question is not None or answer is not None
        if approve + reject + corrects + bool(module) > 1 or (item is None and (reject or corrects)):
            raise TeachbackError("Give one decision at a time, with --item if it rejects or corrects an item.")
        if module:
            standing = queue.replace_module(name, read_text(module), who, note)
        elif item is not None and corrects:
            standing = queue.correct(standing, item, who, note, question, answer)
        elif item is not None and (approve or reject):
            standing = queue.decide(standing, item, "approve" if approve else "reject", who, note)
        elif approve:
            standing = queue.approve_benchmark(standing, who, note)
        waiting = [each.id for each in queue.waiting(standing)]
        shown = item or (waiting[0] if waiting and not (approve or module) else None)
        card = queue.card(standing, shown) if shown else None
        result |= {"version": standing.benchmark.version, "approval": approval(standing), "waiting": waiting}
        result["decisions"] = [decision.model_dump(exclude_none=True) for decision in catalog().decisions(name)]
        if card:
            result["item"] = card.item.model_dump() | {"checks": dict(card.checks)}
            result["item"] |= {"episode": card.episode.model_dump(), "rules": [r.model_dump() for r in card.rules]}
        if not as_json:
            if card:
                _print_card(card)
            out.print(f"{queue.tally(standing)} {_approval(standing, result['approval'])}", soft_wrap=True)


def _lines(given: str) -> list[int]:
    is_file = os.path.isfile(given)  # noqa: PTH113 - Path.is_file raises on a list too long to be a name
    numbers = []
    for line, text in enumerate((read_text(Path(given)) if is_file else given).splitlines(), 1):
        for word in re.findall(r"[^\s,;\[\]\"]+", text.partition("#")[0]):
            if not re.fullmatch(r"[0-9]{1,9}", word):
                where = f"{given}, line {line}" if is_file else "--lines names no file, and"
                raise TeachbackError(f"{where}{':' * is_file} {word!r} is not a line number.")
            numbers.append(int(word))
    return numbers


def _print_report(found: dict[str, Any], reasons: bool) -> None:
    rows = [("All items", "", found["items"]), *((f["check"], f["excluded"], f["left"]) for f in found["funnel"])]
    output.table(f"{found['name']}, version {found['version']}", ("Check", "Excluded", "Left"), rows)
    if found["published"]:
        rows = [(row["heading"], row["published"], row["here"]) for row in found["published"]]
        output.table("Beside the published funnel", ("Questions", "Benchception", "Here"), rows)
    if reasons:
        listed = ((each["id"], shorten(each["question"], 160), each["reason"]) for each in found["excluded"])
        output.table(None, ("Item", "Question", "Excluded because"), listed)
    scores = ", ".join(f"{policy} {score:.0%}" for policy, score in found["references"].items())
    for line in (f"{found['verified']} are kept. On them: {scores or 'nothing to score'}.", *found["notes"], ""):
        out.print(line, soft_wrap=True)


def _print_card(card: "Card") -> None:
    from students.rendering.formats import TextFormat

    lines = [f"Item {card.item.id}", card.episode.task or card.item.question, "", "Reference episode"]
    lines += [f"  {message['content']}" for message in TextFormat(False).messages(card.episode)[2:]]
    lines += ["", "Checks", *(f"  {outcome}: {check}" for check, outcome in card.checks)]
    lines += [f"  model-labelled: {card.item.premise}"] * card.model_labelled
    lines += [f"  Excluded. {card.item.excluded}"] * bool(card.item.excluded)
    for rule in card.rules:
        lines += ["", f"Rule: {rule.rule}", f"  “{rule.passage}”" + (f" (page {rule.page})" if rule.page else "")]
    if card.departures:
        lines += ["", "Where it departs from the paper", *(f"  {departure}" for departure in card.departures)]
    if made := card.decision:
        lines += ["", f"Decision: {made.action}, by {made.reviewer}, {time.ctime(made.at)}. {made.note}"]
    out.print("\n".join(lines) + "\n", soft_wrap=True)


def _approval(standing: "Standing", state: str) -> str:
    if given := standing.approval:
        return f"{given.reviewer} approved this version on {time.ctime(given.at)}."
    advice = f"Approve it with: teachback golden review {standing.benchmark.name} --approve"
    return {"awaited": f"It is a draft. {advice}", "void": f"A change voided its approval. {advice}"}.get(state, "")
