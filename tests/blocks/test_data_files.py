"""Users' files as the tables of a Data block."""

import json
import sqlite3
from contextlib import closing
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import pytest
from openpyxl import Workbook

from blocks.data import describe, merged, notes, pack, tables, texts
from blocks.support.errors import TeachbackError
from blocks.support.sheets import shown
from blocks.support.sqlite import connect

CASES = Path(__file__).parents[1] / "fixtures" / "cases" / "data"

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
        (",name\n0,Ada\n1,Bo\n", [(0, "Ada"), (1, "Bo")]),
        ("name,price\nJug,12.50\nCup,8.25\nPan,3\n", [("Jug", 12.5), ("Cup", 8.25), ("Pan", 3)]),
        ("python\n3.9\n3.10\n3.11\n", [("3.9",), ("3.10",), ("3.11",)]),
        ("Exported,2024-01-05\n\nid,name\n1,Ada\n2,Bo\n", [(1, "Ada"), (2, "Bo")]),
        ("id,name,remark\n1,Ada,\n2,Bo,\n3,Cy,late\n", [(1, "Ada", None), (2, "Bo", None), (3, "Cy", "late")]),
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
        ("order,customer,city\nA1,Bo,Austin, Texas\nA2,Cy,Waco, Texas\n", "line 2: there are too many cells"),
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
    assert "Its maker refers to makers.id." in describe(data) and notes(data) == ("Views are left out: every.",)


def test_an_unnamed_first_column_is_kept():
    data = pack(CASES / "unnamed-first-column.csv")
    assert rows(data, "unnamed_first_column")[0] == ("2024-01-02", 187.15, 185.64)
    assert notes(data) == ("Column 1 has no heading, and is named column_1.",)


def test_a_row_with_a_stray_comma_is_refused_and_does_not_become_the_header():
    with pytest.raises(TeachbackError, match="line 31: there are too many cells"):
        pack(CASES / "stray-commas.csv")


def test_versions_stay_text():
    data = pack(CASES / "versions.csv")
    assert rows(data, "versions") == [
        ("a", "3.9", "1.1"),
        ("b", "3.10", "1.10"),
        ("c", "3.11", "2.0"),
        ("d", "3.1", "1.20"),
    ]
    assert "python is kept as text, since 3.10 beside 3.9" in notes(data)[0]


def test_a_blank_among_numbers_is_null():
    data = pack(CASES / "blank-among-numbers.json")
    assert [price for _, price in rows(data, "blank_among_numbers ORDER BY price")] == [None, 4, 9, 30, 120]
    assert notes(data) == ("The column price is of numbers, with NULL for “”.",)


def test_each_part_of_a_composite_key_refers_to_its_own_column():
    data = pack(CASES / "composite-key.sqlite")
    assert "Its dept refers to course.dept. Its num refers to course.num." in describe(data)
    assert notes(data) == ("Virtual tables are left out: docs.",)


def test_all_that_is_dropped_or_retyped_is_noted_for_the_user_and_is_no_part_of_the_data(tmp_path):
    data = packed(tmp_path, "Stock list\nname,stock\nJug,NA\nname,stock\nCup,3\n")
    assert notes(data) == (
        "The header is line 2. What stands above it is left out: “Stock list”.",
        "The header is repeated, and left out, at line 4.",
        "The column stock is of numbers, with NULL for “NA”.",
    )
    assert list(texts(merged(data))) == ["Jug", "Cup"] and "Stock list" not in describe(data)
    assert notes(packed(tmp_path, PLAIN)) == ()
    price, day = notes(packed(tmp_path, "price,day\n$9,15/01/2024\n$120,02/03/2024\n"))
    assert "price holds numbers with a unit" in price and "day holds dates" in day


def test_a_workbook_has_a_table_for_each_sheet_with_whole_values_and_merged_cells_filled(tmp_path):
    book = Workbook()
    for row in (
        ["Town", "Postcode", "Share", "Day"],
        ["Boston", 2134, 0.125, datetime(2024, 1, 5)],
        [None, 2135, "n/a"],
    ):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    for cell, number_format in {"B2": "00000", "B3": "00000", "C2": "0%", "D2": "d-mmm"}.items():
        book.active[cell].number_format = number_format
    book.create_sheet("Staff").append(["Name"])
    book["Staff"].append(["Ada"])
    book.save(tmp_path / "all.xlsx")
    data = pack(tmp_path / "all.xlsx")
    assert rows(data, "sheet") == [("Boston", "02134", 0.125, "2024-01-05"), ("Boston", "02135", None, None)]
    assert rows(data, "staff") == [("Ada",)] and "merged over several rows, such as A2:A3" in notes(data)[1]
    book["Staff"].append(["=1+1"])
    book.save(tmp_path / "all.xlsx")
    with pytest.raises(TeachbackError, match="“Staff”: the formula in A3 has never been calculated"):
        pack(tmp_path / "all.xlsx")


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (1200, "General", "1200"),
        (0.125, "0%", "13%"),
        (2.675, "0.00", "2.68"),
        (1234.5, '"$"#,##0.00', "$1234.50"),
        (-3, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\)', "-$3.00"),
        (9.5, "#,##0.00\\ [$€-407]", "9.50 €"),
        (0.75, "# ?/?", "3/4"),
        (12345, "0.00E+00", "1.23E+04"),
        (1.5, "0.0#", "1.5"),
        (2_500_000, '0.0,,"M"', "2.5M"),
        (47, "000", "047"),
    ],
)
def test_a_number_is_shown_as_its_sheet_shows_it(value, number_format, text):
    assert shown(value, number_format) == text


def test_a_number_that_is_too_long_for_sqlite_keeps_its_digits(tmp_path):
    from pyarrow import parquet, table

    long = "1234567890123456789.25"
    parquet.write_table(table({"long": [Decimal(long)], "price": [Decimal("9.10")]}), tmp_path / "shop.parquet")
    assert rows(pack(tmp_path / "shop.parquet")) == [(long, 9.1)]
    data = packed(tmp_path, json.dumps([{"id": 2**64}, {"id": 7}]), "shop.json")
    assert rows(data) == [(str(2**64),), ("7",)] and "kept as text" in notes(data)[0]


def test_a_database_may_be_larger_than_other_files(tmp_path):
    with closing(sqlite3.connect(tmp_path / "big.db")) as database:
        database.executescript("CREATE TABLE shop (scan); INSERT INTO shop VALUES (zeroblob(25000000));")
    assert tables(pack(tmp_path / "big.db"))[0].rows == 1
    with (tmp_path / "big.db").open("ab") as file:
        file.truncate(65_000_000)
    with pytest.raises(TeachbackError, match="larger than the limit of 64 MB"):
        pack(tmp_path / "big.db")
