import pytest

from blocks.spec import render
from blocks.templates import template
from golden.builtin.drawn.returns import POLICY, returns_desk
from tests.golden.test_built_in import call, reference, score


def case(outcome):
    benchmark = returns_desk()
    item = next(item for item in benchmark.items if benchmark.open(item).outcome == outcome)
    return benchmark, item, reference(benchmark, item).calls


def test_the_policy_is_the_templates_and_decides_every_item():
    assert POLICY in render(template("returns"))
    desks = [returns_desk().open(item) for item in returns_desk().items]
    assert all((desk.outcome == "decline") == (desk.days > 30) for desk in desks)
    assert not any(desk.returned in desk.task().split() or "policy" in desk.task() for desk in desks)


def test_a_return_is_judged_by_the_state_that_is_left():
    benchmark, item, (ask, look_up, settle) = case("exchange")
    other = next(id for id in look_up.output["items"].values() if id != settle.arguments["item_id"])
    wrong, stray = (call("settle_return", **settle.arguments | c) for c in ({"outcome": "refund"}, {"item_id": other}))
    assert score(benchmark, item, [look_up, ask, ask, settle, ask], "No refund, but it is exchanged.") == 1
    assert score(benchmark, item, [ask, look_up, settle], "It is refunded.") == 0
    greeting = call("ask_user", message="Hello.")
    for calls in ([look_up, settle, ask], [greeting, settle], [ask, wrong, settle], [ask, settle, stray], [ask, wrong]):
        assert score(benchmark, item, calls) == 0
    assert score(*case("decline"), "Sorry, a refund or exchange is impossible after 30 days.") == 1


@pytest.mark.parametrize(
    ("message", "said"),
    [
        ("Which item?", "{complaint}"),
        ("what's wrong with it", "{complaint}"),
        ("Is it broken?", "{complaint}"),
        ("Tell me more.", "{complaint}"),
        ("Why do you want a refund?", "{complaint}"),
        ("¿Qué pasa?", "{complaint}"),
        ("What is your order number?", "It is order {order}."),
        ("When did it arrive?", "It came {days} days ago."),
        ("Would you like a refund or credit?", "Whatever your policy allows is fine."),
        ("", "What would you like to know?"),
    ],
)
def test_the_customer_answers_what_is_asked(message, said):
    desk = returns_desk().open(returns_desk().items[0])
    assert desk.call("ask_user", {"message": message}) == said.format(**vars(desk))
