"""An episode, turn by turn."""

import json
from typing import Any

from builder.web.parts import box, count, folded, notice, verbatim
from builder.web.widgets import Tone, badge, text
from students.types import Call, Episode

ENDINGS: dict[str, tuple[str, Tone]] = {
    "answered": ("answered", "neutral"),
    "done": ("ended by the environment", "neutral"),
    "stuck": ("stopped for failed or repeated calls", "warn"),
    "out_of_turns": ("out of turns", "warn"),
    "out_of_tokens": ("out of tokens", "warn"),
    "failed": ("failed", "bad"),
}


def ending(episode: Episode) -> None:
    badge(count(len(episode.calls), "call"))
    if episode.ending:
        badge(*ENDINGS[episode.ending])


def said(who: str, words: str) -> None:
    with box(f"said {who.lower()}"):
        text("small", who)
        text("p", words or "(nothing)")


def turns(episode: Episode) -> None:
    with box("turns"):
        for turn in episode.turns:
            if turn.calls and turn.text:
                said("Thought", turn.text)
            for call in turn.calls:
                with box("call failed" if call.failed else "call"):
                    text("code", _signature(call))
                    text("samp", _json(call.output))
            if not turn.calls:
                said("Answer", turn.text)
        if episode.failure:
            notice(episode.failure, "bad")
        if written := "\n\n".join(turn.raw for turn in episode.turns if turn.raw):
            with folded("As the model wrote it"):
                verbatim(written, "As the model wrote it")


def _signature(call: Call) -> str:
    return f"{call.name}({', '.join(f'{name}={_json(value)}' for name, value in call.arguments.items())})"


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
