"""Only real work earns: the facts, few needless calls, and an answer with nothing false."""

import itertools
import random

import pytest

from golden.benchmark import verified
from golden.builtin.drawn.parcels import deliveries
from golden.builtin.drawn.tickets import help_desk
from golden.builtin.drawn.word_game import marks, secret_word
from golden.builtin.orders import supchain
from golden.builtin.orders.claims import false_claims
from golden.builtin.orders.desk import UPSTREAM
from golden.builtin.orders.generated import supply_chain
from golden.builtin.orders.tools import FulfillmentOrder, Tables, TradeOrder, WarehouseOrder
from golden.catalog.origins import GENERATED
from golden.catalog.verification import play, reference_scores
from students.policies.scripted import Scripted, recite
from students.types import Call
from tests.golden.test_built_in import call, reference, score

TABLES = Tables(
    {"T1": TradeOrder(None, ["FO1", "FO2"])},
    {
        "FO1": FulfillmentOrder("CANCELLED", {"WO1": WarehouseOrder("PACKED")}, "BUYER", ("CHANGED_MIND", "No need.")),
        "FO2": FulfillmentOrder("", {"WO2": WarehouseOrder("IN_TRANSIT"), "WO3": WarehouseOrder("PACKING")}),
    },
)


def assert_only_the_oracle_earns(benchmark):
    scores = reference_scores(benchmark)
    assert scores.pop("oracle") == 1
    assert scores.keys() == {"do nothing", "call everything", "guess", "list every answer"}
    assert max(scores.values()) <= 0.1


@pytest.mark.parametrize("name", GENERATED)
def test_policies_that_ignore_the_task_score_a_tenth_at_most(name):
    assert_only_the_oracle_earns(GENERATED[name](0))


def test_so_too_on_supchain_bench(supchain_data):
    assert_only_the_oracle_earns(supchain.load(supchain_data))


@pytest.mark.parametrize("make", [help_desk, deliveries])
@pytest.mark.parametrize("seed", [0, 5])
def test_no_fixed_guess_reaches_a_tenth(make, seed):
    answers = sorted(
        str(list(reference(make(seed), item).calls[-1].arguments.values())[1:]) for item in make(seed).items
    )
    assert max(len(list(same)) for _, same in itertools.groupby(answers)) < len(answers) / 10


def test_the_host_of_the_word_game_never_lies_and_any_sound_player_wins():
    draw = random.Random(0)

    def sound(episode):
        words = (yield Call(name="list_words"))["words"]
        while (got := (yield call("guess", word=(word := draw.choice(words))))["marks"]) != "GGGGG":
            words = [other for other in words if marks(word, other) == got]
        return word

    assert {play(secret_word(), item, Scripted(sound))[1] for item in secret_word().items} == {1}


@pytest.mark.parametrize(
    "answer",
    [
        "Done.",
        "FO1 cancelled by BUYER (CHANGED_MIND): WO1 packing_done. FO2 in_transit: WO2 in_transit.",
        "**FO1** was canceled by the buyer, though its warehouse order WO1 is still 'packing done'.",
        "WO3, under FO2, is packing in progress. WO3 of FO2 is packing_in_progress, and has no error.",
        "WO2 is not yet delivered. FO2 will be delivered once all parcels are.",
        "| WO2 | in_transit | error: null |\nWO3 error code: none",
        "Although WO3 lags, the fulfillment order is IN_TRANSIT.",
        "It was cancelled by the buyer, not by the seller.",
    ],
)
def test_true_answers_pass_as_models_write_them(answer):
    assert list(false_claims(answer, "What of T1?", TABLES)) == []


@pytest.mark.parametrize(
    "answer",
    [
        "WO2 is delivered.",
        "WO2: packing_in_progress, WO3: in_transit",
        "WO2 and WO3 are both in transit.",
        "| WO1 | **error** |",
        "FO1 was cancelled by the seller.",
        "WO4 is in_transit.",
        "Everything was delivered.",
        "WO2 could be in_transit, dispatched or delivered.",
        "FO1 stopped with OUT_OF_STOCK.",
    ],
)
def test_false_answers_are_caught(answer):
    assert list(false_claims(answer, "What of T1?", TABLES))


def test_an_order_needs_few_needless_calls_and_a_true_answer_while_upstreams_score_is_unmoved():
    benchmark = supply_chain()
    item = next(item for item in verified(benchmark) if len(reference(benchmark, item).calls) == 4)
    good = reference(benchmark, item)
    details = [
        Call(name="get_warehouse_error_details", arguments=c.arguments) for c in good.calls if len(c.arguments) == 2
    ]
    for calls, answer, earned in (
        (good.calls + details, good.answer, 1),  # as the published procedure has it
        (good.calls + good.calls[-1:], good.answer, 1),
        (good.calls + good.calls[-1:] * 2, good.answer, 0),
        (good.calls + [call("no_such_tool")] * 2, good.answer, 0),
        (good.calls, "WO1 is delivered.", 0),
    ):
        episode, got = play(benchmark, item, Scripted(lambda _, calls=calls, answer=answer: recite(calls, answer)))
        assert (got, benchmark.mark(item, episode).measures[UPSTREAM].value) == (earned, 1)


def test_a_ticket_needs_few_needless_calls_and_a_true_answer():
    benchmark = help_desk()
    item = next(item for item in benchmark.items if "access with low" in reference(benchmark, item).answer)
    calls = reference(benchmark, item).calls
    for answer in ("Filed.", "A bug in sign-in, so it went to access, not billing, at low priority."):
        assert score(benchmark, item, calls[:1] + calls, answer) == 1
    for answer in (
        "Filed in billing.",
        "It is in access or bug.",
        "A low plan, so access with high priority.",
        "TK1 filed.",
    ):
        assert score(benchmark, item, calls, answer) == 0
    assert score(benchmark, item, calls[:2] + calls) == 0
