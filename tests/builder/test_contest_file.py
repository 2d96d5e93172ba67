import re
from pathlib import Path

import pytest

from blocks.support.errors import TeachbackError
from builder.authoring.settings import EndpointAuthor
from builder.contest import REMOVED_KEYS, read_contest
from builder.study.creation import create_run

DOCS = Path(__file__).parents[2] / "docs"
AUTHOR = '[[authors]]\nkind = "pasted"\nname = "me"\n'


def test_the_documented_contest_starts_with_two_hosted_authors_and_qwen3():
    contest = read_contest(DOCS / "two-hosted-authors.toml")
    assert [type(author) for author in contest.authors] == [EndpointAuthor] * 2
    run = create_run(contest.model_copy(update={"golden": contest.golden[:1]}))
    assert "The student is Qwen/Qwen3-8B." in run.spec


def test_the_manual_names_every_setting():
    schema, manual = (
        read_contest(DOCS / "two-hosted-authors.toml").model_json_schema(),
        " ".join((DOCS / f"{page}.md").read_text() for page in ("contests", "hosted-models", "studies", "tinker")),
    )
    keys = {key for model in (schema, *schema["$defs"].values()) for key in model["properties"]}
    assert keys - set(re.findall(r"\w+", " ".join(re.findall(r"(?s)```.*?```|`[^`]+`", manual)))) == set()


def test_the_changelog_names_every_removed_key():
    changelog = (DOCS.parent / "CHANGELOG.md").read_text()
    assert [key for key in REMOVED_KEYS if f"`{key}`" not in changelog] == []


def test_paths_are_relative_to_the_file_however_it_was_saved(tmp_path):
    text = 'golden = ["supply-chain"]\n[[authors]]\nkind = "file"\nname = "a"\npath = "a.md"\n'
    (tmp_path / "c.toml").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert read_contest(tmp_path / "c.toml").authors[0].paths == (tmp_path / "a.md",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed = 1\n" + AUTHOR, "Did you mean 'seeds'"),
        (AUTHOR + "[recipe]\nrnak = 4", "recipe: unknown key 'rnak'. Did you mean 'rank'"),
        ("keep_spec = true\nfull_contract = false\n" + AUTHOR, "full_contract has been removed. Delete.*keep_spec has"),
        (AUTHOR + "[recipe]\nbudget_share = 0.5", "recipe.budget_share has been removed. Delete it, and set budget"),
        ("recipe = 3\n" + AUTHOR, "recipe: it must be a table"),
        ("name = \n", "line 1"),
        ("", "authors: it is missing"),
        (AUTHOR * 2, "appears twice"),
        (AUTHOR.replace('"me"', '"baseline"'), "reserved"),
        (AUTHOR + '[inspection]\noverride = ["loads"]', "not a check that can be overridden"),
        ('project = "order_desk"\n' + AUTHOR, "Did you mean 'order-desk'"),
        ('golden = ["supchain-bench"]\n' + AUTHOR, "supchain-bench is not installed"),
        ('golden = [{name = "supply-chain", track = "ReAct"}]\n' + AUTHOR, "Did you mean 'react'"),
        ('[[authors]]\nkind = "file"\nname = "a"\npath = "gone.md"', "Cannot read .*gone.md"),
        ('project = "word-game"\n' + AUTHOR + "[controls]\npositive = true", "positive control only"),
        ('method = "warm_start"\n' + AUTHOR + "[controls]\nshuffled_rewards = true", "never reads the reward"),
        (
            'cap.cost = 1\n[[authors]]\nkind = "endpoint"\nname = "a"\nmodel = "m"\nbase_url = "http://127.0.0.1"',
            "needs input_price",
        ),
    ],
)
def test_a_bad_contest_is_refused_before_it_starts(tmp_path, text, message):
    (tmp_path / "c.toml").write_text(text)
    with pytest.raises(TeachbackError, match=message):
        create_run(read_contest(tmp_path / "c.toml"))


def test_what_tinker_cannot_do_is_refused_before_any_author_is_asked(tmp_path):
    settings = 'method = "warm_start_branching"\ndecoding = { constrained = false }\ntinker = {}\n'
    (path := tmp_path / "contest.toml").write_text(settings + AUTHOR)
    with pytest.raises(TeachbackError, match="a warm start and GRPO, and no other"):
        create_run(read_contest(path))
