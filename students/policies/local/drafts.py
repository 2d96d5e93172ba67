"""Guessing a student's next tokens from text already seen, so that one pass can check several.

Ids are copied from tool outputs and wording from other episodes, so many guesses hold. A token is kept only if the
model then chooses it, which leaves episodes as they would have been.
"""

from collections import Counter
from dataclasses import dataclass, field

from students.policies.local.decode_state import DecodeState

MATCHES = (24, 16, 12, 8, 6, 4, 3, 2, 1)  # lengths of context to look for, in tokens
MEMORY = 20_000  # tokens of earlier turns
LONGEST = 32  # guesses in a draft
PASS_IN_TOKENS = 8  # what a pass costs before it has any tokens in it

Kind = tuple[int, bool]  # the length of the match, and whether it was in the episode's own text


@dataclass
class Draft:
    ids: list[int]  # the tape, then guesses and the tokens that the grammar would force between them
    guesses: list[tuple[int, Kind]] = field(default_factory=list)  # each one's position


class Drafter:
    """It learns how often each kind of match holds, and guesses while a saved pass outweighs a wasted token."""

    def __init__(self) -> None:
        self._earlier = ""  # a character for each token, so that `rfind` can search
        self._tried, self._held = Counter[Kind](), Counter[Kind]()

    def remember(self, ids: list[int]) -> None:
        self._earlier = (self._earlier + _text(ids))[-MEMORY:]

    def note(self, kind: Kind, held: bool) -> None:
        self._tried[kind] += 1
        self._held[kind] += held

    def draft(self, seat: DecodeState, batch: int) -> Draft:
        draft, text, state, chance = Draft(list(seat.tape.ids)), _text(seat.tape.ids), seat.state, 1.0
        limit = len(draft.ids) + seat.room - 1
        while len(draft.guesses) < LONGEST and (found := self._guess(text)):
            token, kind = found
            chance *= (self._held[kind] + 1) / (self._tried[kind] + 2)
            if not (token in state.edges or state.stay):
                break
            new, state = [token], state.after(token)
            while (forced := state.forced) is not None:
                new, state = [*new, forced], state.after(forced)
            saved = 1 + PASS_IN_TOKENS / batch
            if state.final or len(draft.ids) + len(new) > limit or chance * saved < (1 - chance) * len(new):
                break
            draft.guesses.append((len(draft.ids), kind))
            draft.ids += new
            text += _text(new)
        return draft

    def _guess(self, text: str) -> tuple[int, Kind] | None:
        for length in MATCHES:
            for source in (text, self._earlier):
                if (at := source.rfind(text[-length:], 0, -1)) >= 0:
                    return ord(source[at + length]), (length, source is text)
        return None


def _text(ids: list[int]) -> str:
    return "".join(map(chr, ids))
