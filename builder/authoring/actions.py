"""What an author can do at the workbench, and the text that each action gives back. Nothing golden is in reach."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Protocol

from builder.authoring.replies import FENCE, THINKING, as_written
from students.diagnosis import for_author
from students.environments.authored import assignments, reference_episode
from students.environments.contract import Module, seeds
from students.inspection.bench import mean_reward
from students.inspection.findings import Finding
from students.loop import Play
from students.rendering.formats import TextFormat, parse_call, to_json
from students.types import Call, EnvironmentFault, Episode, Limits, Parameter, Tool, Turn

MOST_ACTIONS = 6  # in one round
SHOWN = 3  # episodes in one result
LONGEST_EPISODE, LONGEST_NOTES = 1500, 1500  # characters

WRITE = Tool(
    name="write_module",
    description="Replaces your module with this whole source.",
    parameters=(Parameter(name="source"),),
)
ACTIONS = (
    Tool(
        name="run",
        description='Plays one seed with your own calls, each as {"name": ..., "arguments": {...}}, and your answer.',
        parameters=(
            Parameter(name="seed", type="integer"),
            Parameter(name="calls", type="array", required=False),
            Parameter(name="answer", required=False),
        ),
    ),
    Tool(name="inspect", description="Gives all that inspection finds, its warnings too."),
    Tool(name="solve", description="Shows a few episodes of your reference solution."),
    Tool(name="watch", description="Shows the real student, untrained, at play."),
    Tool(
        name="train",
        description="Trains the real student briefly, and gives its reward on held-out seeds along the way, with "
        "episodes that it still fails.",
    ),
    Tool(name="submit", description="Hands the module in. If inspection refuses it, you go on."),
)
_BY_NAME = {tool.name: tool for tool in ACTIONS}
_ACTION = re.compile(r"^[-*>` ]*(([^\W\d][\w.-]*)\(.*\))[`*. ]*$", re.MULTILINE)
_CODE = re.compile(r"^(class|def) ", re.MULTILINE)


Evidence = dict[str, Any]  # an `action`, the `text` that it gave, and `trial` if it used up a training


@dataclass(frozen=True)
class Trial:
    """A short training. `curve` has the tokens trained on so far and the held-out reward there."""

    curve: list[tuple[int, float]]
    episodes: list[Episode]  # held out, at its end
    fault: str | None = None  # why the module could not be trained on


class Lab(Protocol):
    """Where an author's module is tried out."""

    limits: Limits

    def load(self, source: str) -> Module: ...

    def watch(self, source: str) -> list[Episode]: ...

    def train(self, source: str) -> Trial: ...


def actions_in(reply: str) -> list[Call]:
    """Return the actions that a reply names. Each is a line of its own, outside the module's code."""
    unknown = "There is no such action. The actions are " + ", ".join(_BY_NAME) + "."
    return [
        parse_call(name, line, _BY_NAME[name]) if name in _BY_NAME else Call(name=name, fault=unknown)
        for line, name in _ACTION.findall(_without_module(reply))
    ]


def holds_code(reply: str) -> bool:
    """Whether the reply has a block of code that was meant as a module, or as a part of one."""
    return any(_CODE.search(fence["code"]) for fence in FENCE.finditer(_without_thinking(reply)))


def notes_in(reply: str) -> str:
    """What the author said beside its module, which its later prompts remind it of."""
    return _without_module(reply).strip()[-LONGEST_NOTES:]


def as_reply(text: str, calls: Sequence[Call]) -> str:
    """An endpoint's tool calls, written out as the reply that a chat would have given."""
    modules = [f"````python\n{c.arguments.get('source', '')}\n````" for c in calls if c.name == WRITE.name]
    actions = [TextFormat(False).write(Turn(calls=[call])) for call in calls if call.name != WRITE.name]
    return "\n\n".join(filter(None, [text, *modules[-1:], "\n".join(actions or ["inspect()"] * bool(modules))]))


