"""All of a report that comes from its episodes. A large contest's takes seconds, so it is kept in a file."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from pydantic import BaseModel, ValidationError

import golden
from blocks.support.atomic import write_atomically
from blocks.support.hashing import content_hash
from builder.contest import contrasts
from builder.contest.contrasts import Contrast, OpenQuestion
from builder.contest.stored import StoredContest
from builder.engine.stages import PlayResult, of_kind
from builder.home import home
from builder.reports.model import Harm, Learning, Row
from builder.reports.scores import Scores
from builder.store import episodes, runs
from builder.store.tables import Stage
from students import diagnosis

LARGE = 1000  # episodes of evaluation


class Tally(BaseModel):
    fingerprint: str  # of the finished stages, and of the code that compares them
    rows: list[Row]
    arms: list[Contrast]
    comparisons: list[Contrast]
    environments: list[Contrast]
    over_placebo: list[Contrast]
    over_shuffled: list[Contrast]
    contributions: list[Contrast]
    open_questions: list[OpenQuestion]
    learning: list[Learning]
    harm: list[Harm]
    unscored: dict[str, str]  # why, by lane


def tally(run_id: str, contest: StoredContest, stages: list[Stage]) -> Tally:
    if kept := _kept(run_id, contest, stages):
        return kept
    scores, labels = Scores(contest, stages), [choice.label for choice in contest.golden]
    fresh = Tally(
        fingerprint=fingerprint(contest, stages),
        rows=[row for label in labels for row in scores.rows(label)],
        arms=[arm for label in labels for arm in scores.arms(label)],
        comparisons=[pair for label in labels for pair in scores.comparisons(label)],
        environments=[one for label in labels for one in scores.environments(label)],
        over_placebo=[arm for label in labels for arm in scores.over_placebo(label)],
        over_shuffled=[arm for label in labels for arm in scores.over_shuffled(label)],
        contributions=[pair for label in labels for pair in scores.contributions(label)],
        open_questions=[found for label in labels if (found := scores.open_question(label))],
        learning=scores.learning(),
        harm=scores.harm(),
        unscored={stage.lane: _why_unscored(stage) for stage in scores.unscored()},
    )
    if _is_large(stages):
        with suppress(OSError):  # a full disk costs only time
            write_atomically(_path(run_id), fresh.model_dump_json())
    return fresh


def keep_tally(run_id: str) -> None:
    """Work out and store a finished contest's scores, so that its first reader does not wait."""
    if _is_large(stages := runs.stages(run_id)):
        tally(run_id, StoredContest.of(runs.get(run_id)), stages)


def is_at_hand(run_id: str, stages: list[Stage]) -> bool:
    return not _is_large(stages) or _kept(run_id, StoredContest.of(runs.get(run_id)), stages) is not None


def _kept(run_id: str, contest: StoredContest, stages: list[Stage]) -> Tally | None:
    with suppress(OSError, ValidationError):
        if _is_large(stages):
            kept = Tally.model_validate_json(_path(run_id).read_bytes())
            return kept if kept.fingerprint == fingerprint(contest, stages) else None
    return None


def _why_unscored(stage: Stage) -> str:
    [first] = episodes.of_stage(stage, [episodes.outcomes(stage)[0].key])
    return f"Every episode of “{stage.name}” failed. {first.body['failure']}"


def _is_large(stages: list[Stage]) -> bool:
    return sum(stage.total for stage in of_kind(stages, *PlayResult.kinds) if stage.finished) > LARGE


def fingerprint(contest: StoredContest, stages: list[Stage]) -> str:
    """Hash all that decides a report's figures: the finished stages, the questions left out, and the code."""
    finished = [(stage.lane, stage.name, stage.updated_at, stage.error) for stage in stages if stage.finished]
    return content_hash((_code(), finished, contest.seen_in_training))


def _path(run_id: str) -> Path:
    return home("runs", run_id) / "tally.json"


@cache
def _code() -> str:
    files = [path for module in (__file__, diagnosis.__file__) for path in sorted(Path(module).parent.glob("*.py"))]
    files += [Path(golden.__path__[0], "statistics.py"), Path(contrasts.__file__)]
    return content_hash([path.read_bytes() for path in files])
