"""An author's attempt: its prompt, its reply, the module in it, and what inspection found."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from builder.engine.stages import AuthoringResult
from builder.store.tables import Attempt
from builder.web.live import Region
from builder.web.parts import (
    CHECK_TONES,
    box,
    copy_button,
    escaped_html,
    folded,
    folded_until_opened,
    hint,
    labelled,
    verbatim,
)
from builder.web.runs import transcript
from builder.web.runs.playground import Playground
from builder.web.runs.revisions import draw_revision
from builder.web.widgets import Tone, badge, button, text
from students.inspection.findings import Finding
from students.types import Episode

Findings = Sequence[Finding | dict[str, Any]]

Shown = tuple[Attempt, bool]  # with whether it is the one that was handed in


def attempt_name(attempt: Attempt, at_workbench: bool) -> str:
    name = f"Repair {attempt.number}" if attempt.number else "First attempt"
    name = f"Round {attempt.number + 1}" if at_workbench else name
    return f"{attempt.step.capitalize()}: {name.lower()}" if attempt.step else name


def handed_in(attempts: Sequence[Attempt], accepted: AuthoringResult) -> Attempt | None:
    """Find the attempt whose module was accepted. Among equals it is the last."""
    own = [attempt for attempt in attempts if attempt.step == (accepted.chosen or "")]
    return next((attempt for attempt in reversed(own) if attempt.source and attempt.source == accepted.source), None)


def attempt_card(
    first: Attempt, name: str, playground: Playground, override: tuple[str, ...], before: Attempt | None = None
) -> Callable[[Shown], None]:
    """Show one attempt. Given the one `before` it, also show what the author was told and what it then changed."""
    with labelled(box("card stack", "section"), name):
        with box("cluster"):
            text("h2", name)
            verdict: Region[tuple[str, Tone]] = Region(lambda shown: badge(*shown))
            final = badge("handed in", "accent")
            tokens = text("span", "").classes("muted small")
        revision: Region[tuple[str | None] | None] = Region(
            lambda now: draw_revision(before, *now) if now and before else None
        )
        inspection: Region[tuple[str | None, Findings | None]] = Region(
            lambda shown: draw_module(shown[0], shown[1], name, playground)
        ).classes("stack")
        reply = Region(_draw_reply)
        with folded("Prompt"):
            prompt = verbatim(first.prompt, "Prompt")
            with box("cluster"):
                copy_button("Copy the prompt", prompt)

    def show(shown: Shown) -> None:
        attempt, final.visible = shown
        verdict.show(_verdict(attempt, override))
        if attempt.reply_tokens is not None:
            tokens.text = f"{attempt.prompt_tokens or 0:,} tokens in, {attempt.reply_tokens:,} out"
        revision.show(None if attempt.findings is None else (attempt.source,))
        inspection.show((attempt.source, attempt.findings))
        reply.show(attempt.reply)

    return show


def _verdict(attempt: Attempt, override: tuple[str, ...]) -> tuple[str, Tone]:
    if attempt.reply is None:
        return "no reply yet", "neutral"
    if attempt.findings is None:
        return "not inspected yet", "accent"
    errors = {finding["check"] for finding in attempt.findings if finding["severity"] == "error"}
    if errors - set(override):
        return "refused", "bad"
    return ("accepted by override", "warn") if errors else ("accepted", "good")


def _draw_reply(reply: str | None) -> None:
    if reply is not None:
        with folded("Reply"):
            verbatim(reply, "Reply")


def draw_module(source: str | None, findings: Findings | None, name: str, playground: Playground) -> None:
    if findings == []:
        hint("Inspection found nothing wrong.")
    draw_findings(findings or [], source, name, playground)
    if source:
        folded_until_opened("Source", partial(_draw_source, source, name, playground))


def _draw_source(source: str, name: str, playground: Playground) -> None:
    markup = highlight(source, PythonLexer(stripnl=False), HtmlFormatter(linenos="inline"))
    labelled(escaped_html(markup), "Source").classes("verbatim source").props("tabindex=0 role=group")
    with box("cluster"):
        button("Play this module", partial(_play, playground, source, name), icon_name="sports_esports")


def draw_findings(findings: Findings, source: str | None, name: str, playground: Playground) -> None:
    for finding in map(Finding.model_validate, findings):
        with labelled(box("check finding"), f"Finding {finding.check}").props("role=group"):
            badge(finding.severity, CHECK_TONES[finding.severity])
            with box("grow"):
                text("b", finding.check).classes("mono")
                text("p", finding.message)
                if (evidence := finding.evidence) and source:
                    title = "Evidence" if evidence.reward is None else f"Evidence: reward {evidence.reward:.2f}"
                    folded_until_opened(title, partial(_draw_evidence, evidence))
            if evidence and source:
                button("Replay", partial(_play, playground, source, name, evidence), icon_name="replay")


def _draw_evidence(evidence: Episode) -> None:
    transcript.said("Task", evidence.task)
    transcript.turns(evidence)


async def _play(playground: Playground, source: str, name: str, evidence: Episode | None = None) -> None:
    await playground.open(source, name, evidence)
    playground.reveal()
