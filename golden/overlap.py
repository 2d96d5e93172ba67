"""Finding the golden items that a student met in training, which no screen of a spec or a module can foresee.

An environment and a benchmark that draw from the same small world, such as one database, meet by chance.
"""

from collections import defaultdict
from collections.abc import Iterable

from blocks.support.hashing import content_hash
from golden.benchmark import Benchmark, Item, verified
from golden.builtin.sql import SqlQuestions
from golden.catalog.revised import unrevised
from golden.catalog.verification import play
from students.types import Episode


def seen_in_training(benchmark: Benchmark, episodes: Iterable[Episode]) -> set[str]:
    """Return the ids of the items in use that these training episodes gave away, which must stay out of the score.

    That is an item whose query is among their answers or calls, or whose task they hold with the same facts behind it.
    """
    by_task: dict[str, list[Episode]] = defaultdict(list)
    written: set[str] = set()
    for episode in episodes:
        by_task[_plain(episode.task)].append(episode)
        written |= {episode.answer, *(str(value) for call in episode.calls for value in call.arguments.values())}
    source = unrevised(benchmark)
    answered = source.answered_by(written) if isinstance(source, SqlQuestions) else set()
    return {
        item.id
        for item in verified(benchmark)
        if item.id in answered or _same_world(benchmark, item, by_task.get(_plain(item.question), []))
    }


def _same_world(benchmark: Benchmark, item: Item, episodes: list[Episode]) -> bool:
    """Whether one of the episodes that had this item's task got what the oracle gets, wherever both made a call."""
    if not episodes or not item.templated or (oracle := benchmark.references().get("oracle")) is None:
        return bool(episodes)
    own = _outputs(play(benchmark, item, oracle)[0])
    for theirs in map(_outputs, episodes):
        shared = own.keys() & theirs.keys()
        if (shared or not own) and all(own[call] == theirs[call] for call in shared):
            return True
    return False


def _outputs(episode: Episode) -> dict[str, object]:
    """Return what each call gave when it was first made, keyed by a hash of the call."""
    return {content_hash((call.name, call.arguments)): call.output for call in reversed(episode.calls)}


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
