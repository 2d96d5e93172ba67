"""A contest's result page, in HTML and in the terminal, and the truth of its sentences."""

import random
import re
from importlib.resources import files
from itertools import combinations, pairwise

import pytest

from builder.cli.reports import print_document
from builder.contest.contrasts import Contrast
from builder.contest.named import subject
from builder.engine.benchmarks import catalog
from builder.engine.execution import execute
from builder.engine.formats import to_text
from builder.reports import html, wording
from builder.reports.answer import answer
from builder.reports.document import Plot, Series
from builder.reports.figures import Gains, percent_level, whole_points
from builder.reports.model import Explanation, Report
from builder.reports.plots import BOTTOM, LINE, arranged
from builder.reports.report import report
from builder.study.creation import create_run
from golden.catalog.adding import Options
from golden.statistics import Comparison
from tests.support.contests import tiny_contest
from tests.support.modules import lockers

DEMO = Report.model_validate_json(files("builder.contest").joinpath("demo-report.json").read_bytes())


def test_a_real_winner_has_one_row_for_each_environment_and_the_rest_is_folded(capsys):
    page = DEMO._repr_html_()
    unfolded = page[page.index("</style>") : page.index("<details>")]
    assert "clearly taught best" in unfolded and "(96.5% interval)" in unfolded
    assert re.findall(r'<th scope="row">\s*([a-z ]+?)\s*<', unfolded) == ["recorded", "narrowed copy", "placebo"]
    assert unfolded.count('class="dot"') == 9 and "By seed: 95.8%, 100.0%, 100.0%" in unfolded
    assert 'class="second-line" style="left: 12.5%"' in unfolded  # guessing, and not the oracle
    assert "recorded (seed 2)" in page and "teachback " not in re.sub(r"<style>.*</style>", "", page, flags=re.S)

    print_document(DEMO.document(), folded=False)
    shown = capsys.readouterr().out
    assert re.search(r"narrowed copy +\|·:·+●·+ +58\.3% +\+58\.3 \(\+41\.7 to \+74\.9\) +better", shown)
    assert "seed 0" not in shown and "What to change" in shown and len(shown.splitlines()) <= 24


def judged(draw, **details):
    gain, half = draw.uniform(-0.4, 0.6), draw.choice([0.05, 0.2, 0.5])
    verdict = "better" if gain > half else "worse" if gain < -half else "inconclusive"
    withheld = verdict == "inconclusive" and draw.random() < 0.1
    figures = {"gain": gain, "interval": (gain - half, gain + half), "verdict": verdict, "withheld": withheld}
    return Contrast(golden="deliveries", about="students", level=draw.choice([0.95, 0.9875]), **figures | details)


def test_no_sentence_of_the_answer_is_false_of_its_figures():
    draw, met = random.Random(0), set()
    outcomes = ["transferred", "learnt_nothing", "no_transfer", "format_only", "too_few_questions"]
    for _ in range(1500):
        names = ["Ann", "Bob", "Cy"][: draw.randint(1, 3)]
        arms = {name: judged(draw, first=name, second="baseline") for name in names}
        pairs = [judged(draw, first=a, second=b) for a, b in combinations(names, 2)]
        over = {name: judged(draw, first=name, second="placebo") for name in names}
        why = {name: draw.choices(outcomes, [9, 4, 4, 1, 1], k=2) for name in names}
        rows = [
            DEMO.leaderboard[0].model_copy(update={"author": name, "explanation": Explanation(outcome=one, text="")})
            for name in names
            for one in why[name]
        ]
        figures = {"arms": list(arms.values()), "comparisons": pairs, "over_placebo": list(over.values())}
        said = answer(DEMO.model_copy(update=figures | {"leaderboard": rows}), "deliveries", names)
        opening = said.partition(" Training on ")[0]
        best = arms[re.search("|".join(names), opening)[0]]
        ahead, verdicts = best.gain == max(a.gain for a in arms.values()), {a.verdict for a in arms.values()}
        wins = [
            c.verdict == ("better" if c.first == best.first else "worse")
            for c in pairs
            if best.first in (c.first, c.second)
        ]
        claims = {
            "Nobody clearly beat": "better" not in verdicts,
            "clearly worse": verdicts == {"worse"},
            "clearly taught best": best.verdict == "better" and all(wins),
            "clearly improved": best.verdict == "better",
            "not clearly ahead": not all(wins),
            " leads ": ahead,
            "came nearest": ahead,
            "is ahead so far": ahead,
            "leave no verdict": best.withheld,
            "carried over": best.verdict == "better" and set(why[best.first]) == {"transferred"},
            "learnt nothing": best.verdict != "better" and set(why[best.first]) == {"learnt_nothing"},
            "did not carry over": best.verdict != "better" and set(why[best.first]) == {"no_transfer"},
            "so the gain is": best.verdict == over[best.first].verdict == "better",
        }
        met |= (made := {words for words in claims if words in opening})
        assert all(claims[words] for words in made), said
        assert f"{percent_level(best.level)} interval" in opening
        assert all(
            (f"Training on {n} made" in said) == (a.verdict == "worse") for n, a in arms.items() if a is not best
        )

        conclusion = wording.conclusion(list(arms.values()), pairs, list(over.values()))
        winners = re.findall("|".join(names), " ".join(re.findall(r"raining on ([A-Za-z, ]+?) beat the", conclusion)))
        assert sorted(winners) == [name for name in names if arms[name].verdict == "better"], conclusion
    assert met == claims.keys()


