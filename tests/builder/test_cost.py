import pytest

from builder.cli.watch import follow
from builder.contest import Contest, read_contest
from builder.contest.cost import estimate
from builder.engine import lifecycle
from builder.engine.estimates import Use, completed
from builder.study.creation import create_run
from students.policies.hosted.spending import Cap, Spend

PROMPT = "x" * 8000  # 2,000 tokens
MODEL = {"base_url": "https://lab.example", "model": "m", "input_price": 10, "output_price": 100}
AUTHOR, PASTED = {"kind": "endpoint", "name": "a"} | MODEL, {"kind": "pasted", "name": "me"}


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"authors": [PASTED]}, None),
        (
            {"authors": [AUTHOR], "drafts": 2, "workbench": {"rounds": 5}},
            "Endpoints should cost $0.36 to $16.58 for authors. The run pauses at its cap of $30.39.",
        ),
        (
            {"authors": [PASTED], "user": MODEL, "students": ["a", "b"], "budgets": [150 * 18, 150 * 118]},
            "Endpoints should cost $12.32 to $1,666.39 for the user. The run pauses at its cap of $1,668.99.",
        ),
        (
            {"authors": [PASTED], "repairs": 0, "inspection": {"cheat": MODEL, "reviewer": MODEL}},
            "Endpoints should cost $0.16 to $24.58: $0.08 to $4.92 for the cheating model, "
            "$0.08 to $19.66 for the reviewer. The run pauses at its cap of $27.18.",
        ),
        (
            {"authors": [PASTED], "judge": MODEL, "draft_only": True},
            "Endpoints should cost $0.00 to $54.58 for the judge. The run pauses at its cap of $57.18. "
            "Every 1,000 episodes cost $10.00 to $90.96 for the judge.",
        ),
        (
            {"authors": [PASTED], "judge": MODEL},
            "Endpoints should cost $5.84 to $107.70 for the judge. The run pauses at its cap of $110.30.",
        ),
        (
            {"authors": [PASTED], "judge": MODEL, "budget": 150 * 68},  # three students, each with 24 held-out episodes
            "Endpoints should cost $3.08 to $82.59 for the judge. The run pauses at its cap of $85.20.",
        ),
        (
            {"authors": [AUTHOR], "repairs": 0},
            "Endpoints should cost $0.18 to $1.62 for authors. The run pauses at its cap of $15.43.",
        ),
        (
            {"authors": [AUTHOR], "environments": 2, "cap": {"cost": 5}},
            "Endpoints should cost $0.36 to $9.91 for authors. The run pauses at its cap of $5.00.",
        ),
        (
            {
                "authors": [AUTHOR, AUTHOR | {"name": "b", "model": "own", "input_price": 0, "output_price": 0}],
                "hosted": [MODEL | {"name": "big"}],
                "golden": [{"name": "supply-chain", "sample": 10}],
                "repairs": 0,
            },
            "Endpoints should cost $0.38 to $13.91: $0.18 to $1.62 for authors, $0.20 to $12.29 for hosted references. "
            "No price is set for own, so tokens are counted there. "
            "The run pauses at its cap of $27.71 or 246,000 tokens with no price.",
        ),
    ],
)
def test_the_estimate_is_a_range_of_dollars(settings, words):
    assert estimate(Contest.model_validate(settings), PROMPT) == words


@pytest.mark.parametrize(
    ("asked", "cap"),
    [
        (Cap(), Cap(cost=3.5, tokens=1100)),  # each is the high estimate and one request
        (Cap(cost=0.1), Cap(cost=0.1, tokens=1100)),
        (Cap(tokens=7), Cap(tokens=7)),  # which holds every token
    ],
)
def test_the_default_cap_leaves_nothing_out(asked, cap):
    priced = Use("judge", "a", Spend(), Spend(50, 3.0), Spend(5, 0.5))
    free = Use("user", "b", Spend(), Spend(1000, 0, 1000), Spend(100, 0, 100))
    assert completed(asked, [priced, free]) == cap


def test_a_preset_in_a_contest_file_gives_prices_for_the_cap_and_the_estimate(tmp_path, capsys):
    text = 'cap.cost = 5\n[[authors]]\nkind = "endpoint"\nname = "a"\npreset = "openai"\nmodel = "gpt-4o"\n'
    (tmp_path / "c.toml").write_text(text)
    run = create_run(read_contest(tmp_path / "c.toml"))  # it is never started
    [stored] = run.settings["authors"]
    assert (stored["api"], stored["input_price"], stored["output_price"]) == ("responses", 2.5, 10)
    assert lifecycle.outlook(run.id)[-1].startswith("Endpoints should cost $0.02 to $0.5")


def test_a_study_states_its_estimate_before_it_starts(monkeypatch, capsys):
    def interrupt(run_id):
        raise KeyboardInterrupt

    monkeypatch.setattr("builder.cli.watch.execute", interrupt)
    study = create_run(Contest(authors=[AUTHOR], budgets=[1000, 2000], repairs=0))
    with pytest.raises(KeyboardInterrupt):
        follow(study.id, {}, as_json=False)
    assert capsys.readouterr().err.count("Endpoints should cost") == 1
