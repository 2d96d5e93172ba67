"""The leak screen: does a spec or an environment contain golden questions?

Texts are compared as lower-case words, with every id or number replaced by one mark. A question is copied if three
quarters of its words appear together and in order, or a long run of them appears unbroken. Short and templated
questions are easy to write by chance, so they count only with their own ids and numbers, and questions on a
database only word for word.

Findings quote golden items. They are for the user, and never go to a model.
"""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from golden.benchmark import Benchmark, Item
from students.environments.authored import assignments
from students.environments.contract import Module, load, seeds
from students.inspection.findings import Finding
from students.loop import play_all
from students.policies.scripted import do_nothing
from students.syntax import parse
from students.types import EnvironmentFault, Limits

COPIED_SHARE = 0.75
COPIED_RUN = 20  # words
SHORT = 14  # words
TASKS_SCREENED = 256
_CLUES = 3  # the most rare trigrams that a row of data must share with a question to be compared with it

Trigram = tuple[str, ...]


@dataclass
class _Text:
    words: list[str]
    masked: list[str]

    @classmethod
    def of(cls, text: str) -> "_Text":
        words = re.findall(r"[^\W_]+", re.sub(r"\{[^{}\s]{0,40}\}", " 0 ", text).casefold())  # {slots} stand for ids
        return cls(words, [word if word.isalpha() or not any(map(str.isdigit, word)) else "#" for word in words])

    def trigrams(self) -> Iterator[Trigram]:
        return zip(self.masked, self.masked[1:], self.masked[2:], strict=False)


@dataclass
class _Question:
    benchmark: str
    item: Item
    text: _Text
    common: bool  # short or templated

    def copied_in(self, words: list[str], masked: list[str]) -> bool:
        own = self.text
        if self.common:
            instance = {word for word, mark in zip(own.words, own.masked, strict=True) if mark == "#"}
            if self.item.verbatim or not instance or len(own.words) < SHORT:
                return f" {' '.join(own.words)} " in f" {' '.join(words)} "
            if not instance <= set(words):
                return False
        runs = [block.size for block in SequenceMatcher(None, own.masked, masked, autojunk=False).get_matching_blocks()]
        return sum(run for run in runs if run > 1) >= COPIED_SHARE * len(own.masked) or max(runs) >= COPIED_RUN


class LeakScreen:
    """Finds copies of these benchmarks' questions. Excluded items count too, since they may be verified later."""

    def __init__(self, benchmarks: Iterable[Benchmark]) -> None:
        self._questions: list[_Question] = []
        self._index: dict[Trigram, list[tuple[int, int]]] = defaultdict(list)  # -> (question, position)
        for benchmark in benchmarks:
            texts = [_Text.of(item.question) for item in benchmark.items]
            wordings = Counter(tuple(text.masked) for text in texts)
            for item, text in zip(benchmark.items, texts, strict=True):
                common = item.templated or item.verbatim or len(text.words) < SHORT or wordings[tuple(text.masked)] > 2
                for position, trigram in enumerate(text.trigrams()):
                    self._index[trigram].append((len(self._questions), position))
                self._questions.append(_Question(benchmark.name, item, text, common))

    def screen(self, text: str) -> list[Finding]:
        """Screen the text as a module if it loads as one, and otherwise as plain text."""
        try:
            return self.screen_module(load(text))
        except EnvironmentFault:
            return self.screen_text(text, "The text")

    def screen_text(self, text: str, what: str = "The spec") -> list[Finding]:
        return self._findings([text], what)

    def screen_module(self, module: Module) -> list[Finding]:
        """Screen a module's source, its strings as Python joins them, and the tasks of many seeds."""
        nodes = ast.walk(parse(module.source))
        strings = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
        played = play_all(assignments(module, seeds("leak screen", TASKS_SCREENED)), do_nothing(), Limits())
        return self._findings([module.source, *strings, *(episode.task for episode in played)], "The environment")

    def screen_data(self, texts: Iterable[str]) -> list[Finding]:
        """Screen a project's data, one text a row. A row is compared only with questions whose clues it holds."""
        clues = [self._clues(question) for question in self._questions]
        holders: dict[Trigram, list[int]] = defaultdict(list)
        for number, own in enumerate(clues):
            for trigram in own:
                holders[trigram].append(number)
        copied: set[int] = set()
        for text in map(_Text.of, set(texts)):
            if held := holders.keys() & text.trigrams():
                votes = Counter(number for trigram in held for number in holders[trigram])
                suspects = {n for n, count in votes.items() if count >= min(_CLUES, len(clues[n]) // 4)} - copied
                copied.update(self._copied(text, suspects) if suspects else ())
        return self._reported(copied, "The data")

    def _clues(self, question: _Question) -> list[Trigram]:
        """The rarer half of a question's trigrams. Those that are mostly numbers come last, as data is full of them."""
        ranked = sorted(set(question.text.trigrams()), key=lambda t: (t.count("#") > 1, len(self._index[t]), t))
        return ranked[: (len(ranked) + 1) // 2]

    def _findings(self, texts: Sequence[str], what: str) -> list[Finding]:
        every = range(len(self._questions))
        return self._reported({number for text in set(texts) for number in self._copied(_Text.of(text), every)}, what)

    def _reported(self, copied: set[int], what: str) -> list[Finding]:
        return [
            Finding(
                check="leak",
                severity="error",
                message=f"{what} copies question {q.item.id} of {q.benchmark}: “{q.item.question[:120]}”",
            )
            for q in (self._questions[number] for number in sorted(copied))
        ]

    def _copied(self, text: _Text, among: Container[int]) -> Iterator[int]:
        starts: dict[int, list[int]] = defaultdict(list)  # where each question would begin, by each shared trigram
        for position, trigram in enumerate(text.trigrams()):
            for number, offset in self._index.get(trigram, ()):
                if number in among:
                    starts[number].append(position - offset)
        for number, votes in starts.items():
            question = self._questions[number]
            length = len(question.text.words)
            slack, needed = length // 4 + 2, min(COPIED_RUN - 2, max(1, length // 6))
            if len(votes) < (length - 2 if question.item.verbatim else needed):
                continue
            places = Counter(vote // slack for vote in votes)
            for place, _ in places.most_common():
                window = slice(max(0, (place - 1) * slack), (place + 2) * slack + length)
                enough = places[place - 1] + places[place] + places[place + 1] >= needed
                if enough and question.copied_in(text.words[window], text.masked[window]):
                    yield number
                    break
