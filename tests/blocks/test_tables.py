"""The table reader loses nothing of a table that a program wrote."""

import csv
import random

from blocks.support.tables import read_tables

CELLS = ["", "", "Ada", "a, b", "x;y", 'say "hi"', "two\nlines", "12", "3,5", "2024-01-05", "Note:", "é"]


def test_every_row_and_column_of_a_random_table_is_read(tmp_path):
    draw, path = random.Random(0), tmp_path / "table.csv"
    for _ in range(500):
        names = draw.sample(["id", "name", "city", "remark", "price", "day"], draw.randint(2, 6))
        rows = [[draw.choice(CELLS) for _ in names] for _ in range(draw.randint(1, 8))]
        titles = draw.choice([[], [], [["My table"]], [["My table"] + [""] * (len(names) - 1), []]])
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=draw.choice(",;\t")).writerows([*titles, names, *rows])
        [table] = read_tables(path)
        assert list(table.columns) == names, path.read_text()
        assert [list(record.values()) for _, record in table.rows] == [row for row in rows if any(row)]
        assert len(table.notes) == bool(titles)
