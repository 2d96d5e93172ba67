"""A paper's text: reading it, cutting it to fit a model, and finding a quoted passage in it."""

import io
import logging
import textwrap
import unicodedata
from functools import cached_property
from pathlib import Path

from blocks.support.errors import TeachbackError
from blocks.support.files import MAX_FILE_BYTES, read_text
from golden.catalog.origins import Rule

SUFFIXES = (".pdf", ".md", ".markdown", ".txt", ".tex")
PAGE_BREAK = "\f"
FEWEST_LETTERS = 200
SHORTEST_PASSAGE = 25  # letters and digits; less could be found in any paper
AROUND = 160  # characters shown on each side of a passage


def read_paper(path: Path) -> str:
    if path.suffix.lower() not in SUFFIXES:
        raise TeachbackError(f"{path} is not a PDF, Markdown or text file ({', '.join(SUFFIXES)}).")
    is_pdf = path.suffix.lower() == ".pdf"
    text = PAGE_BREAK.join(_pages(path)) if is_pdf else read_text(path)
    if sum(map(str.isalpha, text)) < FEWEST_LETTERS:
        advice = "If it is a scan, run OCR on it first, or give" if is_pdf else "Give"
        raise TeachbackError(f"{path} has little or no text. {advice} the whole paper as Markdown or text.")
    return text.encode(errors="replace").decode()  # a PDF's font may map to half a surrogate pair


def split(text: str, room: int) -> list[str]:
    """Parts of at most `room` bytes, cut between lines."""
    parts, used = [""], 0
    for line in text.splitlines():
        for piece in [line] if len(line.encode()) < room else textwrap.wrap(line, room // 5):
            size = len(piece.encode()) + 1
            if used + size > room:
                parts, used = [*parts, ""], 0
            parts[-1] += f"{piece}\n"
            used += size
    return parts


class Paper:
    """Passages match by letters, digits and signs of comparison, since a PDF breaks lines, words and ligatures."""

    def __init__(self, text: str) -> None:
        self.text = text

    def locate(self, rule: Rule) -> Rule | None:
        """The rule with its passage as the paper has it, and its place. None if the paper does not say that."""
        wanted, (letters, places) = _letters(rule.passage)[0], self._index
        if len(wanted) < SHORTEST_PASSAGE or (found := letters.find(wanted)) < 0:
            return None
        start, end = places[found], places[found + len(wanted) - 1] + 1
        spans = {"before": (max(0, start - AROUND), start), "passage": (start, end), "after": (end, end + AROUND)}
        shown = {name: self.text[a:b].replace("\n", " ").replace(PAGE_BREAK, " ") for name, (a, b) in spans.items()}
        page = self.text.count(PAGE_BREAK, 0, start) + 1 if PAGE_BREAK in self.text else None
        return rule.model_copy(update=shown | {"page": page})

    @cached_property
    def _index(self) -> tuple[str, list[int]]:
        return _letters(self.text)


def _letters(text: str) -> tuple[str, list[int]]:
    """What is compared, and where in `text` each character of it stands."""
    kept = [
        (letter, place)
        for place, character in enumerate(text)
        for letter in unicodedata.normalize("NFKD", character).casefold()
        if letter.isalnum() or letter in "<≤≥%" or _inside_number(text, place) or _compares(text, place)
    ]
    return "".join(letter for letter, _ in kept), [place for _, place in kept]


def _inside_number(text: str, place: int) -> bool:
    return text[place] == "." and text[place - 1 : place].isdigit() and text[place + 1 : place + 2].isdigit()


def _compares(text: str, place: int) -> bool:
    """At the start of a line, > is Markdown's mark for a quotation."""
    return text[place] == ">" and text[place - 1 : place] not in ("", "\n")


def _pages(path: Path) -> list[str]:
    from pypdf import PdfReader
    from pypdf.errors import FileNotDecryptedError

    logging.getLogger("pypdf").setLevel(logging.ERROR)  # it remarks on every flaw that it gets past
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise TeachbackError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 10**6} MB.")
        content = path.read_bytes()
    except OSError as error:
        raise TeachbackError(f"Cannot read {path}: {error.strerror}.") from error
    try:
        return [page.extract_text().replace(PAGE_BREAK, "\n") for page in PdfReader(io.BytesIO(content)).pages]
    except FileNotDecryptedError as error:
        raise TeachbackError(f"{path} needs a password. Save a copy without one.") from error
    except Exception as error:  # a damaged file can raise nearly anything in the parser
        raise TeachbackError(f"{path} cannot be read as a PDF: {error}.") from error
