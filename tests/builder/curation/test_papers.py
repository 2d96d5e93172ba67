import pytest

from blocks.support.errors import TeachbackError
from builder.curation.papers import Paper, read_paper, split
from golden.catalog.origins import Rule
from tests.builder.curation.paper import LOOK, write_pdf


def locate(text, passage):
    return Paper(text).locate(Rule(rule="", passage=passage))


def test_a_passage_is_found_across_a_pdfs_lines_with_its_page(tmp_path):
    found = locate(read_paper(write_pdf(tmp_path / "paper.pdf")), LOOK)
    assert (found.passage, found.page) == (LOOK, 2)
    assert found.before.endswith("Scoring ")


def test_typesetting_does_not_hide_a_passage():
    text = "> The agent’s ﬁnal an-\nswer is *veriﬁed*\n> against the database."
    assert locate(text, "the agent's final answer is verified against the database")


@pytest.mark.parametrize(
    "passage",
    [
        "A refund is allowed when the delay is > 15 hours",
        "A refund is allowed when the delay is < 1.5 hours",
        "A refund is not allowed when the delay is > 1.5 hours",
        "A refund is allowed ... the delay is > 1.5 hours",
        "A refund",
    ],
)
def test_a_changed_or_tiny_passage_is_not_found(passage):
    text = "A refund is allowed when the delay is > 1.5 hours."
    assert locate(text, text)
    assert locate(text, passage) is None


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: write_pdf(path, ["", ""]), "If it is a scan, run OCR"),
        (lambda path: write_pdf(path, password="secret"), "needs a password"),
        (lambda path: path.write_bytes(write_pdf(path).read_bytes()[:300]), "cannot be read as a PDF"),
        (lambda path: None, "Cannot read"),
    ],
)
def test_an_unreadable_pdf_says_why(tmp_path, make, message):
    make(tmp_path / "paper.pdf")
    with pytest.raises(TeachbackError, match=message):
        read_paper(tmp_path / "paper.pdf")


def test_parts_fit_and_lose_nothing():
    text = "short line\n" * 40 + "語" * 900 + "\n" + "one long line " * 200
    parts = split(text, 500)
    assert max(len(part.encode()) for part in parts) <= 500
    assert "".join("".join(parts).split()) == "".join(text.split())
