import csv
import io
import json
import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from blocks.support.errors import TeachbackError
from golden.benchmark import assignments, verified
from golden.builtin.orders import supchain
from golden.builtin.orders.desk import NEEDED, UPSTREAM
from golden.builtin.orders.generated import supply_chain
from golden.builtin.orders.traces import grade_traces
from golden.builtin.orders.walks import named
from students.loop import play_all
from students.types import Limits
from tests.support.supchain import write_supchain


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def markings(benchmark, items, policy):
    episodes = play_all(assignments(benchmark, items), benchmark.references()[policy], Limits())
    return [benchmark.mark(item, episode) for item, episode in zip(items, episodes, strict=True)]


def test_the_tools_agree_with_every_reference_output(supchain_data):
    tables, calls = supchain.load(supchain_data).tables, lines(supchain_data / "reference/tool_outputs.jsonl")
    assert len(calls) == 789
    assert [getattr(tables, call["name"])(**call["arguments"]) for call in calls] == [c["output"] for c in calls]


def test_the_score_agrees_with_every_reference_trace(supchain_data):
    path = supchain_data / "reference/graded_traces.jsonl"
    counts = [
        [(t["matched_lines"], t["total_lines"]) for t in ts]
        for ts in (grade_traces(supchain.load(supchain_data), path), lines(path))
    ]
    assert counts[0] == counts[1]
    assert len(counts[0]) == 39


def test_the_verified_questions_are_those_of_the_audit(supchain_data):
    benchmark = supchain.load(supchain_data)
    kept = [str(v["question_line"]) for v in lines(supchain_data / "reference/audit.jsonl") if v["verdict"] == "kept"]
    assert [item.id for item in verified(benchmark)] == kept
    oracle = markings(benchmark, verified(benchmark), "oracle")
    assert (len(oracle), sum(m.measures[UPSTREAM].value * m.measures[UPSTREAM].weight for m in oracle)) == (28, 83)


def test_outputs_written_in_a_trace_are_not_trusted(tmp_path):
    [row] = next(rows for rows in supply_chain().rows.values() if len(rows) == 1 and not rows[0].cancelled_by)
    line = next(int(key) for key, rows in supply_chain().rows.items() if rows == [row])
    entry = {"name": "query_buyer_and_related", "arguments": json.dumps({"order_id": row.order_id})}
    ids = {"fulfillment_id": row.fulfillment_id, "warehouse_order_id": row.warehouse_order_id}
    honest = {"name": "get_warehouse_status", "arguments": ids, "output": "nonsense"}
    forged = {
        "name": "get_warehouse_status",
        "arguments": ids | {"fulfillment_id": "FO0"},
        "output": {"status": row.status},
    }
    traces = [[entry, honest], [entry, forged], [honest], [entry, {"name": "_part"}]]
    (path := tmp_path / "t.jsonl").write_text(
        "\n".join(json.dumps({"question_line": line, "tool_trace": t}) for t in traces)
    )
    assert [trace["matched_lines"] for trace in grade_traces(supply_chain(), path)] == [1, 0, 0, 0]


def test_data_is_downloaded_and_a_failure_keeps_what_was_installed(tmp_path):
    data = write_supchain(tmp_path / "data")
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=data))
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    url, folder = f"http://127.0.0.1:{server.server_port}", tmp_path / "installed"
    try:
        supchain.install(folder, upstream=url)
        with pytest.raises(TeachbackError, match="Cannot download .*404"):
            supchain.install(folder, upstream=f"{url}/missing")
    finally:
        server.shutdown()
        server.server_close()
    assert supchain.load(folder).version == supchain.load(data).version


def separated(rows, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    "saved",
    [
        lambda rows: "\ufeff" + separated(rows, ",") + "\r\n",
        lambda rows: separated(rows, ";"),
        lambda rows: separated(rows, "\t"),
        lambda rows: separated([["Orders, March"], [], rows[0], [""] * len(rows[0]), *rows[1:]], ";"),
        lambda rows: separated([[name.replace("_", " ").title() for name in rows[0]], *rows[1:]], ","),
    ],
    ids=["from Windows", "semicolons", "tabs", "a title and blank rows", "headers as words"],
)
def test_tables_read_the_same_however_they_were_saved(tmp_path, saved):
    plain = supchain.load(write_supchain(tmp_path))
    assert len(verified(plain)) == 4
    for path in tmp_path.glob("*.csv"):
        path.write_bytes(saved(list(csv.reader(path.read_text().splitlines()))).encode())
    assert supchain.load(tmp_path).version == plain.version


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("ErrorLogs.csv", "entity_type", "entity", "line 1: .*no column 'entity_type'"),
        ("CancellationContext.csv", '"', "", "line 2: there are too many cells"),
        ("WarehouseOrders.csv", "FO922", "FO922.", "line 3: 'FO922.' is in no other table"),
        ("TradeOrders.csv", '""id"": 3', "id: 3", "line 4"),
    ],
)
def test_a_damaged_table_is_named_with_its_line(tmp_path, name, old, new, message):
    path = write_supchain(tmp_path / "data") / name
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(TeachbackError, match=f"{name}, {message}"):
        supchain.install(tmp_path / "installed", tmp_path / "data")


def test_generated_premises_are_true():
    benchmark = supply_chain()
    assert len({item.question for item in verified(benchmark)}) >= 300
    for item in benchmark.items:
        [order] = named(item.question, "T")
        related = benchmark.tables.query_buyer_and_related(order)["related_item"]
        assert set(named(item.question, "(?:FO|WO)")) <= {id for pair in related for id in pair.values()}
        if "one warehouse order is" in item.question:
            true = {benchmark.tables.get_warehouse_status(**pair)["status"] for pair in related}
        else:
            parts = named(item.question, "FO") or [pair["fulfillment_id"] for pair in related]
            true = {benchmark.tables.get_fulfillment_status(part)["status"] for part in parts}
        assert set(re.findall(r"'([a-z_]+)'", item.question)) <= true


def test_references_show_what_a_score_is_worth():
    items = verified(supply_chain())
    oracle, everything, nothing = (
        markings(supply_chain(), items, name) for name in ("oracle", "call everything", "do nothing")
    )
    assert {(m.score, m.measures[NEEDED].value) for m in oracle} == {(1, 1)}
    assert {m.score for m in nothing} == {0}
    assert not any(fact.found for marking in nothing for fact in marking.facts[:-2])
    assert {m.measures[UPSTREAM].value for m in everything} == {1}
    assert sum(m.measures[NEEDED].value for m in everything) / len(items) < 0.5


def test_samples_are_fixed_and_nested():
    assert set(verified(supply_chain(), 8)) < set(verified(supply_chain(), 32))
    assert len(verified(supply_chain(), 32)) == 32
