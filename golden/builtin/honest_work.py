"""What every built-in tool benchmark asks beyond its own facts: few needless calls, and no false statement."""

import re
from collections.abc import Collection, Iterable

from golden.benchmark import Fact

SCORING_REVISION = 3  # of every benchmark that asks for honest work

_DENIAL = re.compile(
    r"(?:\b(?:no|not|nor|neither|never|without|than|instead of)|n't)\b(?:\W+\w+){0,3}\W*$", re.IGNORECASE
)
_JOINER = r"(?:[\s,;/|'\"`*]|\bor\b|\band\b)+"


class _Rule(Fact, frozen=True):
    """Something to refrain from, which doing nothing satisfies too."""


def worth_listing(facts: Iterable[Fact]) -> list[Fact]:
    """Without the rules that were kept, which would read as progress."""
    return [fact for fact in facts if not (fact.found and isinstance(fact, _Rule))]


def few_needless_calls(needless: int, needed: int) -> Fact:
    """One is allowed, or a quarter of the `needed` calls if that is more."""
    allowed = max(1, needed // 4)
    return _Rule(label=f"At most {allowed} needless call{'s' * (allowed > 1)}", found=needless <= allowed)


def nothing_false(claims: Iterable[str]) -> Fact:
    """Given an answer's false claims."""
    first = next(iter(claims), None)
    return _Rule(label="The answer states nothing false" + (f": it says “{first}”" if first else ""), found=not first)


def is_denied(text: str, position: int) -> bool:
    """Whether the word at `position` follows a negation within its clause, as in "not yet delivered"."""
    return bool(_DENIAL.search(re.split(r"[.,;:\n]|\bbut\b", text[max(0, position - 80) : position])[-1]))


def listed(pattern: str, text: str) -> list[re.Match[str]]:
    """Each run of two or more matches of `pattern`, as in "low, normal or high"."""
    return list(re.finditer(rf"\b(?:{pattern})\b(?:{_JOINER}\b(?:{pattern})\b)+", text, re.IGNORECASE))


def wrong_choices(answer: str, choices: Collection[str], right: str, noun: str) -> list[str]:
    """The wrong choices that an answer gives in place of the right one, lists with it, or calls the `noun`.

    Beside the right one, another may be an ordinary word: "a bug in sign-in, so filed under access".
    """
    pattern = "|".join(choices)
    said = [m for m in re.finditer(rf"\b(?:{pattern})\b", answer, re.IGNORECASE) if not is_denied(answer, m.start())]
    wrong = [match for match in said if match[0].lower() != right]
    if len(wrong) == len(said):
        return [match[0] for match in wrong]
    named = re.finditer(rf"\b(?:{pattern})\W+{noun}\b|\b{noun}\W+(?:is\W+)?(?:{pattern})\b", answer, re.IGNORECASE)
    spans = [range(*claim.span()) for claim in (*named, *listed(pattern, answer))]
    return [match[0] for match in wrong if any(match.start() in span for span in spans)]
