"""What holds for any reply of an author, a reviewer or a paper's writer."""

import textwrap
from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from blocks.support.errors import TeachbackError
from builder.authoring.duels.replies import Plan, plan_faults, read_plan, review_faults
from builder.authoring.replies import extract_module
from builder.curation.outline import read_outline
from tests.builder.curation.paper import reply as draft
from tests.support.modules import LOCKERS

MODULE = LOCKERS.lstrip("\n")
PROSE = st.text(st.characters(exclude_characters="`~<", exclude_categories=["Cs"]), max_size=30)
SAVED = st.sampled_from(
    [
        lambda text: text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(" ", "\N{NO-BREAK SPACE}"),
        lambda text: f"<think>\n```python\nclass Environment: ...\n```\n```json\n{{}}\n```\n</think>\n{text}",
    ]
)
PIECES = ["```", "```json", "~~~", "\n", " ", "{", "}", '"', "<think>", "</think>", "class Environment", "def solve("]
PIECES += [f"<{end}{tag}>" for tag in ("plan", "hint", "feasibility", "verdict") for end in ("", "/")]


@given(PROSE, st.sampled_from(["```", "````", "~~~"]), st.sampled_from(["", "python", " py"]), st.integers(0, 4), SAVED)
def test_a_module_survives_any_fence_and_any_copy(prose, fence, language, indent, saved):
    block = textwrap.indent(f"{fence}{language}\n{MODULE}{fence}", " " * indent)
    assert extract_module(saved(f"{prose}\n{block}\n{prose}")) == MODULE


@given(PROSE, SAVED)
def test_an_outline_survives_any_prose_and_any_copy(prose, saved):
    assert read_outline(saved(f"{prose}\n{draft()}\n{prose}")) == read_outline(draft())


@given(st.tuples(PROSE, PROSE, PROSE), st.permutations(range(3)), PROSE)
def test_a_plans_sections_are_read_in_any_order_and_never_mix(texts, order, prose):
    sections = [f"<{tag}>{text}</{tag}>" for tag, text in zip(("plan", "hint", "feasibility"), texts, strict=True)]
    reply = f"I will use <plan> and <hint>. {prose}" + prose.join(sections[n] for n in order)
    assert read_plan(reply) == Plan(*(text.strip() for text in texts))
    assert len(plan_faults(reply)) == sum(not text.strip() for text in texts)


@given(st.lists(st.sampled_from(["accept", "reject", "not", "or", "Accepted"]), max_size=3), st.sampled_from(" .*\n"))
def test_only_a_plain_accept_passes_review(words, mark):
    faults = review_faults(f"I accept. <verdict>{mark}{' '.join(words)}{mark}</verdict>")
    assert (not faults) == (words in (["accept"], ["Accepted"]))


@given(st.lists(st.sampled_from(PIECES) | PROSE, min_size=6).map("".join))
def test_any_text_is_read_or_refused(reply):
    if module := extract_module(reply):
        assert "class Environment" in module
    assert all(section in reply for section in vars(read_plan(reply)).values())
    assert review_faults(reply)
    with suppress(TeachbackError):
        read_outline(reply)
        raise AssertionError("Noise passed for an outline.")
