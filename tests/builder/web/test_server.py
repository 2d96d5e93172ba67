import http.client
import json
import socket
import subprocess
import sys

import pytest

from blocks.project import MAX_TEXT, dumps, loads
from blocks.spec import render
from blocks.support.errors import TeachbackError
from blocks.support.files import MAX_FILE_BYTES
from blocks.templates import template
from builder.web.server import serve
from tests.builder.web.server_process import REPOSITORY, Server

SOCKET = "/_nicegui_ws/socket.io/?EIO=4&transport=websocket"
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}
RENAME = {"type": "rename", "value": "Renamed"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("home")) as running:
        yield running


def ask(server, path="/", body=None, **headers):
    connection = http.client.HTTPConnection(server.host, server.port, timeout=60)
    connection.request("GET" if body is None else "POST", path, body, headers)
    response = connection.getresponse()
    response.text = response.read().decode()
    connection.close()
    return response


@pytest.fixture
def project(server):
    """The address of a new project."""
    return (
        "/api/projects/" + json.loads(ask(server, "/api/projects", dumps(template("calculator")).encode()).text)["id"]
    )


def send(server, project, *operations, revision=1):
    return ask(server, f"{project}/edits", json.dumps({"revision": revision, "operations": operations}))


@pytest.mark.parametrize("host", ["other.test", "127.0.0.1.other.test", "localhost@other.test", "localhost:1@x", ""])
def test_a_foreign_host_is_refused(server, host):
    assert ask(server, Host=host).status == 403
    assert ask(server, SOCKET, Host=host, **UPGRADE).status == 403


@pytest.mark.parametrize("origin", ["http://other.test", "http://127.0.0.1:1", "null"])
def test_a_foreign_origin_is_refused(server, origin):
    assert ask(server, "/api/projects", "{}", Origin=origin).status == 403
    assert ask(server, SOCKET, Origin=origin, **UPGRADE).status == 403


def test_its_own_names_and_origin_are_served(server):
    page = ask(server, Host="localhost:9000", Origin="http://localhost:9000")  # as through an SSH tunnel
    assert page.status == 200
    assert "default-src 'self'" in page.getheader("Content-Security-Policy")
    assert ask(server, SOCKET, Origin=server.url, **UPGRADE).status == 101
    assert not (server.home / ".nicegui").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has 127.0.0.2 without set-up")
def test_any_other_address_needs_the_token(tmp_path):
    with Server(tmp_path, host="127.0.0.2") as server:
        token = server.link.split("?token=")[1]
        for path in ("/", "/static/app.css", "/api/projects/x", "/?token=wrong", "/?token=%C3%A9"):
            assert ask(server, path).status == 401
        assert ask(server, SOCKET, **UPGRADE).status == 403

        entry = ask(server, f"/runs/new?demo=1&token={token}")
        assert entry.getheader("Location") == "/runs/new?demo=1"
        assert "HttpOnly" in entry.getheader("Set-Cookie")
        cookie = entry.getheader("Set-Cookie").split(";")[0]
        assert ask(server, Cookie=cookie).status == 200
        assert ask(server, SOCKET, Cookie=cookie, **UPGRADE).status == 101
        assert ask(server, Cookie=cookie, Origin="http://other.test").status == 403
        assert ask(server, Cookie=cookie + "x").status == 401


def test_a_start_that_cannot_work_says_why(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        with pytest.raises(TeachbackError, match=f"Port {port} is in use"):
            serve(port, open_browser=False)
    with pytest.raises(TeachbackError, match="not a port"):
        serve(70_000, open_browser=False)
    monkeypatch.setenv("TEACHBACK_TOKEN", "short")
    with pytest.raises(TeachbackError, match="at least 16"):
        serve(0, open_browser=False, host="127.0.0.2")


def test_starting_imports_nothing_heavy():
    code = "import sys, builder.web.server as s; s._application(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=REPOSITORY, text=True).split()
    assert "builder.web.pages.editor" in modules
    assert not {"torch", "transformers", "scipy", "openai"} & set(modules)


def test_a_save_answers_with_the_spec_and_the_problems(server, project):
    answer = json.loads(send(server, project, {"type": "edit", "id": "tool-4", "field": "name", "value": "a: b"}).text)
    spec = "\n\n".join(" ".join(sentence["text"] for sentence in paragraph) for paragraph in answer["spec"]) + "\n"
    assert spec == render(loads(ask(server, f"{project}/file").text))
    assert [(p["id"], p["advice"][:13]) for p in answer["problems"]] == [("tool-4", "a name starts")]


def test_a_stale_revision_saves_nothing(server, project):
    assert send(server, project, RENAME).status == 200
    assert send(server, project, {"type": "remove", "id": "tool-4"}).status == 409
    assert ask(server, f"{project}?revision=2").status == 204


@pytest.mark.parametrize(
    ("operation", "reason"),
    [
        ({"type": "move", "id": "goal-5", "parent": "environment-1", "index": 0}, "does not fit"),
        ({"type": "insert", "block": {"kind": "train"}, "parent": "project", "index": 0}, "only 1 Train"),
        ({"type": "edit", "id": "goal-5", "field": "text", "value": "x" * (MAX_TEXT + 1)}, "50,000"),
        ({"type": "edit", "id": "goal-5", "field": "text", "value": "\ud800"}, "not valid Unicode"),
        ({"type": "place", "positions": {"tool-4": [float("nan"), 0]}}, "finite"),
        ({"type": "remove", "id": "missing"}, "no longer"),
        ({"type": "rename", "value": " "}, "1 to 200"),
        ({"type": "explode"}, "explode"),
    ],
)
def test_one_bad_operation_refuses_its_whole_batch(server, project, operation, reason):
    answer = send(server, project, RENAME, operation)
    assert answer.status == 422 and reason in answer.text
    assert loads(ask(server, f"{project}/file").text) == template("calculator")


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "not valid JSON"),
        (b"\xff\xfe", "not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"format": 99}', "newer Teachback"),
        (b" " * (MAX_FILE_BYTES + 1), "limit of 20 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_import_names_the_file_and_the_fault(server, content, reason):
    answer = ask(server, "/api/projects?origin=mine.json", content)
    assert answer.status == 422 and "mine.json" in answer.text and reason in answer.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("photo.png", b"x", "photo.png is not a kind of file that a Data block takes"),
        ("empty.csv", b"", "empty.csv holds no table"),
        ("latin.csv", b"a,b\n\xe9,1", "latin.csv is not UTF-8 text (line 2)"),
        ("shop.db", b"not a database" * 9, "shop.db cannot be read as data"),
        ("folder/shop.json", b"{", "shop.json, line 1: not valid JSON"),
        ("x" * 300 + ".csv", b"a,b", "Cannot take a file named 'xxx"),
        ("big.txt", b" " * (MAX_FILE_BYTES + 1), "big.txt is larger than the limit of 20 MB"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_a_bad_data_file_is_named_with_its_fault(server, name, content, message):
    answer = ask(server, f"/api/data?name={name}", content)
    assert answer.status == 422 and json.loads(answer.text)["error"].startswith(message)


def test_a_save_that_is_cut_off_changes_nothing_and_logs_nothing(server, project):
    connection = http.client.HTTPConnection(server.host, server.port, timeout=60)
    connection.request("POST", f"{project}/edits", b'{"revision": 1', {"Content-Length": "100"})
    assert ask(server, f"{project}?revision=1").status == 204  # by now the server is waiting for the rest
    connection.close()
    assert send(server, project, RENAME).status == 200
    assert "ClientDisconnect" not in server.log.read_text()
