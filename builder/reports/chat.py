"""Episodes as chat JSON Lines. Those on golden benchmarks go in a file of their own, so that nobody trains on them."""

import json
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache, partial

from builder.contest import plan
from builder.contest.stored import StoredContest
from builder.duel.plan import PLAY, REPLAY, split_key
from builder.duel.record import Record
from builder.engine.benchmarks import current_version, open_pinned
from builder.engine.settings import Golden
from builder.engine.stages import of_kind
from builder.reports.artifacts import accepted_sources, prompt_format
from builder.store import episodes, runs
from builder.store.keys import BASELINE, StageKind, held_out_stage
from builder.store.tables import Played, Stage
from students.environments.contract import load
from students.training.curriculum import Curriculum
from students.types import Environment, Episode, Tool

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
    contest, stages = StoredContest.of(runs.get(run_id)), runs.stages(run_id)
    tools = {name: load(source).tools for name, source in accepted_sources(stages).items()}
    mixed = {
        name: Curriculum([(load(accepted_sources(stages)[part]), weight) for part, weight in weights.items()]).module
        for name, weights in plan.mixtures(contest, list(tools)).items()
    }
    lanes = {name: name for name in tools} | {s.name: s.environment for s in plan.students(contest, list(tools))}
    baseline = {held_out_stage(name): name for name in (*tools, *mixed)}
    for stage in stages:
        name = baseline.get(stage.name) if stage.lane == BASELINE else lanes.get(stage.lane)
        if name in tools and not is_golden(stage):
            yield from ((played, name, tools[name]) for played in episodes.of_stage(stage))
        elif name in mixed and not is_golden(stage):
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
    for golden in StoredContest.of(run).golden:
        own = [stage for stage in of_kind(stages, StageKind.GOLDEN) if stage.key.golden == golden.label]
        tools = _golden_tools(golden, run.versions[golden.name], [stage for stage in own if stage.lane == BASELINE])
        for stage in own:
            yield from ((played, golden.label, tools(played.key)) for played in episodes.of_stage(stage))


def _golden_tools(golden: Golden, version: str, baseline: list[Stage]) -> Callable[[str], tuple[Tool, ...]]:
    """An item's tools are kept with the baseline's episode of it. Failing that, they come from the benchmark."""
    kept = {p.key: p.body["tools"] for stage in baseline for p in episodes.of_stage(stage) if "tools" in p.body}

    @cache
    def openers() -> dict[str, Callable[[], Environment]]:
        benchmark = open_pinned(golden, current_version(golden, version))[0]
        return {item.id: partial(benchmark.open, item) for item in benchmark.items}

    @cache
    def tools(key: str) -> tuple[Tool, ...]:
        if key in kept:
            return tuple(map(Tool.model_validate, kept[key]))
        with closing(openers()[key]()) as environment:
            return environment.tools

    return tools


def is_golden(stage: Stage) -> bool:
    return stage.kind in (StageKind.GOLDEN, StageKind.SAMPLED)
