"""How a contest's environment is written: in one shot or at the workbench, once or as the best of several drafts."""

from collections.abc import Sequence
from functools import partial

from builder.authoring import workbench
from builder.authoring.actions import Evidence
from builder.authoring.attempts import Brief, accepted_attempt, findings_of
from builder.authoring.authors import NoReply, Outage
from builder.authoring.dialogue import Dialogue, Refused
from builder.authoring.recordings import find_reply, recording
from builder.authoring.settings import AuthorSettings, RecordedAuthor
from builder.contest import Contest
from builder.contest.lab import StudentLab
from builder.engine.stages import AuthoringResult, Draft
from builder.store.tables import Attempt


def draft(
    contest: Contest, brief: Brief, author: AuthorSettings, lab: StudentLab | None, dialogue: Dialogue
) -> AuthoringResult:
    """Raises `Refused` or `NoReply` if no draft passes inspection, and whatever else the dialogue raises."""
    write = partial(_write, contest, brief, author, lab, dialogue)
    if contest.drafts == 1:
        return _result(write(""))
    assert lab is not None
    first, passed, refusal = dialogue.draw * contest.drafts, {}, None
    for number in range(contest.drafts):
        dialogue.draw, step = first + number, f"draft {number + 1}"
        try:
            passed[step] = write(step)
        except Outage:
            raise
        except (Refused, NoReply) as error:
            refusal = error
    if refusal and not passed:
        raise refusal
    measured = [
        Draft(step=step, findings=len(attempt.findings or []), ready_for_grpo=found.ready_for_grpo, **dict(found))
        for step, attempt in passed.items()
        for found in [lab.trainability(attempt.source or "")]
    ]
    best = max(measured, key=_merit)
    return _result(passed[best.step]).model_copy(update={"drafts": measured, "chosen": best.step})


def _merit(draft: Draft) -> tuple[float, ...]:
    """Rewards that GRPO can use come first, then the fewest findings, the most spread, and the largest hint lift."""
    return draft.ready_for_grpo, -draft.findings, -draft.flat_groups, draft.hint_lift


def _write(
    contest: Contest, brief: Brief, author: AuthorSettings, lab: StudentLab | None, dialogue: Dialogue, step: str
) -> Attempt:
    if not (contest.workbench and contest.workbench.serves(author.name)):
        return accepted_attempt(brief, dialogue, step)
    assert lab is not None

    def recorded(attempt: Attempt) -> Sequence[Evidence] | None:
        replies = recording(author.recording).replies if isinstance(author, RecordedAuthor) else ()
        found = find_reply(replies, dialogue.draw, step, attempt.number)
        return found.evidence if found else None

    return workbench.Session(brief, contest.workbench, lab, recorded).hold(dialogue, step)


def _result(attempt: Attempt) -> AuthoringResult:
    return AuthoringResult(source=attempt.source, findings=findings_of(attempt))
