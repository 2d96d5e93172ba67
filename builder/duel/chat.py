"""A duel's episodes as chat JSON Lines."""

from collections.abc import Iterator

from builder.duel.plan import PLAY, REPLAY, split_key
from builder.duel.record import Record
from builder.reports.chat import Placed, chat_lines
from builder.store import episodes
from students.environments.contract import load


def to_chat_lines(run_id: str) -> str:
    return chat_lines(run_id, _placed(Record(run_id)), golden=False)


def _placed(record: Record) -> Iterator[Placed]:
    for round in (PLAY, REPLAY):
        versions = {
            name: (version.lane, load(version.source).tools) for name, version in record.versions(round).items()
        }
        for stage in (stage for stage in record.stages.values() if stage.name == round):
            yield from ((played, *versions[split_key(played.key)[0]]) for played in episodes.of_stage(stage))
