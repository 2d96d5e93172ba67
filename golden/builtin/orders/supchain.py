"""SupChain-Bench's tool track: installing its data, and keeping the questions that can be graded fairly.

The data is by Shengyue Guan, Yihao Liu and Lang Cao (arXiv 2602.07342), under the Apache License 2.0.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from blocks.support.errors import TeachbackError
from golden.benchmark import Item, version_of
from golden.builtin.orders import walks
from golden.builtin.orders.desk import OrderBenchmark
from golden.builtin.orders.rows import Row, row_facts
from golden.builtin.orders.supchain_files import FILES, read_questions, read_tables
from golden.builtin.orders.tools import Tables
from golden.catalog.storage import gather, staging
from students.loop import play_one
from students.types import Assignment, Limits

NAME = "supchain-bench"
COMMIT = "533992a193c594d009b9c3e376afc65f9d2b86b8"
UPSTREAM = f"https://raw.githubusercontent.com/Damon-GSY/SC-bench/{COMMIT}/data"

# What code cannot tell, by question line. These verdicts are model-labelled.
FALSE_PREMISES = {
    "89": "it speaks of a single fulfillment order, and the order has four",
    "91": "it speaks of a single, completed fulfillment order, and the order has three",
}
TRUE_PREMISES = (
    1,
    2,
    3,
    4,
    5,
    9,
    14,
    16,
    18,
    20,
    22,
    25,
    31,
    36,
    39,
    50,
    52,
    56,
    61,
    65,
    66,
    67,
    70,
    71,
    77,
    87,
    88,
    93,
)
ABOVE_WAREHOUSE = (6, 15, 17, 26, 49, 53, 60, 73, 76, 82)

# The Benchception team's counts. They did not publish the lines.
PUBLISHED = {"unusable": 21, "false premise": 36, "answerable above the warehouse level": 10, "kept": 33}


def install(folder: Path, source: Path | None = None, upstream: str = UPSTREAM) -> None:
    with staging(folder) as staged:
        if all(item.excluded for item in load(gather(FILES, staged, source, upstream)).items):
            raise TeachbackError("None of these questions can be graded against these tables.")


def load(folder: Path) -> OrderBenchmark:
    tables, questions = read_tables(folder), read_questions(folder)
    rows = {str(line): answer for line, (_, answer) in enumerate(questions, 1)}
    benchmark = OrderBenchmark(NAME, "", tables, [], rows)
    benchmark.items = [_judged(benchmark, Item(id=str(n), question=text)) for n, (text, _) in enumerate(questions, 1)]
    kept = [item.id for item in benchmark.items if not item.excluded]
    benchmark.version = version_of(tables, questions, kept)
    return benchmark


def beside_published(items: Sequence[Item]) -> dict[str, tuple[int, int]]:
    """The published count and ours, under their headings. Ours for the middle two are model-labelled."""
    unusable, false_premise, above, kept = PUBLISHED

    def heading(item: Item) -> str:
        if not item.excluded:
            return kept
        if item.excluded_by in ("list", "review"):
            return "left out by you"
        if item.excluded_by == "entities":
            return unusable
        return above if int(item.id) in ABOVE_WAREHOUSE else false_premise

    ours = Counter(map(heading, items))
    return {name: (PUBLISHED.get(name, 0), ours[name]) for name in (*PUBLISHED, *ours)}


def _judged(benchmark: OrderBenchmark, item: Item) -> Item:
    def without(step: str, reason: str, premise: str | None = None) -> Item:
        return item.model_copy(update={"excluded": reason, "excluded_by": step, "premise": premise})

    if fault := _entity_fault(benchmark.tables, item.question):
        return without("entities", fault)
    if fault := _answer_fault(benchmark.rows[item.id]):
        return without("gradable", fault)
    walk = play_one(Assignment(item.id, lambda: benchmark.open(item)), benchmark.references()["oracle"], Limits())
    if walk.reward != 1:
        missed = "; ".join(fact.label for fact in benchmark.mark(item, walk).facts if not fact.found)
        return without("oracle", f"The oracle cannot retrieve its answer. It misses: {missed}.")
    if why := FALSE_PREMISES.get(item.id):
        return without("premise", f"Its premise is false (model-labelled): {why}.", f"Its premise is false: {why}.")
    if int(item.id) in TRUE_PREMISES:
        return item.model_copy(update={"premise": "What it says of the order agrees with the tables."})
    return item


def _entity_fault(tables: Tables, question: str) -> str | None:
    orders = walks.named(question, "T")
    if len(orders) != 1 or orders[0] not in tables.trade_orders:
        absent = ", which is not in the tables" * (len(orders) == 1)
        return f"It does not name one trade order that exists. It names {' and '.join(orders) or 'none'}{absent}."
    inside = {id for item in tables.query_buyer_and_related(orders[0])["related_item"] for id in item.values()}
    if strangers := [id for id in walks.named(question, "(?:FO|WO)") if id not in inside]:
        return f"It names {strangers[0]}, which is not part of {orders[0]}."
    return None


def _answer_fault(rows: list[Row]) -> str | None:
    if not rows:
        return "Its answer has nothing to grade. The published answer lists no warehouse order."
    if empty := next((row for row in rows if not row_facts(row, [])), None):
        return f"Its answer has nothing to grade. The published answer gives no value for {empty.warehouse_order_id}."
    return None
