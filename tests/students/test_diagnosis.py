import pytest

from students.diagnosis import diagnose, for_author, group_mistakes
from students.environments.authored import assignments
from students.environments.contract import load
from students.loop import play_all
from students.policies.scripted import do_nothing
from students.types import Call, Episode, Limits, Turn
from tests.benchmarks.diagnosis import NAMED_AS, diagnosed_copies
from tests.support.modules import LOCKERS, graded_by

LOOK, BOOK = Call(name="look", arguments={"id": 1}), Call(name="book", arguments={"id": 1, "by": "van"})


def episode(*calls, ending="answered", reward=0.0):
    turns = [Turn(calls=list(calls)), Turn(text="No.", cut_off=ending == "out_of_tokens")]
    return Episode(key="1", task="Send 1.", turns=turns, answer="No.", ending=ending, reward=reward)


@pytest.mark.parametrize(
    ("played", "kind", "words"),
    [
        (episode(LOOK, Call(name="", fault="A bracket is open.")), "unreadable_call", "A bracket is open."),
        (episode(LOOK, Call(name="cancel")), "wrong_tool", "cancel for book"),
        (episode(LOOK, Call(name="book", arguments={"id": 1, "by": "bike"})), "wrong_argument", "the by of book"),
        (episode(Call(name="book", arguments={"id": 1, "by": "bike"})), "missing_lookup", "look(id=1) first"),
        (episode(LOOK), "missing_lookup", "answered without book("),
        (episode(BOOK, LOOK), "wrong_answer", "answered “No.”"),
        (episode(LOOK, LOOK, LOOK, ending="stuck"), "no_stop", "went on to look(id=1)"),
        (episode(LOOK, BOOK, BOOK), "no_stop", "went on to book("),
        (episode(LOOK, BOOK, ending="out_of_tokens"), "no_stop", "wrote until it was cut off"),
        (episode(Call(name="send"), ending="out_of_tokens", reward=1.0), "no_stop", "wrote until it was cut off"),
    ],
)
def test_a_mistake_is_the_first_wrong_step(played, kind, words):
    right = episode(LOOK, BOOK, reward=1.0)
    [mistake] = group_mistakes([played, played, right], {"1": right})
    assert (mistake.kind, mistake.count) == (kind, 2) and mistake.summary.startswith("2 of 3 episodes")
    assert words in mistake.summary + mistake.example


def test_an_author_is_told_of_flaws_and_mistakes_and_never_to_train_longer():
    played = list(play_all(assignments(sound := load(LOCKERS), range(4)), do_nothing(), Limits()))
    text = for_author(sound, Limits(), played)
    assert "4 of 4 episodes first went wrong with a call left out: open_locker" in text and "budget" not in text
    assert diagnose(sound, Limits()).flaws == []
    assert "changing the answer still earns" in for_author(load(graded_by("float(looked)")), Limits())


@pytest.mark.parametrize(
    ("curve", "rising"),
    [([n / 20 for n in range(15)], True), ([0, 0.2, 0.4] + [0.5] * 9, False), ([0, 1] * 6, False), ([0, 0.5], False)],
)
def test_only_a_curve_that_still_rises_asks_for_a_larger_budget(curve, rising):
    assert diagnose(None, Limits(), curves=[curve]).still_rising == rising


@pytest.mark.slow
def test_each_planted_flaw_is_named_and_none_in_a_sound_copy():
    found = {rung.flaw: kinds for rung, kinds in diagnosed_copies("ticket-triage-c", 0.9)}
    assert found == {"sound": []} | {flaw: [kind] for flaw, kind in NAMED_AS.items()}
