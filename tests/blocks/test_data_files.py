"""Users' files as the tables of a Data block."""

import json
import sqlite3
from contextlib import closing

import pytest

from blocks.data import connect, describe, merged, pack, tables, texts
from blocks.support.errors import TeachbackError

SHOP = [(1, "Jug, red", 1234.5, 1200), (2, "Whisk", 8.25, 3), (3, "Cup", 46, 78)]
PLAIN = 'Id,Name,Unit price,Stock\n1,"Jug, red",1234.5,1200\n2,Whisk,8.25,3\n3,Cup,46,78\n'
EUROPEAN = "Id;Name;Unit price;Stock\n1;Jug, red;1.234,5;1.200\n2;Whisk;8,25;3\n3;Cup;46;78\n"


def packed(tmp_path, text, name="shop.csv"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return pack(tmp_path / name)


def rows(data, table="shop"):
    with closing(connect(merged(data))) as database:
        return database.execute(f"SELECT * FROM {table}").fetchall()


@pytest.mark.parametrize(
    "saved",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", ",\r\n") + ",,,,\r\n",
        "Stock list\nExported,2024-01-05\n\n" + PLAIN,
        "Product,,Numbers,\n" + PLAIN,
        PLAIN.replace("1234.5,1200", '"1,234.5","1,200"'),
        PLAIN.replace("1234.5", "1.2345E+03").replace("8.25", "８.２５"),
        EUROPEAN,
        EUROPEAN.replace("1.2", "1\N{NARROW NO-BREAK SPACE}2"),
        EUROPEAN.replace(";", "\t"),
    ],
)
def test_a_table_is_the_same_however_a_spreadsheet_saved_it(tmp_path, saved):
    data = packed(tmp_path, saved)
    assert rows(data) == SHOP
    assert tables(data)[0].columns == (
        ("id", "INTEGER"),
        ("name", "TEXT"),
        ("unit_price", "REAL"),
        ("stock", "INTEGER"),
    )


@pytest.mark.parametrize(
    ("saved", "read"),
    [
        ("a,b\n1,NA\nn/a,Peru\n-2,\n", [(1, "NA"), (None, "Peru"), (-2, None)]),
        ("code,size\n007,S\n120,8\n450,XL\n", [("007", "S"), ("120", "8"), ("450", "XL")]),
        ('city\nLeeds\n"Porto, north"\nLyon\n', [("Leeds",), ("Porto, north",), ("Lyon",)]),
        ("city\nLeeds\nPorto, north\nLyon\n", [("Leeds",), ("Porto, north",), ("Lyon",)]),
        (",name\n0,Ada\n1,Bo\n", [("Ada",), ("Bo",)]),
        ("country,2019,2020\nPeru,1.200,2\nChad,3,4\n", [("Peru", 1.2, 2), ("Chad", 3, 4)]),
    ],
)
def test_missing_numbers_codes_and_unusual_headers(tmp_path, saved, read):
    assert rows(packed(tmp_path, saved)) == read


@pytest.mark.parametrize(
    ("saved", "said"),
    [
        (PLAIN + "Total,,1288.75,1281\n", "line 5: the column id is of numbers, but this row has 'Total'"),
        (PLAIN.replace("8.25", "#DIV/0!"), "line 3: the column unit_price is of numbers"),
        ("name;stock\nJug;3\nCup;1.200\n", "line 3: '1.200' could be 1.2 or 1200"),
        (PLAIN.replace("Whisk", "Whisk, small"), "line 3: there are too many cells"),
        ("id,name\n", "holds no table"),
    ],
)
def test_what_would_be_misread_is_refused_with_its_line(tmp_path, saved, said):
    with pytest.raises(TeachbackError, match=said):
        packed(tmp_path, saved)


def test_json_keeps_its_types_and_text_becomes_paragraphs(tmp_path):
    lists = {"Shop": [{"code": "12", "tags": ["a"]}, {"code": "7", "price": 1.5}], "notes": ["Fragile"]}
    data = packed(tmp_path, json.dumps(lists), "all.json")
    assert (rows(data), rows(data, "notes")) == ([("12", '["a"]', None), ("7", None, 1.5)], [("Fragile",)])
    policy = packed(tmp_path, "Returns are free.\nAsk us.\n \nNo refunds.\n", "policy.txt")
    assert list(texts(merged(policy))) == ["Returns are free.\nAsk us.", "No refunds."]


def test_a_database_brings_its_tables_and_keys_but_no_views(tmp_path):
    with closing(sqlite3.connect(tmp_path / "my.db")) as database:
        database.executescript("""
            CREATE TABLE makers (id INTEGER PRIMARY KEY); CREATE TABLE shop (maker REFERENCES makers);
            CREATE VIEW every AS SELECT * FROM shop; INSERT INTO shop VALUES (4);
        """)
    data = pack(tmp_path / "my.db")
    assert [table.name for table in tables(data)] == ["makers", "shop"] and rows(data) == [(4,)]
    assert "Its maker refers to makers.id." in describe(data)