@pytest.mark.parametrize("rewarded", [None, "GRPO"])
@pytest.mark.parametrize("gain", [-0.2, 0])
def test_no_gain_is_credited_to_a_phase_when_there_is_none(rewarded, gain):
    added = Comparison(gain=0, interval=(-0.3, 0.3), verdict="inconclusive", questions=12)
    for over in (None, added if rewarded else None):
        changes = {"gain": gain, "reward_phase": rewarded, "over_warm_start": over, "after": {"warm start": 0}}
        assert "gain" not in wording.phases([DEMO.learning[0].model_copy(update=changes)])


def test_intervals_of_different_levels_each_name_their_own():
    draw = random.Random(0)
    first, second = (judged(draw, first="a", second="b").model_copy(update={"level": n}) for n in (0.95, 0.9875))
    assert "98.75%" in Gains([second]).heading and "%" not in Gains([first, second]).heading
    assert Gains([first, second]).cell(second).detail.endswith(" at 98.75%")


def test_a_plots_legend_has_a_line_for_each_name_below_its_axis():
    series = [Series(f"<an author with a very long name, number {n}>" * 2, [(400, 0.1, (0, 0.2))], n) for n in range(9)]
    image = arranged([plot := Plot("Gains", ("A title",), "Tokens", series, joined=True)] * 3)
    first, _, below = image.panels
    assert all(b - a >= LINE for a, b in pairwise([BOTTOM + 36, *first.legend, below.top]))
    names = re.findall(r'<text x="68"[^>]*>(.*?)</text>', html.svg([plot]))
    assert len(set(names)) == 9 and all(name.startswith("&lt;") and len(name) < 60 for name in names)


def test_scores_are_split_by_task_block_on_held_out_seeds_and_on_an_exam(tmp_path, tiny_llama, played):
    assert (
        '"Solve a word problem"' in subject("calculator").prompt() and "task_block" not in subject("returns").prompt()
    )
    named = "    def task_block(self):\n        return 'Low' if self.wanted < 'L55' else 'High'\n\n    def task(self)"
    (tmp_path / "exam.py").write_text(lockers("    def task(self)", named, "What is in", "Name the thing in"))
    catalog().add("exam", tmp_path / "exam.py", Options(size=8))
    contest = tiny_contest(tmp_path, tiny_llama, method="warm_start", budget=40, golden=["exam"], recipe={})
    (tmp_path / "reply.md").write_text(lockers("    def task(self)", named))
    execute(run_id := create_run(contest).id)
    [found] = report(run_id).diagnoses
    for kinds, total in ((found.own.kinds, 12), (found.golden_tasks["exam"], 8)):
        assert ({kind.name for kind in kinds}, sum(kind.episodes for kind in kinds)) == ({"Low", "High"}, total)
    assert "Tasks (exam)" in to_text(run_id, "html")


def test_one_point_is_singular():
    assert list(map(whole_points, (0.012, -0.008, 0, 0.11))) == ["+1 point", "−1 point", "+0 points", "+11 points"]
