"""GSM8K's test set, by Karl Cobbe and others at OpenAI (arXiv 2110.14168), under the MIT licence."""

from pathlib import Path

from blocks.support.files import read_json_lines, read_text
from golden.catalog.storage import gather, require_hashes, staging
from golden.quiz.benchmark import Question, Quiz, default_id

NAME, FILE = "gsm8k", "test.jsonl"
COMMIT = "3101c7d5072418e28b9008a6636bde82a006892c"
UPSTREAM = f"https://raw.githubusercontent.com/openai/grade-school-math/{COMMIT}/grade_school_math/data"
SHA256 = {FILE: "3730d312f6e3440559ace48831e51066acaca737f6eabec99bccb9e4b3c39d14"}


def install(folder: Path, source: Path | None = None, upstream: str = UPSTREAM) -> None:
    """Put the file in `folder` from a download, or from `source`: the file, or a folder or zip that holds it."""
    with staging(folder) as staged:
        if source and source.is_file() and source.suffix != ".zip":
            (staged / FILE).write_text(read_text(source), encoding="utf-8")
        else:
            gather([FILE], staged, source, upstream)
        require_hashes(staged, SHA256, "To use other questions, add them under another name.")


def load(folder: Path) -> Quiz:
    return Quiz(NAME, (_question(line) for _, line in read_json_lines(folder / FILE)))


def _question(line: dict[str, str]) -> Question:
    text = line["question"].replace("\N{NO-BREAK SPACE}", " ").strip()
    return Question(
        default_id(text, {}), text, line["answer"].rpartition("####")[2].strip().replace(",", ""), "numeric"
    )
