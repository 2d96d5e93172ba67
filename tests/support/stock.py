"""Finished contests of any size, stored in seconds. Their episodes are copies of a few that were played and marked."""

import json
import random
from functools import cache
from itertools import cycle, islice

from sqlalchemy import text

from builder.contest import CONTEST, Contest, plan
from builder.contest.plan import GRPO, WARM_START
from builder.engine.benchmarks import open_golden
from builder.reports.tally import keep_tally
from builder.store.database import transaction
from builder.store.episodes import as_row
from builder.store.keys import BASELINE, StageKind
from builder.store.tables import Played, Run
from builder.study.creation import create_run
from golden.benchmark import assignments
from golden.builtin.orders.generated import supply_chain
from students.loop import play_one
from students.policies.scripted import Scripted, recite
from students.types import Limits
from tests.support.modules import LOCKERS
from tests.support.stages import key_of, unstored

EPISODE_TOKENS = 700
INSERT = text(f"INSERT INTO episode ({', '.join(Played.model_fields)}) VALUES (:{', :'.join(Played.model_fields)})")


def contest_of(authors, **changes):
    named = [{"kind": "pasted", "name": f"author {n + 1}"} for n in range(authors)]
    usual = {"name": "Stocked", "method": "warm_start_grpo", "authors": named, "seeds": [0]}
    return Contest.model_validate(usual | changes)


def stock(contest, trained_on, copies=1):
    """Store `copies` runs of the contest, each student having trained on so many episodes. Returns the runs' ids."""
    first, ids = create_run(contest), []
    for copy in range(copies):
        ids.append(f"{first.id}-{copy}" if copy else first.id)
        with transaction() as session:
            session.merge(Run(**first.model_dump() | {"id": ids[-1], "status": "done"}))
            session.flush()
            for position, (key, stage, rows) in enumerate(_stages(contest, trained_on, random.Random(copy))):
                own = {"finished": True, "started_at": first.created_at, "seconds": 1, "done": stage.get("total", 0)}
                session.add(unstored(key, ids[-1], position=position, **own, **stage))
                place = {"run_id": ids[-1], "player": key.lane.name, "suite": key.name}
                if rows:
                    session.connection().execute(INSERT, [row | place for row in rows])
        keep_tally(ids[-1])
    return ids


def _stages(contest, trained_on, draw):
    def played(key, keys, skill, **stage):
        rows = [
            _attempts(item)[2 if draw.random() < skill else draw.random() < 5 * skill] | {"key": key}
            for key, item in keys
        ]
        return key, {"fingerprint": "stocked", "total": len(rows)} | stage, rows

    items = {choice: [item.id for item in open_golden(choice)[1]] for choice in contest.golden}

    def seeds(count, start=0):
        return [(str(10**9 + start + n), item) for n, item in enumerate(islice(cycle(items[contest.golden[0]]), count))]

    def golden(lane, skill, **result):
        for choice in contest.golden:
            keys = [(item, item) for item in items[choice]]
            yield played(key_of(lane, StageKind.GOLDEN, golden=choice.label), keys, skill, result=result)

    for kind in (StageKind.SCREEN, StageKind.PREFLIGHT, StageKind.METHOD):
        yield key_of(CONTEST, kind), {}, []
    entries, held_out = plan.entries(contest), seeds(contest.recipe.held_out)
    for entry in entries:
        yield key_of(entry.lane, StageKind.AUTHORING), {"result": {"source": LOCKERS, "findings": []}}, []
        yield key_of(entry.lane, StageKind.SCREEN), {}, []
        yield played(key_of(BASELINE, StageKind.HELD_OUT, on=entry.lane), held_out, 0.1)
    for student in plan.students(contest, [entry.name for entry in entries]):
        skill, count = draw.uniform(0.15, 0.9), trained_on // 2
        for name in (WARM_START, GRPO):
            tokens, steps = count * EPISODE_TOKENS, min(300, count if name == WARM_START else count // 4)
            curve = [
                {"tokens": tokens * (n + 1) // steps, "episodes": 1, "loss": draw.random(), "gradient": draw.random()}
                | ({"reward": draw.random(), "flat_groups": 0.0} if name == GRPO else {})
                for n in range(steps)
            ]
            result = {"tokens": tokens, "episodes": count}
            key = key_of(student.lane, phase=name)
            yield played(key, seeds(count, 10**6), skill, total=tokens, curve=curve, result=result)
            yield played(key_of(student.lane, StageKind.HELD_OUT, phase=name), held_out, skill)
        yield from golden(student.lane, skill)
    yield from golden(BASELINE, 0.1)
    for lane, skill in (("do nothing", 0), ("oracle", 1)):
        yield from golden(lane, skill, reference="scripted")


@cache
def _attempts(item_id):
    """An answer with no call, half the oracle's walk with one call repeated, and the whole walk."""
    benchmark, nowhere = supply_chain(), unstored(key_of(""))
    [item] = [item for item in benchmark.items if item.id == item_id]
    [assignment] = assignments(benchmark, [item])
    whole = play_one(assignment, benchmark.references()["oracle"], Limits())
    half = whole.calls[: len(whole.calls) // 2] + whole.calls[:1]
    lesser = [play_one(assignment, Scripted(lambda _, c=c: recite(c, "Not sure.")), Limits()) for c in ([], half)]
    rows = [as_row(nowhere, e, benchmark.mark(item, e).model_dump()).model_dump() for e in (*lesser, whole)]
    return [row | {name: json.dumps(row[name]) for name in ("measures", "body", "facts")} for row in rows]
