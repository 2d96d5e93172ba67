"""Choosing one scoring for all the keys of a file, and putting them in the form that it reads."""

import re
from collections.abc import Sequence

from golden.quiz.answers import TRUE_OR_FALSE, plain
from golden.quiz.benchmark import PLAIN_NUMBER, Scoring
from golden.quiz.final import boxes

_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
# Only the user can tell a thousands comma from a decimal one, and a thousands space from one between two numbers.
_TWO_WAYS = re.compile(r"-?(?:\d+,\d+|[1-9]\d{0,2}(?:\s\d{3})+)")
_MATHEMATICAL = re.compile(
    r"\\(?:[a-z]{2,}|!)|[\^√π]|\A-?\d+/\d+\Z|\A[(\[{]?-?[\d.]+(?:, ?-?[\d.]+)+[)\]}]?\Z|\A-?\d+(?:_\d+|[a-z])\Z"
    r"|\A(?!.*[A-Za-z]{3}).*\w ?[+=] ?-?\w|\A-?\d*[a-z]? ?- ?\d*[a-z]\Z"
)


def read_keys(keys: Sequence[Sequence[str]], scoring: Scoring | None = None) -> tuple[Scoring, list[tuple[str, ...]]]:
    """Return the scoring of a file's questions, and each question's accepted answers as that scoring reads them.

    `keys` has the accepted answers of each question. The scoring is inferred from all of them, unless it is given.
    """
    results = [[_result(key) for key in accepted] for accepted in keys]
    scoring = scoring or _inferred([key for accepted in results for key in accepted])
    form = {"numeric": _number, "math": lambda key: re.sub(r"\A\$(.+)\$\Z", r"\1", key)}.get(scoring, str)
    return scoring, [tuple(dict.fromkeys(map(form, accepted))) for accepted in results]


def _inferred(keys: Sequence[str]) -> Scoring:
    if all(plain(key) in TRUE_OR_FALSE for key in keys):
        return "choice"
    others = [key for key in keys if not PLAIN_NUMBER.fullmatch(_number(key)) and not _TWO_WAYS.fullmatch(key)]
    if not others:
        return "numeric"
    return "math" if sum(not _MATHEMATICAL.search(key) for key in others) < len(keys) / 2 else "exact"


def _result(key: str) -> str:
    """Cut a worked solution down to its result: what follows `####`, or is boxed."""
    _, marked, result = key.rpartition("####")
    if not marked and not (boxed := boxes(key)):
        return key.strip()
    result = (result if marked else boxed[-1][1]).strip()
    return result.replace(",", "") if _THOUSANDS.fullmatch(result) else result


def _number(key: str) -> str:
    """Take a number's currency, percent sign and thousands commas off. Any other key is returned as it is."""
    bare = re.sub(r"\A(-?)[$€£¥₹] ?|\s*%\Z", r"\1", key.translate(str.maketrans("−－．", "--.")))
    if _THOUSANDS.fullmatch(bare) and (key[:1] in "$£" or bare.count(",") > 1 or "." in bare):
        bare = bare.replace(",", "")
    return bare if PLAIN_NUMBER.fullmatch(bare) else key
