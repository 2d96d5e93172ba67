"""Projects from tool lists, MCP servers, OpenAPI files and chat logs."""

import copy
import json
import shlex
import sys

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from blocks.checks import problems
from blocks.importing import import_server, import_text, mcp
from blocks.importing.documents import parse_document
from blocks.project import dumps, loads
from blocks.requirements import demands
from blocks.spec import render
from blocks.support.errors import TeachbackError
from blocks.templates import open_project, template
from builder.cli.projects import app
from tests.support import mcp_server
from tests.support.tool_lists import CALENDAR, SHOP

DAY = "day: Literal['mon', 'tue', 'wed', 'thu', 'fri']"
FUNCTIONS = [tool["function"] for tool in CALENDAR]
SERVER = [sys.executable, mcp_server.__file__]


def imported(document):
    project, notices = import_text(json.dumps(document), "mine.json")
    return project, " ".join(notices)


def under(key):
    return [{"name": f["name"], "description": f["description"], key: f["parameters"]} for f in FUNCTIONS]


def one_input(schema, **beside):
    return imported([{"name": "f", "parameters": {"properties": {"x": schema}, "required": ["x"], **beside}}])


def chat(request, *calls, **beside):
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": request}]
    for name, arguments in calls:
        call = {"id": name, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        messages += [
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": name, "content": json.dumps({f"{name}_id": 1})},
        ]
    return {"messages": [*messages, {"role": "assistant", "content": "Done."}], **beside}


CHATS = [
    chat("Who is Sam?", ("find_person", {"name": "Sam"}), tools=json.dumps(CALENDAR[:1])),
    chat("Book Sam.", ("find_person", {"name": "Sam"}), ("book", {"hour": 9, "with": ["Al"]})),
    chat("Book Al.", ("find_person", {"name": "Al"}), ("book", {"hour": 9.5})),
    chat("Hello."),
    {"messages": [{"role": "narrator", "content": "Later…"}]},
]


@pytest.mark.parametrize(
    "document",
    [
        CALENDAR,
        {"model": "any", "tools": CALENDAR},
        {"functions": FUNCTIONS},
        [{"type": "function", **function} for function in FUNCTIONS],
        under("input_schema"),
        [{"functionDeclarations": FUNCTIONS}],
        {"jsonrpc": "2.0", "id": 1, "result": {"tools": under("inputSchema")}},
    ],
)
def test_every_form_of_a_tool_list_gives_the_same_five_typed_tools(document):
    project, _ = imported(document)
    assert demands(project).signatures == [
        "find_person(self, name: str)",
        f"list_events(self, person_id: str, {DAY})",
        f"create_event(self, person_id: str, {DAY}, hour: int, title: str | None = None)",
        "move_event(self, event_id: str, hour: int)",
        "cancel_event(self, event_id: str)",
    ]
    assert "hour (whole number), at least 9, at most 17." in render(project)


@pytest.mark.parametrize(
    ("schema", "hint", "said"),
    [
        ({"anyOf": [{"$ref": "#/$defs/Size"}, {"type": "null"}]}, "Literal['S', 'M, L'] | None = None", ""),
        ({"type": ["string", "null"], "enum": ["a", None]}, "Literal['a'] | None = None", ""),
        ({"oneOf": [{"const": 1, "description": "low"}, {"const": 2}]}, "Literal[1, 2]", "1: low"),
        ({"type": "NUMBER", "description": "A price.", "default": 0}, "float", "A price, by default 0."),
        ({"items": {"$ref": "#/$defs/Size"}, "maxItems": 2}, "list[Literal['S', 'M, L']]", "at most 2 items."),
        ({"items": {"properties": {"n": {"type": "integer"}}}}, "list[dict]", "with the key n (whole number)"),
        ({"type": "array", "items": {"items": {"type": "number"}}}, "list", "each item: list, each item: number"),
    ],
)
def test_schemas_as_generators_write_them(schema, hint, said):
    project, _ = one_input(schema, **{"$defs": {"Size": {"enum": ["S", "M, L"]}}})
    assert demands(project).signatures == [f"f(self, x: {hint})"]
    assert said in render(project)


@pytest.mark.parametrize(
    ("schema", "notice"),
    [
        ({"type": "string", "not": {"const": "a"}}, "no place for the schema's “not”: f.x"),
        ({"type": ["string", "integer"]}, "no single type, so authors will choose one: f.x"),
        ({"type": "date"}, "date in f.x"),
        ({"enum": [[1], [2]]}, "are in their Meaning: f.x"),
        ({"$ref": "other.json#/x"}, "no other file or address is read: other.json#/x in f.x"),
        ({"$ref": "#/properties/x"}, "#/properties/x in f.x"),
        ({"$ref": "#"}, "levels deep is not described: f"),
        ({"description": "a" * 50_001}, "cut at 50,000 characters"),
    ],
)
def test_what_is_not_carried_over_is_named(schema, notice):
    project, notices = one_input(schema)
    assert notice in notices and not problems(project)


def test_an_input_may_say_itself_that_it_is_required():
    project, _ = one_input({"type": "string", "required": True}, required=[])
    assert demands(project).signatures == ["f(self, x: str)"]


def test_names_become_valid_and_each_change_is_named():
    tools = [{"name": name, "description": "Does it."} for name in ("get-it", "get.it", "grade", "9", "get-it")]
    project, notices = imported({"tools": [*tools, {"type": "web_search"}], "nextCursor": "2"})
    assert [tool.value("name") for tool in project.root.all("tool")] == [
        *("get_it", "get_it_2", "grade_", "tool_9", "get_it_3")
    ]
    assert all(part in notices for part in ("get.it to get_it_2", "left out: web_search", "one page of a longer list"))


def test_an_openapi_file_in_yaml():
    project, notices = import_text(SHOP, "shop.yml")
    assert demands(project).signatures == [
        "listOrders(self, country: Literal['NO', 'SE', '12:30'], from_: str | None = None)",
        "put_orders_by_id(self, id: int, tags: list[Literal['gift', 'rush']], parent: dict | None = None, "
        "address: ... | None = None)",
    ]
    for said in ('for example "2024-01-31"', "above 0", "with the keys id (whole", "fail with 404 (No such order)"):
        assert said in render(project)
    for named in ("security", "X-Tenant of listOrders", "listOrders.from to from_", "address.yaml"):
        assert named in " ".join(notices)


def test_a_swagger_file():
    body = {"name": "body", "in": "body", "schema": {"$ref": "#/definitions/Pet"}}
    operation = {"parameters": [{"name": "dry", "in": "query", "type": "boolean"}, body]}
    pet = {"properties": {"name": {"type": "string"}}, "required": ["name"]}
    project, _ = imported({"swagger": "2.0", "paths": {"/pets": {"post": operation}}, "definitions": {"Pet": pet}})
    assert demands(project).signatures == ["post_pets(self, name: str, dry: bool | None = None)"]


def test_logs_give_tools_and_a_task_for_each_series_of_calls():
    project, notices = import_text("\n".join(map(json.dumps, CHATS)), "chats.jsonl")
    assert demands(project).signatures == [
        "find_person(self, name: str)",
        "book(self, hour: float, with_: list[str] | None = None)",
    ]
    assert [task.value("name") for task in project.root.all("task")] == ["find_person, then book", "find_person"]
    for said in ("Be brief.", "by first name.", "an object with book_id", "Book Sam.\n\nBook Al."):
        assert said in render(project)
    assert all(named in " ".join(notices) for named in ("from the calls: book.", "led to no call: 1.", "private"))
    assert "left out (a message is from 'narrator'" in notices[0] and notices[0].endswith(": number 5.")


def test_logs_in_anthropics_form():
    use = {"type": "tool_use", "id": "a", "name": "open_shed", "input": {"shed": 1}}
    result = {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "rake"}]}
    turns = [("user", "Open it."), ("assistant", [use]), ("user", [result])]
    project, _ = imported([{"role": role, "content": content} for role, content in turns])
    assert "It takes shed (whole number). It returns text." in render(project)
    assert len(project.root.all("task")) == 1


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", '[{"name": "Ann", "age": 3}]', "not a project, a tool list, an OpenAPI file or a chat log"),
        ("a.json", "[]", "no tool that can be read"),
        ("a.json", '{"blokcs": []}', "Did you mean 'blocks'"),
        ("a.json", '[{"name": "f", "parameters": [1]}]', "parameters of f are not a JSON Schema"),
        ("a.jsonl", '{"messages": []}\n{nope}', "line 2"),
        ("a.yaml", "a: 1\nb: [", "line 2: not valid YAML"),
        ("a.yaml", "a: !!python/name:os.getcwd", "not valid YAML"),
        ("a.yaml", "&a [*a]", "with its aliases written out"),
        ("a.json", json.dumps([{"name": f"f{n}", "description": "x"} for n in range(1700)]), "5,000 blocks"),
        (
            "a.json",
            json.dumps({"name": "f", "parameters": {"allOf": [{"$ref": "#"}] * 9}}),
            "with their references written out",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_cause(name, text, message):
    with pytest.raises(TeachbackError, match=f"^{name}.*{message}"):
        import_text(text, name)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.sampled_from([CALENDAR, CHATS, parse_document(SHOP, "shop.yaml")]),
    st.sampled_from([None, True, 7, "", "x", "\ud83d", [], [[]], [{}], {}, {"$ref": "#"}, {"type": {}}]),
    st.randoms(use_true_random=False),
)
def test_a_file_with_any_one_value_changed_is_finished_or_is_refused(original, value, draw):
    document = holder = copy.deepcopy(original)
    while True:
        key = draw.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        if not (holder[key] and isinstance(holder[key], dict | list)) or not draw.randrange(8):
            break
        holder = holder[key]
    holder[key] = value
    try:
        project, _ = imported(document)
    except TeachbackError as error:
        assert str(error).startswith("mine.json")
    else:
        assert not problems(loads(dumps(project)))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ([*SERVER, "crash"], "ended before it had listed its tools. It last wrote:\nNo DATABASE is set."),
        ([*SERVER, "refuse"], "refused tools/list: Not now."),
        (["./no-such-server"], "Cannot start the MCP server"),
    ],
)
def test_a_server_that_fails_is_quoted(command, message):
    with pytest.raises(TeachbackError, match=message):
        import_server(command)


