"""How an environment came to be: each prompt, its reply, and what was found in it."""

from builder.duel.record import Record
from builder.engine.stages import AuthoringResult
from builder.store import runs
from builder.store.keys import step_lane
from builder.store.tables import Attempt
from builder.web.parts import CHECK_TONES, box, folded, notice, panel, verbatim
from builder.web.widgets import badge, text

TITLES = {"plan": "Plan", "code": "Code", "review": "Review", "counter": "Counter-move"}

Steps = list[tuple[str, Attempt]]


def read_steps(record: Record, lane: str) -> Steps:
    steps = AuthoringResult.of(record.authoring(lane)).steps
    stored = {step: iter(runs.attempts(record.run.id, step_lane(lane, step))) for step in set(steps)}
    return [(step, attempt) for step in steps if (attempt := next(stored[step], None))]


def draw_history(title: str, record: Record, lane: str, steps: Steps) -> None:
    stage = record.authoring(lane)
    with panel(title, "Every prompt is a fresh context."):
        if stage and stage.error:
            notice(stage.error, "warn")
        for step, attempt in steps:
            with box("authoring-step"):
                with box("cluster"):
                    text("h3", TITLES[step])
                    if attempt.findings is None:
                        badge("no reply" if attempt.reply is None else "not inspected yet")
                    else:
                        refused = any(finding["severity"] == "error" for finding in attempt.findings)
                        badge("refused", "bad") if refused else badge("accepted", "good")
                with box("stack"):
                    _findings(attempt.findings or [])
                    for label, words in (("Reply", attempt.reply), ("Prompt", attempt.prompt)):
                        if words:
                            with folded(label):
                                verbatim(words, label)
        if (written := AuthoringResult.of(stage)).source:
            _findings([] if steps else [finding.model_dump() for finding in written.findings])
            with folded("The accepted module"):
                verbatim(written.source, "The accepted module")


def _findings(findings: list[dict[str, str]]) -> None:
    for finding in findings:
        with box("check"):
            badge(finding["check"], CHECK_TONES[finding["severity"]])
            text("p", finding["message"])
