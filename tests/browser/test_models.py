"""Adding a model, and watching one write. Every request goes to a stand-in, never to a preset's own address."""

import threading

from playwright.sync_api import expect

from builder.cli.watch import _summary
from builder.contest.admission import admit
from builder.store import locks, models, runs
from builder.study.creation import create_run
from students.policies.hosted.spending import Ledger
from tests.browser.canvas import click_when_connected
from tests.browser.staged import MARKUP, contest_of
from tests.support.endpoint import Response, says
from tests.support.modules import LOCKERS, lockers_project
from tests.support.vendors import as_stream, openai_response


def test_a_model_is_added_from_a_preset_and_the_servers_list(page, endpoint):
    def field(label):
        return form.get_by_label(label, exact=True)

    def pick(label, option):
        form.get_by_role("combobox", name=label).click()
        page.get_by_role("option", name=option, exact=True).click()
        expect(page.get_by_role("listbox")).to_have_count(0)

    def press(name, expected):
        form.get_by_role("button", name=name).click()
        expect(form).to_contain_text(expected)

    page.goto("/models")
    click_when_connected(page, page.get_by_role("button", name="Add a model"))
    form = page.get_by_role("dialog")
    pick("Provider", "OpenAI")
    expect(field("Endpoint")).to_have_value("https://api.openai.com/v1")
    expect(field("Key's variable")).to_have_value("OPENAI_API_KEY")
    field("Key's variable").fill("")
    field("Endpoint").fill("http://127.0.0.1:80a/v1")
    press("Save", "Model must be filled in.")
    field("Model").fill("m")
    press("Test", "The port in the endpoint's address must be a number")

    field("Endpoint").fill(endpoint.url)
    endpoint.list_models = lambda headers: Response({"data": [{"id": n} for n in ("gpt-4o", "gpt-4o-mini", MARKUP)]})
    press("List the server's models", "The server lists 3 models.")
    pick("Pick one", "gpt-4o")
    expect(field("Name")).to_have_value("gpt-4o")
    expect(form).to_contain_text("List price: $2.50 for a million input tokens, $10.00 for output.")
    expect(page.locator("#injected")).to_have_count(0)

    form.get_by_text("Prices and limits").click()
    form.get_by_text("Reasoning and requests").click()
    field("Output price").fill("7")
    field("Requests at once").fill("0")
    field("Extra headers").fill("X-Api-Key: abc")
    press("Save", "Requests at once must be at least 1. Extra headers: X-Api-Key seems to be secret")
    expect(form).to_contain_text("name a variable in “Secret headers”")
    field("Requests at once").fill("2")
    field("Extra headers").fill("X-Title: Lab")
    field("Extra body fields").fill('{"top_p": 0.5}')
    pick("Reasoning effort", "low")
    call = {"type": "function_call", "call_id": "c", "name": "get_weather", "arguments": '{"city": "Oslo"}'}
    endpoint.respond = lambda request: openai_response(request, call)
    press("Test", "It answers and calls tools.")
    [sent], [headers] = endpoint.requests, endpoint.headers
    assert (sent["reasoning"], sent["top_p"], headers["X-Title"]) == ({"effort": "low"}, 0.5, "Lab")
    form.get_by_role("button", name="Save").click()
    expect(form).to_have_count(0)
    saved = models.every()["gpt-4o"]
    assert (saved.preset, saved.input_price, saved.output_price) == ("openai", 2.5, 7)

    page.get_by_role("button", name="Change").click()  # a list price follows the model; the user's own stays
    field("Model").fill("gpt-4o-mini")
    form.get_by_role("button", name="Save").click()
    expect(form).to_have_count(0)
    assert models.every()["gpt-4o"] == saved.model_copy(update={"model": "gpt-4o-mini", "input_price": 0.15})


def test_an_authors_reply_shows_as_it_arrives(page, endpoint):
    gates = threading.Semaphore(0)
    _, _, *rest = as_stream(says(LOCKERS)).events
    thinking = {"choices": [{"delta": {"reasoning_content": "x" * 1200}}]}
    endpoint.script(Response(None, events=[thinking, gates.acquire, rest[0], gates.acquire, *rest[1:]]))
    contest = contest_of({"kind": "endpoint", "name": "slow", "base_url": endpoint.url, "model": "m"})
    run = create_run(contest, lockers_project())
    with locks.hold(run.id):
        runs.change(run.id, status="running")
        (writing := threading.Thread(target=admit, args=(run, contest, Ledger()))).start()
        try:
            page.goto(f"/runs/{run.id}")
            lane = page.get_by_role("region", name="Stages of slow")
            for words in ("thinking, 1,200 characters", "writing, 5 characters"):
                expect(lane).to_contain_text(f"first attempt · {words}")
                assert f"slow: authoring 0/3, {words}" in _summary(run, runs.stages(run.id))
                gates.release()
        finally:
            gates.release(2)
            writing.join()
    stage = runs.stage(run.id, "slow", "authoring")
    assert (stage.finished, stage.error, stage.curve) == (True, None, [])
