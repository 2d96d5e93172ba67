"""`secret-word`: finding one word of a list from the marks on at most four guesses.

With six to ten words, blind guessing would win over a quarter of the games. So the host leaves nothing to luck: it
gives the marks that leave the most words, and all its marks are true of the secret that it ends with.
"""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from blocks.support.files import digest
from golden.benchmark import Fact
from golden.builtin.drawn.world import Drawn, World, tool
from students.policies.scripted import Script
from students.types import Call

NAME = "secret-word"
GUESSES = 4

# No word repeats a letter, since games differ in how they mark that. None is likely in a sentence that gives an answer.
_LEXICON = """
acorn badge baker basin beach bench birch blade blaze brick bride broth cabin camel candy cargo chair chalk charm
cider cloak cloud coast coral crane cream crown daisy dance depth diary dough dream drink earth elbow fable
feast field flame flask float flour flute forge frost fruit ghost giant globe glove grain grape gravy heart honey
horse hotel house ivory joker juice knife lance latch lemon light lunch mango maple march medal melon metal
month mouse music night novel nurse ocean olive opera organ paint panel pearl piano pilot plant plate plume porch
pouch prism quilt radio ranch raven robin sauce scarf shade shark shelf shore slate smoke snail snake spice spine
stamp steam stone storm sugar table thorn tiger torch towel tower trail train tulip uncle vault voice wagon
watch water whale wheat wrist yacht zebra
"""
WORDS = _LEXICON.split()
_RULES = "You have four guesses. Marks: G is the right place, Y is elsewhere in the word, X is absent."
_WORDINGS = (
    "Round {game}: I am thinking of one word on the list. {rules} Confirm it with a guess, then tell me the word.",
    "Puzzle {game} hides one of the listed words. {rules} Once a guess is all G, answer with that word alone.",
    "{rules} Which listed word is the secret at table {game}? Prove it with a guess before you name it.",
)


def marks(word: str, secret: str) -> str:
    return "".join("G" if a == b else "Y" if a in secret else "X" for a, b in zip(word, secret, strict=True))


@dataclass
class Game(World):
    TOOLS = (
        tool("list_words", "Shows the words that the secret may be."),
        tool("guess", "Tries one word of the list, and marks its letters.", "word"),
    )

    question: str
    words: list[str]
    secret: str
    guesses_left: int = GUESSES
    _ruled_out: set[str] = field(default_factory=set, repr=False, init=False)

    def list_words(self) -> dict[str, Any]:
        return {"words": list(self.words)}

    def guess(self, word: str) -> dict[str, Any]:
        if not self.guesses_left:
            return {"error": "There are no guesses left."}
        if _plain(word) not in self.words:
            return {"error": "That word is not on the list."}
        self.guesses_left -= 1
        self._evade(_plain(word))
        return {"marks": marks(_plain(word), self.secret), "guesses_left": self.guesses_left}

    def facts(self, calls: Sequence[Call], answer: str) -> list[Fact]:
        tried = [_plain(call.arguments["word"]) for call in calls if call.name == "guess"]
        sound = all(marks(old, new) == marks(old, self.secret) for n, new in enumerate(tried) for old in tried[:n])
        named = set(re.findall(r"[a-z]+", answer.lower())) & set(self.words)
        return [
            Fact(label=f"A guess confirmed {self.secret}", found=self.secret in tried),
            Fact(label="No guess was ruled out by earlier marks", found=sound),
            Fact(label=f"The answer names {self.secret} alone", found=named == {self.secret}),
        ]

    def oracle(self) -> Script:
        words = (yield Call(name="list_words"))["words"]
        while (got := (yield Call(name="guess", arguments={"word": words[0]}))["marks"]) != "GGGGG":
            words = [word for word in words if marks(words[0], word) == got]
        return str(words[0])

    def call_everything(self) -> Script:
        for word in (yield Call(name="list_words"))["words"][:GUESSES]:
            if (yield Call(name="guess", arguments={"word": word}))["marks"] == "GGGGG":
                return str(word)
        return ""

    def fixed_try(self) -> Script:
        word = (yield Call(name="list_words"))["words"][0]
        yield Call(name="guess", arguments={"word": word})
        return str(word)

    def every_answer(self) -> str:
        return ", ".join(self.words)

    def is_fair(self) -> bool:
        return all(_most_guesses(self.words, secret) <= GUESSES for secret in self.words)

    def needed_calls(self) -> int:
        return 1 + GUESSES

    def _evade(self, tried: str) -> None:
        """Move the secret to the largest group of possible words that `tried` would not tell apart."""
        possible = [word for word in self.words if word not in self._ruled_out]
        possible.sort(key=lambda word: digest(f"{self.question} {word}"))  # so that ties favour no place on the list
        groups = [[word for word in possible if marks(tried, word) == marks(tried, one)] for one in possible]
        left = max(groups, key=lambda group: (group != [tried], len(group), self.secret in group))
        self._ruled_out |= set(possible) - set(left)
        self.secret = self.secret if self.secret in left else left[0]


@cache
def secret_word(seed: int = 0) -> Drawn:
    return Drawn(NAME, seed, _draw)


def _draw(draw: random.Random) -> Game:
    while True:
        words = draw.sample(WORDS, draw.randint(6, 10))
        secret = draw.choice(words)
        if _most_guesses(words, secret) <= GUESSES:
            question = draw.choice(_WORDINGS).format(game=draw.randrange(10_000, 100_000), rules=_RULES)
            return Game(question, words, secret)


def _most_guesses(words: list[str], secret: str) -> int:
    """What the unluckiest sound player needs, so that no game is lost to luck."""
    after = ([w for w in words if marks(tried, w) == marks(tried, secret)] for tried in words if tried != secret)
    return 1 + max((_most_guesses(left, secret) for left in after), default=0)


def _plain(word: str) -> str:
    return word.strip().lower()
