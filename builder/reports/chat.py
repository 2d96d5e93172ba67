"""Episodes as chat JSON Lines. Those on golden benchmarks go in a file of their own, so that nobody trains on them."""

import json
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache, partial

from blocks.support.errors import TeachbackError
from builder.contest import BASELINE, Contest, Golden, plan
from builder.duel.plan import PLAY, REPLAY, split_key
from builder.duel.record import Record
from builder.engine.benchmarks import open_golden
from builder.engine.stages import StageKind, kind_of
from builder.reports.artifacts import accepted_sources, prompt_format
from builder.store import episodes, runs
from builder.store.tables import Played
from students.environments.contract import load
from students.training.curriculum import Curriculum
from students.types import Episode, Tool

WARNING = "These are held-out benchmark questions. Do not train on them."

Placed = tuple[Played, str, tuple[Tool, ...]]  # with its environment's name and tools, which are not stored with it


def to_chat_lines(run_id: str) -> str:
    """Export the episodes on authored environments as chats, one to a line."""
    placed = _in_duel(run_id) if runs.get(run_id).kind == "duel" else _in_contest(run_id)
    return _lines(run_id, placed, golden=False)


def to_golden_chat_lines(run_id: str) -> str:
    return _lines(run_id, _on_golden(run_id), golden=True, warning=WARNING)


def _lines(run_id: str, placed: Iterator[Placed], **marks: object) -> str:
    """An episode that failed has no score, and is left out."""
    form, lines = prompt_format(run_id), []
    for played, environment, tools in placed:
        if played.score is not None:
            episode = Episode.model_validate(played.body | {"tools": tools})
            line = marks | {"environment": environment, "messages": form.messages(episode)}
            line |= played.model_dump(include={"player", "suite", "key", "ending", "score"})
            lines.append(json.dumps(line | {"tools": form.schemas(episode)}) + "\n")
    return "".join(lines)


def _in_contest(run_id: str) -> Iterator[Placed]:
    contest, stages = Contest._of(runs.get(run_id)), runs.stages(run_id)
    tools = {name: load(source).tools for name, source in accepted_sources(stages).items()}
    mixed = {
        name: Curriculum([(load(accepted_sources(stages)[part]), weight) for part, weight in weights.items()]).module
        for name, weights in plan._mixtures(contest, list(tools)).items()
    }
    lanes = {name: name for name in tools} | {s.name: s.environment for s in plan.students(contest, list(tools))}
    baseline = {plan.held_out_stage(name): name for name in (*tools, *mixed)}
    for stage in stages:
        name = baseline.get(stage.name) if stage.lane == BASELINE else lanes.get(stage.lane)
        if name in tools and not is_golden(stage.name):
            yield from ((played, name, tools[name]) for played in episodes.of_stage(stage))
        elif name in mixed and not is_golden(stage.name):
            for played in episodes.of_stage(stage):
                yield played, name, mixed[name]._for_seed(int(played.key.partition("/")[0])).tools


def _in_duel(run_id: str) -> Iterator[Placed]:
    record = Record(run_id)
    for round in (PLAY, REPLAY):
        versions = {
            name: (version.lane, load(version.source).tools) for name, version in record.versions(round).items()
        }
        for stage in (stage for stage in record.stages.values() if stage.name == round):
            yield from ((played, *versions[split_key(played.key)[0]]) for played in episodes.of_stage(stage))


def _on_golden(run_id: str) -> Iterator[Placed]:
    run, stages = runs.get(run_id), runs.stages(run_id)
    for golden in Contest._of(run).golden:
        tools = _golden_tools(golden, run.versions[golden.name])
        for stage in (stage for stage in stages if stage.name == plan.golden_stage(golden.label)):
            yield from ((played, golden.label, tools(played.key)) for played in episodes.of_stage(stage))


def _golden_tools(golden: Golden, version: str) -> Callable[[str], tuple[Tool, ...]]:
    benchmark, items = open_golden(golden)
    if benchmark.version != version:
        raise TeachbackError(
            f"{golden.name} has changed since this run, so its tools are not known. The format episodes needs none."
        )
    openers = {item.id: partial(benchmark.open, item) for item in items}

    @cache
    def tools(key: str) -> tuple[Tool, ...]:
        with closing(openers[key]()) as environment:
            return environment.tools

    return tools


def is_golden(suite: str) -> bool:
    return kind_of(suite) in (StageKind.GOLDEN, StageKind.SAMPLED)
