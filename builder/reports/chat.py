"""Episodes as chat JSON Lines. Those on golden benchmarks go in a file of their own, so that nobody trains on them."""

import json
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache, partial

from blocks.support.errors import TeachbackError
from builder.contest import plan
from builder.contest.stored import StoredContest
from builder.engine.benchmarks import reopened
from builder.engine.settings import Golden
from builder.engine.stages import of_kind
from builder.reports.artifacts import accepted_sources, outside_lanes, prompt_format
from builder.store import episodes, runs
from builder.store.keys import BASELINE, StageKind
from builder.store.tables import Played, Stage
from students.environments.contract import Module, load
from students.training.curriculum import Curriculum
from students.types import Environment, Episode, Tool

WARNING = "These are held-out benchmark questions. Do not train on them."

Placed = tuple[Played, str, tuple[Tool, ...]]  # with its environment's name and tools, which are not stored with it


def to_chat_lines(run_id: str) -> str:
    """Export the episodes on authored environments as chats, one to a line."""
    return chat_lines(run_id, _in_contest(run_id), golden=False)


def to_golden_chat_lines(run_id: str) -> str:
    return chat_lines(run_id, _on_golden(run_id), golden=True, warning=WARNING)


def chat_lines(run_id: str, placed: Iterator[Placed], **marks: object) -> str:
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
    """An outside environment is not started for an export, so its chats have no tools, nor have its curricula's."""
    run, stages = runs.get(run_id), runs.stages(run_id)
    contest, sources, outside = StoredContest.of(run), accepted_sources(stages), outside_lanes(run, stages)
    modules = {name: None if name in outside else load(source) for name, source in sources.items()}
    for name, weights in plan.mixtures(contest, list(sources)).items():
        parts = [(module, weight) for part, weight in weights.items() if (module := modules[part])]
        modules[name] = Curriculum(parts).module if len(parts) == len(weights) else None
    lanes = {name: name for name in sources} | {s.name: s.environment for s in plan.students(contest, list(sources))}
    for stage in (stage for stage in stages if not is_golden(stage) and stage.kind != StageKind.GENERAL):
        if (name := on.name if (on := stage.key.on) else lanes.get(stage.lane, "")) in modules:
            yield from ((played, name, _tools(modules[name], played.key)) for played in episodes.of_stage(stage))


def _tools(module: Module | None, key: str) -> tuple[Tool, ...]:
    if module and module.choose:
        module = module.choose(int(key.partition("/")[0]))
    return module.tools if module else ()


def _on_golden(run_id: str) -> Iterator[Placed]:
    run, stages = runs.get(run_id), runs.stages(run_id)
    for golden in StoredContest.of(run).golden:
        own = [stage for stage in of_kind(stages, StageKind.GOLDEN) if stage.key.golden == golden.label]
        if any("task" not in played.body and played.score is not None for s in own for played in episodes.of_stage(s)):
            raise TeachbackError(f"Run {run_id} came in a bundle without the questions of {golden.label}.")
        tools = _golden_tools(golden, run.versions[golden.name], [stage for stage in own if stage.lane == BASELINE])
        for stage in own:
            yield from ((played, golden.label, tools(played.key)) for played in episodes.of_stage(stage))


def _golden_tools(golden: Golden, version: str, baseline: list[Stage]) -> Callable[[str], tuple[Tool, ...]]:
    """An item's tools are kept with the baseline's episode of it. Failing that, they come from the benchmark."""
    kept = {p.key: p.body["tools"] for stage in baseline for p in episodes.of_stage(stage) if "tools" in p.body}

    @cache
    def openers() -> dict[str, Callable[[], Environment]]:
        benchmark = reopened([golden], {golden.name: version})[golden.name]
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
