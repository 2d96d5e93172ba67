"""The database of `sql-questions`: a zoo, which has nothing in common with the template's shop."""

import random
from collections.abc import Callable
from contextlib import closing

from blocks.support.sqlite import connect

_SCHEMA = """
CREATE TABLE keepers (id INTEGER PRIMARY KEY, name TEXT, shift TEXT, salary INTEGER, experience INTEGER);
CREATE TABLE enclosures (id INTEGER PRIMARY KEY, name TEXT, habitat TEXT, area INTEGER, visitors INTEGER);
CREATE TABLE animals (
    id INTEGER PRIMARY KEY, name TEXT, species TEXT, age INTEGER, weight INTEGER,
    enclosure_id INTEGER REFERENCES enclosures (id)
);
CREATE TABLE feedings (
    id INTEGER PRIMARY KEY, food TEXT, grams INTEGER, minutes INTEGER,
    animal_id INTEGER REFERENCES animals (id), keeper_id INTEGER REFERENCES keepers (id)
);
"""
_KEEPERS, _ENCLOSURES, _ANIMALS, _FEEDINGS = 24, 20, 70, 140


def script(seed: int) -> str:
    """The SQL that creates and fills the tables."""
    draw = random.Random(f"zoo {seed}")

    def names(starts: str, ends: str) -> Callable[[], object]:
        made = [start + end for start in starts.split() for end in ends.split(",")]
        return draw.sample(made, len(made)).pop

    def word(words: str) -> Callable[[], object]:
        return lambda: draw.choice(words.split())

    def number(low: int, high: int) -> Callable[[], object]:
        return lambda: draw.randint(low, high)

    def rows(table: str, count: int, *cells: Callable[[], object]) -> str:
        values = (repr((id, *(cell() for cell in cells))) for id in range(1, count + 1))
        return f"INSERT INTO {table} VALUES {', '.join(values)};"

    people = names("Al Bet Cor Del Em Fen Gil Han", "a,in,o,ette,is")
    places = names("Amber Cedar Misty Rocky Sunny Willow", " Cove, Ridge, Hollow, Lawn, Pool")
    pets = names("Bo Ki Lu Ma Ni Pe Ro Su Ta Zu", "bo,ki,la,mo,na,pi,ri,sha,to")
    habitats, foods = word("desert forest marsh savanna tundra"), word("fish fruit hay insects leaves meat seeds")
    species = word("camel lemur llama otter panda tapir wolf zebra")
    filled = (
        rows("keepers", _KEEPERS, people, word("morning evening night weekend"), number(1800, 4200), number(1, 35)),
        rows("enclosures", _ENCLOSURES, places, habitats, number(40, 900), number(50, 2000)),
        rows("animals", _ANIMALS, pets, species, number(1, 30), number(3, 400), number(1, _ENCLOSURES)),
        rows("feedings", _FEEDINGS, foods, number(50, 950), number(2, 45), number(1, _ANIMALS), number(1, _KEEPERS)),
    )
    return _SCHEMA + "\n".join(filled)


def image(script: str) -> bytes:
    with closing(connect()) as database:
        database.executescript(script)
        return database.serialize()
