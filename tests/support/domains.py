"""Small sound modules for the contract's additions, and what each is inspected with."""

from blocks.operations import edit, insert, new_block
from builder.contest.subject import ALONE, Subject
from tests.support.modules import lockers, lockers_project

SQL = '''
import random
TOOLS = ["run_sql"]
HINT = "Filter the products."
ASKS = {"dearest": "MAX(price)", "cheapest": "MIN(price)", "total": "SUM(price)"}

class Environment:
    def __init__(self, seed: int):
        rng = random.Random(seed)
        stock = rng.choice(sql("SELECT DISTINCT stock FROM products WHERE stock < 60 ORDER BY 1")["rows"])[0]
        word = rng.choice(list(ASKS))
        self.text = rng.choice(["Tell me", "I need"]) + f" the {word} price of products over stock {stock}."
        self.query = f"SELECT {ASKS[word]} FROM products WHERE stock > {stock}"

    def task(self) -> str:
        return self.text

    def run_sql(self, query: str) -> dict:
        """Tries a query."""
        return {"rows": sql(query)["rows"][:5]}

    def same(self, answer):
        try:
            return sql(answer)["rows"] == sql(self.query)["rows"]
        except ValueError:
            return False

    def grade(self, calls, answer):
        first = self.same(answer)
        sql("UPDATE products SET price = price + 1000", write=True)
        return float(first and self.same(answer))

def reference(world, call):
    return world.query

def probe(world, name, call):
    if name == "bad 1":
        return "SELECT " + str(sql(world.query)["rows"][0][0])
    return {"good 1": world.query, "good 2": "SELECT * FROM (" + world.query + ")", "bad 2": "SELECT 1"}[name]
'''

TALKING = lockers(
    '["open_locker"]',
    '["open_locker", "ask_user"]',
    'return "What is in locker " + self.wanted + "?"',
    'return "What is in my locker?"\n\n'
    "    def ask_user(self, message: str) -> str:\n"
    '        return "Mine is " + self.wanted + "."\n\n'
    "    def user_instructions(self) -> str:\n"
    '        return "Your locker is " + self.wanted',
    're.findall(r"L\\d+", task)',
    're.findall(r"L\\d+", call("ask_user", {"message": "Which?"}))',
)
JUDGED = lockers("1.0 if looked and right else 0.0", 'judge("tone", self.task(), answer) if looked and right else 0.0')


def changed(source, old, new):
    assert old in source, old
    return source.replace(old, new)


def with_block(kind, parent, project=None, **values):
    project, block = project or lockers_project(), new_block(kind)
    project = insert(project, block, next(each.id for each in project.root.walk() if each.kind == parent))
    for field, value in values.items():
        project = edit(project, block.id, field, value)
    return project


def talking_project():
    return with_block("user", "environment", text="Someone who knows their locker.")


def judged_project():
    return with_block("rubric", "scoring", name="tone", text="It is polite.")


def found(source, project, severity="error", **settings):
    findings = Subject.planned(ALONE.model_copy(update=settings), project).inspect(source)
    return {finding.check: finding.message for finding in findings if finding.severity == severity}