def perform(call: Call, lab: Lab, source: str, findings: Sequence[Finding], refused: bool, trials: int) -> Evidence:
    """`refused` says that inspection found an error in the module, and `trials` how many trainings are left."""
    action = TextFormat(False).write(Turn(calls=[call]))[:200]
    if call.name in ("watch", "train") and refused:
        return Evidence(action=action, text="The student plays only a module that passes inspection.")
    if call.name == "train" and trials < 1:
        return Evidence(action=action, text="No trial trainings are left.")
    if call.name == "train":
        trial = lab.train(source)
        return Evidence(action=action, text=_trial(trial) + _diagnosis(lab, source, trial.episodes), trial=True)
    try:
        return Evidence(action=action, text=call.fault or _result(call, lab, source, findings))
    except EnvironmentFault as fault:
        return Evidence(action=action, text=str(fault))


def _result(call: Call, lab: Lab, source: str, findings: Sequence[Finding]) -> str:
    if call.name == "inspect":
        return "\n".join(f"- {f.severity}: {f.message}" for f in findings) or "Inspection found nothing wrong."
    if call.name == "watch":
        played = lab.watch(source)
        return (
            f"Its mean reward on {len(played)} seeds is {mean_reward(played):.2f}.\n\n{_episodes(played)}"
            + _diagnosis(lab, source, played)
        )
    module = lab.load(source)
    if call.name == "solve":
        return _episodes([reference_episode(module, seed, lab.limits) for seed in seeds("workbench", SHOWN)])
    return _run(module, lab.limits, **{name: call.arguments.get(name) for name in ("seed", "calls", "answer")})


def _diagnosis(lab: Lab, source: str, held_out: Sequence[Episode]) -> str:
    """What the module's tasks cover, and where its reward or the student goes wrong."""
    found = for_author(lab.load(source), lab.limits, held_out) if held_out else ""
    return found and f"\n\nDiagnosis:\n{found}"


def _run(module: Module, limits: Limits, seed: object, calls: object, answer: object) -> str:
    try:
        turns = [Turn(calls=[Call.model_validate(call)]) for call in (calls if isinstance(calls, list) else ())]
        [assignment] = assignments(module, [int(str(seed))])
    except ValueError:
        return 'run takes a whole number as seed, and calls as a list of {"name": ..., "arguments": {...}}.'
    with closing(Play(assignment, limits)) as play:
        for turn in (*turns, Turn(text=str(answer or ""))):
            if play.episode.ending is None:
                play.take(turn)
        return _episodes([play.episode])


def _trial(trial: Trial) -> str:
    if trial.fault:
        return f"The training stopped. {trial.fault}"
    curve = ", ".join(f"{reward:.2f} after {tokens:,} tokens" for tokens, reward in trial.curve)
    failed = [episode for episode in trial.episodes if episode.reward != 1]
    ending = f"It still falls short on {len(failed)}:\n\n{_episodes(failed)}" if failed else "It now solves them all."
    return f"Mean reward on {len(trial.episodes)} held-out seeds: {curve}. {ending}"


def _episodes(episodes: Sequence[Episode]) -> str:
    return "\n\n".join(map(_transcript, episodes[:SHOWN]))


def _transcript(episode: Episode) -> str:
    lines = [f"Task: {episode.task}"]
    lines += [f"{TextFormat(False).write(Turn(calls=[call]))} → {to_json(call.output)}" for call in episode.calls]
    lines += [f"Answer: {episode.answer}"] * bool(episode.answer)
    text = "\n".join(lines)
    outcome = episode.failure or f"Reward {episode.reward:g} ({str(episode.ending).replace('_', ' ')})."
    return f"{text[:LONGEST_EPISODE]}{' …' * (len(text) > LONGEST_EPISODE)}\n{outcome}"


def _without_module(reply: str) -> str:
    text = _without_thinking(reply)
    return FENCE.sub(lambda fence: "" if _CODE.search(fence["code"]) else fence["code"], text)


def _without_thinking(reply: str) -> str:
    return THINKING.sub("", as_written(reply), count=1)
