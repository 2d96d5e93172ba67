"""An episode as tokens: exactly what the model read, and exactly what it wrote.

Each turn's context is the chat template's rendering of the episode so far. While that only extends what is on the
tape, the new text is appended and sampled tokens stay as they were sampled (capitals are learnt from):

    system task CALL end output CALL end output ANSWER end

Where a template rewrites the past, as Qwen3's drops an empty thinking block, a new segment starts:

    system task think CALL end
    system task call end output think ANSWER end
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import torch


@dataclass(frozen=True)
class Target:
    """A token to learn from."""

    position: int
    allowed: torch.Tensor | None = None  # the mask that it was sampled under
    logprob: float = 0.0  # as sampled
    weight: float = 1.0  # in a warm start's loss


@dataclass
class Segment:
    ids: list[int]
    targets: list[Target] = field(default_factory=list)


@dataclass
class TokenizedEpisode:
    segments: list[Segment] = field(default_factory=list)
    text: str = ""  # of the last segment, up to the end of its last turn

    @property
    def ids(self) -> list[int]:
        return self.segments[-1].ids

    @property
    def length(self) -> int:
        """What the episode costs a budget: its longest context."""
        return max((len(segment.ids) for segment in self.segments), default=0)

    @property
    def targets(self) -> list[Target]:
        return [target for segment in self.segments for target in segment.targets]

    def read(
        self, context: str, encode: Callable[[str], list[int]], encode_rest: Callable[[str], list[int]] | None = None
    ) -> None:
        """Take in the next turn's context. `encode_rest`, if given, encodes the text that extends the last segment."""
        if self.segments and context.startswith(self.text):
            self.ids.extend((encode_rest or encode)(context[len(self.text) :]))
        else:
            self.segments.append(Segment(encode(context)))
        self.text = context

    def learn(self, token: int, allowed: torch.Tensor | None = None, logprob: float = 0.0, weight: float = 1.0) -> None:
        self.segments[-1].targets.append(Target(len(self.ids), allowed, logprob, weight))
        self.ids.append(token)
