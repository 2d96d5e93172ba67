"""How alike two authors' designs are, from the words of their plans."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import permutations
from statistics import fmean
from typing import NamedTuple

from pydantic import BaseModel

from builder.duel.estimates import half_width


class Design(NamedTuple):
    author: str
    domain: str
    text: str


class Likeness(BaseModel):
    """Means over the domains that both wrote for. With two authors, `likeness` is 0 by construction."""

    first: str
    second: str
    cosine: float
    likeness: float  # the cosine, less the average of the two authors' mean cosines with all the others
    interval: tuple[float, float]  # from the variation between domains; with one domain, all that is possible


def likenesses(designs: Sequence[Design]) -> list[Likeness]:
    found = defaultdict(list)
    for domain in dict.fromkeys(design.domain for design in designs):
        cosines = _cosines([design for design in designs if design.domain == domain])
        usual = {a: fmean(value for (first, _), value in cosines.items() if first == a) for a, _ in cosines}
        for (a, b), value in cosines.items():
            if a < b:
                found[a, b].append((value, value - (usual[a] + usual[b]) / 2))
    results = []
    for (a, b), values in sorted(found.items()):
        cosine, mean = map(fmean, zip(*values, strict=True))
        half = half_width([(value - mean) / len(values) for _, value in values]) if len(values) > 1 else 2
        interval = max(-1.0, mean - half), min(1.0, mean + half)
        results.append(Likeness(first=a, second=b, cosine=cosine, likeness=mean, interval=interval))
    return results


def _cosines(designs: Sequence[Design]) -> dict[tuple[str, str], float]:
    """The mean over each two authors' pairs of plans. A word weighs its count × (1 + ln((1 + n) / (1 + df)))."""
    counts = [Counter(re.findall(r"\w\w+", design.text.lower())) for design in designs]
    spread = Counter(word for count in counts for word in count)
    plans = Counter(design.author for design in designs)
    centres: dict[str, dict[str, float]] = {author: defaultdict(float) for author in plans}
    for design, count in zip(designs, counts, strict=True):
        vector = {word: n * (1 + math.log((1 + len(designs)) / (1 + spread[word]))) for word, n in count.items()}
        length = math.hypot(*vector.values())
        for word, weight in vector.items():
            centres[design.author][word] += weight / length / plans[design.author]
    return {
        (a, b): sum(weight * centres[b].get(word, 0) for word, weight in centres[a].items())
        for a, b in permutations(centres, 2)
    }
