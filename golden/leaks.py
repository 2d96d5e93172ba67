"""The leak screen: does a spec or an environment contain golden questions?

Texts are compared as lower-case words, with every id or number replaced by one mark. In a script without spaces each
character is a word. A question is copied if three quarters of its words appear together and in order, or a long run of
them appears unbroken. Short and templated questions are easy to write by chance, so they count only with their own ids
and numbers, questions on a database only word for word, and those of two words only with their punctuation. A lone word
could be in any text, so it counts only where it and its answer make up a line, a row or a demonstration.

Findings quote golden items. They are for the user, and never go to a model.
"""

import ast
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache

from blocks.support.walking import leaves
from golden.adapters.module import ModuleBenchmark
from golden.benchmark import Benchmark, Item
from golden.catalog.revised import unrevised
from golden.quiz.benchmark import Quiz
from students.environments.authored import assignments
from students.environments.contract import Module, load, seeds
from students.inspection.findings import Finding
from students.loop import play_all
from students.policies.scripted import do_nothing
from students.syntax import parse
from students.types import EnvironmentFault, Episode, Limits

COPIED_SHARE = 0.75
COPIED_RUN = 20  # words
SHORT = 14  # words
TASKS_SCREENED = 256
_CLUES = 3  # the most rare trigrams that a row of data must share with a question to be compared with it

_FEWEST_APART = 4  # words of a question that is looked for without its passage
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U000323af"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_ESCAPE = re.compile(r"\\+[nrt]|\\+u([0-9a-fA-F]{4})")  # of JSON, at any depth

Trigram = tuple[str, ...]


@dataclass
class _Text:
    plain: str  # in lower case, with single spaces
    words: list[str]
    masked: list[str]

    @classmethod
    def of(cls, text: str) -> "_Text":
        text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else " ", text)
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins the halves of an escape
        plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
        words = _WORD.findall(re.sub(r"\{[^{}\s\"]{0,40}\}", " 0 ", plain))  # {slots} stand for ids
        return cls(plain, words, ["#" if any(map(str.isdigit, word)) else word for word in words])

    def trigrams(self) -> Iterator[Trigram]:
        return zip(self.masked, self.masked[1:], self.masked[2:], strict=False)


