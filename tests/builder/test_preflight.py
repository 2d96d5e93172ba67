import pytest

from builder.contest import Contest
from builder.engine.preflight import check_disk, check_endpoint, check_endpoints, check_student
from builder.engine.stages import Machine
from tests.support.endpoint import Response, refuses, says


def test_keys(endpoint, monkeypatch):
    assert check_endpoint(endpoint.settings()).status == "ok"
    missing = check_endpoint(endpoint.settings(key_variable="LAB_KEY"))
    monkeypatch.setenv("LAB_KEY", "wrong")
    endpoint.script(refuses(401))
    for check in (missing, check_endpoint(endpoint.settings(key_variable="LAB_KEY"))):
        assert check.status == "error"
        assert "LAB_KEY" in check.message


@pytest.mark.parametrize(
    ("form", "respond", "status"),
    [
        ("native", lambda request: says(None, ("get_weather", '{"city": "Oslo"}')), "ok"),
        ("native", lambda request: says("Rain.", usage=(90 if "tools" in request else 30, 2)), "warning"),
        ("native", lambda request: says("Rain.", usage=(30, 2)), "error"),
        ("text", lambda request: says('get_weather(city="Oslo")'), "ok"),
        ("text", lambda request: refuses(503), "warning"),
    ],
)
def test_tool_calling(endpoint, form, respond, status):
    endpoint.respond = respond
    assert check_endpoint(endpoint.settings(tool_calls=form), tools=True).status == status


def test_disk_memory_and_context():
    assert [check_disk(needed).status for needed in (1, 1e18)] == ["ok", "error"]
    card = {
        "device": "cuda",
        "device_memory": 80e9,
        "parameters": 8 * 10**9,
        "download": 0,
        "call_format": "native",
        "revision": "",
    }
    fits, huge = Machine(**card, memory_needed=30e9, context=2048), Machine(**card, memory_needed=300e9, context=None)
    assert [(c.name, c.status) for c in check_student(fits, 4096)] == [("memory", "ok"), ("context", "error")]
    assert [(c.name, c.status) for c in check_student(huge, 4096)] == [("memory", "error")]


@pytest.mark.parametrize(
    "refusal",
    [
        refuses(404, "The model does not exist"),
        refuses(400, "x is not a valid model ID"),
        refuses(400, "Model Not Exist"),
    ],
)
def test_a_model_that_does_not_exist_is_an_error_with_a_suggestion(endpoint, refusal):
    endpoint.script(refusal)
    endpoint.list_models = lambda headers: Response({"data": [{"id": "stand-in-2"}, {"id": "other"}]})
    check = check_endpoint(endpoint.settings())
    assert check.status == "error"
    assert check.message.endswith("Did you mean stand-in-2?")


def test_a_web_pages_404_may_be_an_outage(endpoint):
    assert check_endpoint(endpoint.settings(base_url=f"{endpoint.url}/elsewhere")).status == "warning"


def test_a_stored_address_with_a_bad_port_opens_and_is_an_error(endpoint):
    check = check_endpoint(endpoint.settings(base_url="http://127.0.0.1:80a/v1"))
    assert (check.status, "port" in check.message) == ("error", True)


def test_a_model_that_thinks_first_gets_room_to_call_the_tool(endpoint):
    endpoint.script(says("", finish="length", usage=(90, 256)), says(None, ("get_weather", '{"city": "Oslo"}')))
    assert check_endpoint(endpoint.settings(), tools=True).status == "ok"
    assert [request["max_tokens"] for request in endpoint.requests] == [256, 4096]


def test_a_judge_and_a_user_need_not_call_tools(endpoint):
    judge, user, reviewer, cheat = (endpoint.settings(model=name) for name in ("judge", "user", "reviewer", "judge"))
    roles = {"judge": judge, "user": user, "inspection": {"reviewer": reviewer, "cheat": cheat}}
    check_endpoints(Contest(authors=[{"kind": "pasted", "name": "me"}], **roles))
    assert [request["model"] for request in endpoint.requests if "tools" in request] == ["reviewer", "judge"]