@pytest.mark.slow
def test_a_server_that_hangs_is_stopped(monkeypatch):
    monkeypatch.setattr(mcp, "SECONDS", 5)
    with pytest.raises(TeachbackError, match="within 5 seconds") as refusal:
        import_server([*SERVER, "hang"])
    assert not psutil.pid_exists(int(str(refusal.value).split()[-1]))


def test_the_new_command(tmp_path, monkeypatch):
    def new(*arguments):
        result = CliRunner().invoke(app, ["new", *arguments, "--json"])
        return json.loads(result.stdout) | {"status": result.exit_code}

    monkeypatch.chdir(tmp_path)
    (tmp_path / "tools.json").write_text(json.dumps(CALENDAR))
    assert (len(new("a.json", "--from", "tools.json")["tools"]), problems(open_project("a.json"))) == (5, [])
    assert new("b.json", "--template", "returns")["status"] == 0
    assert "exists already" in new("b.json")["error"] and open_project("b.json") == template("returns")
    assert "Environment: fill in the name." in new("c.json")["problems"]

    served = new("d.json", "--mcp", shlex.join([*SERVER, "none"]))
    assert served["tools"] == ["open", "lock"] and "not read: prompts" in served["notices"][0]
    assert render(open_project("d.json")).startswith("Environment: Sheds. Sheds hold tools.")

    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": {"own": {"command": "touch", "args": ["started"]}}}))
    assert new("e.json", "--from", "mcp.json")["error"].endswith("Pass --mcp.")
    assert new("e.json", "--from", "tools.json", "--template", "returns")["status"] == 1
    assert not (tmp_path / "e.json").exists() and not (tmp_path / "started").exists()
