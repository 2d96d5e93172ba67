import pickle
from dataclasses import make_dataclass

import pytest
from pydantic import create_model

from blocks.support.atomic import replacing, write_atomically
from blocks.support.errors import RunCommand, SetOption, TeachbackError
from blocks.support.files import validate
from blocks.support.hashing import content_hash
from builder.cli.output import with_remedy


def test_a_hash_follows_content_and_not_names_or_order():
    model, record = create_model("One", a=int, b=str), make_dataclass("Other", ["b", "a"])
    assert content_hash(model(a=1, b="x")) == content_hash(record("x", 1)) == content_hash({"b": "x", "a": 1})
    assert content_hash(model(a=1, b="x")) != content_hash(model(a=2, b="x"))
    with pytest.raises(TypeError, match="no canonical form"):
        content_hash(object())


def test_a_failed_write_leaves_what_was_there(tmp_path):
    write_atomically(tmp_path / "adapter" / "weights", "old")
    with pytest.raises(RuntimeError), replacing(tmp_path / "adapter") as new:
        write_atomically(new / "weights", "half")
        raise RuntimeError
    assert (tmp_path / "adapter" / "weights").read_text() == "old"
    with replacing(tmp_path / "adapter") as new:
        write_atomically(new / "other", "new")
    assert [path.name for path in tmp_path.rglob("*")] == ["adapter", "other"]


def test_a_remedy_crosses_processes_and_is_worded_for_the_terminal():
    error = pickle.loads(pickle.dumps(TeachbackError("Not numbers.", SetOption("task_arg", "a=1")).within("f.csv")))
    assert with_remedy(error) == "f.csv: Not numbers. Pass --task-arg a=1."
    assert with_remedy(TeachbackError("No.", RunCommand("golden add x"))) == "No. Run `teachback golden add x`."


def test_a_whole_number_past_64_bits_is_refused_in_plain_words():
    with pytest.raises(TeachbackError, match=r"^Budget: tokens: it is too large$"):
        validate(create_model("Budget", tokens=int), {"tokens": 1e30}, "Budget")