@dataclass
class _Question:
    benchmark: str
    item: Item
    text: _Text
    common: bool  # short or templated
    drawn_by: ModuleBenchmark | None  # for a short task of a module, which another module may draw by chance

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
        self._tiny: dict[str, list[int]] = defaultdict(list)  # the questions that have no trigram, by their first word
        self._pairs: dict[tuple[str, ...], list[int]] = defaultdict(list)  # lone words, by themselves and an answer
        for benchmark in benchmarks:
            source = unrevised(benchmark)
            texts = [(item, _Text.of(item.question)) for item in benchmark.items]
            wordings = Counter(tuple(text.masked) for _, text in texts)
            for item, text in texts + _without_passages(benchmark.items):
                short = len(text.words) < SHORT
                common = item.templated or item.verbatim or short or wordings[tuple(text.masked)] > 2
                worded = len(text.words) - text.masked.count("#")  # ids and numbers are drawn, and "14:00" is two
                module = source if worded < SHORT and isinstance(source, ModuleBenchmark) else None
                self._add(_Question(benchmark.name, item, text, common, module), source)

    def _add(self, question: _Question, source: Benchmark) -> None:
        text, number = question.text, len(self._questions)
        for position, trigram in enumerate(text.trigrams()):
            self._index[trigram].append((number, position))
        if text.words == [text.plain]:
            for answer in _answers(source, question.item):
                self._pairs[text.plain, *_Text.of(answer).words].append(number)
        elif 0 < len(text.words) < 3:
            self._tiny[text.words[0]].append(number)
        self._questions.append(question)

    def screen(self, text: str) -> list[Finding]:
        """Screen the text as a module if it loads as one, and otherwise as plain text."""
        try:
            return self.screen_module(load(text))
        except EnvironmentFault:
            return self.screen_text(text, "The text")

    def screen_text(self, text: str, what: str = "The spec") -> list[Finding]:
        return self._reported(self._copied_in([text]), what)

    def screen_episodes(self, episodes: Iterable[Episode], what: str = "A demonstration") -> list[Finding]:
        """Screen all that a student would read or imitate: prompts, turns, and each call's arguments and output."""
        texts = (text for e in episodes for text in _strings([f"{e.task} {e.answer}", e.model_dump(mode="json")]))
        return self._reported(self._copied_in(texts), what)

    def screen_module(self, module: Module) -> list[Finding]:
        """Screen a module's source, its strings as Python joins them, and the tasks of many seeds.

        Two modules for one spec draw the same short task by chance, each in a world of its own. So such a task counts
        only if the module is a copy of the benchmark's, or has it written out with its ids.
        """
        nodes = ast.walk(parse(module.source))
        strings = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
        played = play_all(assignments(module, seeds("leak screen", TASKS_SCREENED)), do_nothing(), Limits())
        written, drawn = self._copied_in([module.source, *strings]), self._copied_in(e.task for e in played)
        is_copy = cache(lambda benchmark: benchmark.is_drawn_by(module))

        def counts(number: int) -> bool:
            question = self._questions[number]
            return (
                not question.drawn_by
                or (number in written and "#" in question.text.masked)
                or is_copy(question.drawn_by)
            )

        return self._reported(set(filter(counts, written | drawn)), "The environment")

    def screen_data(self, texts: Iterable[str]) -> list[Finding]:
        """Screen a project's data, one text a row. A row is compared only with questions whose clues it holds."""
        clues = [self._clues(question) for question in self._questions]
        holders: dict[Trigram, list[int]] = defaultdict(list)
        for number, own in enumerate(clues):
            for trigram in own:
                holders[trigram].append(number)
        copied = self._pairs_in(texts := set(texts))
        for text in map(_Text.of, texts):
            copied.update(self._tiny_in(text))
            if held := holders.keys() & text.trigrams():
                votes = Counter(number for trigram in held for number in holders[trigram])
                suspects = {n for n, count in votes.items() if count >= min(_CLUES, len(clues[n]) // 4)} - copied
                copied.update(self._copied(text, suspects) if suspects else ())
        return self._reported(copied, "The data")

    def _clues(self, question: _Question) -> list[Trigram]:
        """The rarer half of a question's trigrams. Those that are mostly numbers come last, as data is full of them."""
        ranked = sorted(set(question.text.trigrams()), key=lambda t: (t.count("#") > 1, len(self._index[t]), t))
        return ranked[: (len(ranked) + 1) // 2]

    def _copied_in(self, texts: Iterable[str]) -> set[int]:
        every, copied = range(len(self._questions)), self._pairs_in(texts := set(texts))
        return copied | {n for text in map(_Text.of, texts) for n in (*self._copied(text, every), *self._tiny_in(text))}

    def _pairs_in(self, texts: Iterable[str]) -> set[int]:
        lines = (line for text in texts for line in text.splitlines()) if self._pairs else ()
        return {number for line in lines for number in self._pairs.get(tuple(_Text.of(line).words), ())}

    def _reported(self, copied: set[int], what: str) -> list[Finding]:
        messages = (
            f"{what} copies question {q.item.id} of {q.benchmark}: “{q.item.question[:120]}”"
            for q in (self._questions[number] for number in sorted(copied))
        )
        return [Finding(check="leak", severity="error", message=message) for message in dict.fromkeys(messages)]

    def _tiny_in(self, text: _Text) -> Iterator[int]:
        for word in self._tiny.keys() & text.words:
            for number in self._tiny[word]:
                if re.search(rf"(?<![a-z\d]){re.escape(self._questions[number].text.plain)}(?![a-z\d])", text.plain):
                    yield number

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


def _answers(benchmark: Benchmark, item: Item) -> list[str]:
    """Return the texts that are right for an item, if its benchmark has fixed ones."""
    question = benchmark.questions[item.id] if isinstance(benchmark, Quiz) else None
    return [question.options.get(key) or key for key in question.keys] if question else []


def _without_passages(items: Sequence[Item]) -> list[tuple[Item, _Text]]:
    """Return what each item asks apart from its passage: its last paragraph, and each line that is a question.

    What several items share, such as an instruction, is left out.
    """
    found = []
    for item in (item for item in items if not item.templated and "\n" in item.question.strip()):
        asking = [line for line in item.question.splitlines() if line.rstrip().endswith(("?", "？"))]
        parts = dict.fromkeys([re.split(r"\n\s*\n", item.question.strip())[-1], *asking])
        found += [(item, _Text.of(part.strip())) for part in parts if part != item.question.strip()]
    shared = Counter(text.plain for _, text in found)
    return [(item, text) for item, text in found if len(text.words) >= _FEWEST_APART and shared[text.plain] <= 2]


def _strings(value: object) -> Iterator[str]:
    return (leaf for leaf in leaves(value, keys=True) if isinstance(leaf, str))
