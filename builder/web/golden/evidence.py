"""What a reviewer judges an item by."""

from collections.abc import Sequence

from builder.curation.review import Card
from builder.web.parts import box, folded, hint, notice, panel
from builder.web.runs import transcript
from builder.web.widgets import Tone, ago, badge, icon, text
from golden.catalog.origins import Rule

_MARKS = {"passed": "check_circle", "failed": "cancel", "not run": "remove_circle_outline"}
DECIDED: dict[str, tuple[str, Tone]] = {
    "approve": ("Approved", "good"),
    "reject": ("Rejected", "bad"),
    "correct": ("Corrected", "accent"),
}


def item(card: Card) -> None:
    with box("stack"), box("card stack", "section").props("aria-label=Item"):
        with box("cluster spread"):
            text("h2", f"Item {card.item.id}")
            badge(*(("Excluded", "bad") if card.item.excluded else ("In use", "neutral")))
        text("p", card.episode.task or card.item.question).classes("question")
        if card.item.excluded:
            notice(card.item.excluded, "warn")
        if made := card.decision:
            with box("cluster decision"):
                badge(*DECIDED[made.action])
                hint(f"by {made.reviewer}, {ago(made.at)}" + (f": {made.note}" if made.note else ""))
        text("h3", "Reference episode")
        transcript.turns(card.episode)


def grounds(card: Card) -> None:
    with box("stack"):
        with panel("Checks"), box("verdicts", "ul"):
            for check, outcome in card.checks:
                with box(outcome.replace(" ", "-"), "li"):
                    icon(_MARKS[outcome])
                    text("span", check)
                    text("span", outcome).classes("visually-hidden")
            if card.model_labelled:
                with box("labelled", "li"):
                    icon("help")
                    confirm = "Reject" if card.item.excluded_by == "premise" else "Approve"
                    text("span", f"Model-labelled: {card.item.premise} {confirm} it to confirm that.")
        if card.departures:
            with box("card"), folded("Where it departs from the paper"), box("caveats small", "ul"):
                for departure in card.departures:
                    text("li", departure)
        if card.rules:
            with panel("Source passages", "Code found each one in the paper. Does it support its rule?"):
                passages(card.rules)


def passages(rules: Sequence[Rule]) -> None:
    for rule in rules:
        with box("passage"):
            text("b", rule.rule)
            with box("", "blockquote"):
                text("span", f"…{rule.before}")
                text("mark", rule.passage)
                text("span", f"{rule.after}…")
                if rule.page:
                    text("cite", f"Page {rule.page}")
