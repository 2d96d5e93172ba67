"""A benchmark of questions with known answers."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, Literal

from blocks.support.files import digest
from blocks.support.hashing import content_hash
from golden.benchmark import Fact, Item, Marking, Measure, full_success, version_of
from golden.quiz import mathematics
from golden.quiz.answers import TRUE_OR_FALSE, chosen, is_exact, is_number, plain
from golden.quiz.numbers import stated_number
from students.policies.scripted import Scripted, do_nothing, recite
from students.types import INSTRUCTION, Call, Environment, Episode, Policy, Tool

Scoring = Literal["exact", "numeric", "choice", "math"]

PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?")

_FORMS = {
    "exact": "Give only the answer.",
    "numeric": "End your reply with the final answer, as one number.",
    "math": "End your reply with the final answer, in \\boxed{}.",
}


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    answer: str  # for a choice, its keys: "A, C"
    scoring: Scoring = "exact"
    options: Mapping[str, str] = field(default_factory=dict)  # key -> text
    several: bool = False  # the student is told that more than one option may be right
    tolerance: Decimal = Decimal(0)
    also: tuple[str, ...] = ()  # other answers that are right too

    @property
    def keys(self) -> tuple[str, ...]:
        return self.answer, *self.also

    def identity(self) -> str:
        """Return a hash of all that is asked and accepted."""
        return content_hash((self.id, self.prompt(), *self.keys, str(self.tolerance)))

    def prompt(self) -> str:
        if self.scoring != "choice":
            return f"{self.text}\n{_FORMS[self.scoring]}"
        if self.options == TRUE_OR_FALSE:
            return f"{self.text}\nAnswer true or false."
        ask = "Answer with the letters of all that apply." if self.several else "Answer with one letter."
        return "\n".join([self.text, *(f"{key}. {text}" for key, text in self.options.items()), ask])

    def fault(self) -> str | None:
        if not plain(self.answer):
            return "It has no answer."
        if self.scoring == "numeric" and (odd := [key for key in self.keys if not PLAIN_NUMBER.fullmatch(key)]):
            return f"Its answer {odd[0]!r} is not a plain number. Write it like 1234.5, or score it as exact text."
        if self.scoring != "choice":
            return None
        if len(self.options) < 2:
            return "It has fewer than two options."
        keys = chosen(self.answer, self.options)
        if not keys or not {part.upper() for part in re.findall(r"\b[A-Z]\b", self.answer)} <= self._mentionable():
            return f"Its answer {self.answer!r} is not among its options ({', '.join(self.options)})."
        return "It asks for one option, and its answer has several." if len(keys) > 1 and not self.several else None

    def accepts(self, answer: str) -> bool:
        if self.fault():
            return False
        if self.scoring == "choice":
            return chosen(answer, self.options) == chosen(self.answer, self.options)
        if self.scoring == "numeric":
            return any(is_number(answer, Decimal(key), self.text, self.tolerance) for key in self.keys)
        if self.scoring == "math":
            return any(mathematics.is_equal(answer.replace(self.prompt(), ""), key, self.text) for key in self.keys)
        return any(is_exact(answer, key) for key in self.keys if plain(key))

    def can_read(self, answer: str) -> bool:
        """Whether the reply gives one answer of the kind asked for, right or wrong."""
        if self.scoring == "choice":
            return bool(chosen(answer, self.options))
        if self.scoring == "numeric":
            return stated_number(answer, self.text) is not None
        return bool(mathematics.stated(answer) if self.scoring == "math" else plain(answer))

    def _mentionable(self) -> set[str]:
        return {*self.options, *re.findall(r"\b[A-Z]\b", " ".join(self.options.values()))}


def default_id(text: str, options: Mapping[str, str]) -> str:
    """Return the id of a question that its file gives none. Stored reviews and episodes hold these, so it is fixed."""
    return digest(f"({' '.join(text.split())!r}, {dict(options)!r})")[:8]


@dataclass
class Asked:
    """One question as an environment."""

    question: str
    reward: Callable[[str], float]
    tools: tuple[Tool, ...] = ()

    def task(self) -> str:
        return self.question

    def call(self, name: str, arguments: dict[str, Any]) -> Any:
        return {"error": "There are no tools."}

    def done(self) -> bool:
        return False

    def grade(self, calls: Sequence[Call], answer: str) -> float:
        return float(self.reward(answer))

    def close(self) -> None:
        """There is nothing to release."""


class Quiz:
    """An item holds its question alone, without the options or how to answer, since that is what a leak copies."""

    scoring_revision = 4

    def __init__(self, name: str, questions: Iterable[Question]) -> None:
        self.name, self.questions = name, {question.id: question for question in questions}

        self.tracks: Mapping[str, str] = {"bare": INSTRUCTION}
        self.items: Sequence[Item] = [
            Item(id=q.id, question=q.text, excluded=q.fault(), excluded_by=q.fault() and "gradable")
            for _, q in sorted(self.questions.items(), key=lambda pair: _natural(pair[0]))
        ]
        self.version = version_of([(self.questions[item.id].identity(), not item.excluded) for item in self.items])
        self._commonest = {
            kind: Counter(q.answer for q in self.questions.values() if _kind(q) == kind).most_common(1)[0][0]
            for kind in set(map(_kind, self.questions.values()))
        }

    def corrected(self, texts: Mapping[str, str], answers: Mapping[str, str]) -> "Quiz":
        """Return the quiz with these wordings and keys, by id. A corrected key replaces all the accepted answers."""
        rekeyed = {id: replace(self.questions[id], answer=answer, also=()) for id, answer in answers.items()}
        return Quiz(self.name, (replace(q, text=texts.get(q.id, q.text)) for q in (self.questions | rekeyed).values()))

    def open(self, item: Item) -> Environment:
        return Asked(self.questions[item.id].prompt(), self.questions[item.id].accepts)

    def mark(self, item: Item, episode: Episode) -> Marking:
        fact = Fact(label=f"The answer is {' or '.join(self.questions[item.id].keys)}", found=episode.reward == 1)
        readable = Measure(value=fact.found or self.questions[item.id].can_read(episode.answer))
        return Marking(score=full_success(episode), measures={"readable answers": readable}, facts=[fact])

    def references(self) -> dict[str, Policy]:
        return {
            "do nothing": do_nothing(),
            "commonest answer": Scripted(lambda e: recite([], self._commonest[_kind(self.questions[e.key])])),
            "oracle": Scripted(lambda episode: recite([], self.questions[episode.key].answer)),
        }


def _kind(question: Question) -> tuple[object, ...]:
    """What a guesser can tell without reading."""
    return question.scoring, question.several, question.options == TRUE_OR_FALSE


def _natural(id: str) -> list[str]:
    """Items go by id, so that reordering a file changes neither the version nor a sample."""
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", id)] + [id]
