"""The values that one world holds, and which of them could be mistaken for each other."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from typing import Any, TypeVar

from blocks.support.walking import leaves
from students.inspection.search.wording import is_number, shape, spaced

Path = tuple[str | int, ...]
T = TypeVar("T")

_KEY = ""  # ends the path of a value that is a dictionary's key
_LONGEST = 80  # characters of a value that is worth trying
_RECORD = 24  # the most fields of a dictionary that describes one object


def in_turn(groups: Iterable[Iterable[T]]) -> Iterator[T]:
    """Yield the first of each group, then the second of each, and so on."""
    gap: Any = object()
    return (item for item in chain.from_iterable(zip_longest(*groups, fillvalue=gap)) if item is not gap)


class Facts:
    """An index of the strings and numbers in some JSON values."""

    def __init__(self) -> None:
        self._paths: dict[Any, list[Path]] = defaultdict(list)
        self._records: dict[Any, list[dict[str, Any]]] = defaultdict(list)  # that a string or a numeric id stands for
        self._fields: dict[str, dict[Any, None]] = defaultdict(dict)
        self._places: dict[Path, dict[Any, None]] = defaultdict(dict)

    def add(self, value: Any, path: Path) -> None:
        if isinstance(value, dict):
            for key, inner in value.items():
                self._note(key, (*path, key, _KEY), inner)
                if key.isdecimal() and len(key) < 16:
                    self._note(int(key), (*path, key, _KEY), inner)
                self._note(inner, (*path, key), value)
                self.add(inner, (*path, key))
        elif isinstance(value, list):
            for number, inner in enumerate(value):
                self._note(inner, (*path, number), None)
                self.add(inner, (*path, number))

    def strings(self) -> list[str]:
        """Return the strings that are values or look like ids, which leaves out the names of fields."""
        found = ((value, paths) for value, paths in self._paths.items() if isinstance(value, str))
        return [value for value, paths in found if "9" in shape(value) or any(path[-1] != _KEY for path in paths)]

    def numeric_ids(self) -> list[int]:
        return [value for value in self._records if type(value) is int]

    def named(self, name: str) -> list[Any]:
        """Return what is stored under an input's name: for `order_id`, also the keys and ids of `orders`."""
        stem = spaced(name).removesuffix("s").removesuffix(" id").removesuffix(" name")
        return list(dict.fromkeys(chain(self._fields.get(spaced(name), ()), self._fields.get(stem, ()))))

    def shaped(self, examples: Iterable[Any]) -> list[str]:
        """Return the strings that look like one of these ids, dates or times."""
        shapes = {shape(example) for example in examples if isinstance(example, str) and "9" in shape(example)}
        return [value for value in self._paths if shape(value) in shapes] if shapes else []

    def details(self, value: Any) -> list[Any]:
        """Return the fields of the objects that a value stands for."""
        records = self._records.get(value, ()) if type(value) in (str, int) else ()
        return [leaf for record in records for leaf in leaves(record)]

    def look_alikes(self, value: Any) -> list[Any]:
        """Return other values of this one's kind, starting with those whose objects are most like its own."""
        kin = (other for path in self._paths.get(value, ()) for place in _places(path) for other in self._places[place])
        others = [one for one in dict.fromkeys(chain(self.shaped([value]), kin)) if type(one) is type(value)]
        others = [one for one in others if one != value and (type(one) is str or one in self._records)]
        own, alike = self._traits(value), defaultdict(list)
        for other in others[:200]:
            shared = own & self._traits(other)
            alike[shape(other) == shape(value), len(shared), *sorted({field for field, _ in shared})].append(other)
        return list(in_turn(alike[way] for way in sorted(alike, reverse=True)))

    def _traits(self, value: Any) -> set[tuple[str, str]]:
        fields = [("", value), *(item for record in self._records.get(value, ())[:3] for item in record.items())]
        return {(name, word) for name, held in fields for word in spaced(str(held)[:_LONGEST]).split()}

    def _note(self, value: Any, path: Path, record: Any) -> None:
        if not (is_number(value) or (isinstance(value, str) and 0 < len(value) <= _LONGEST)):
            return
        self._paths[value].append(path)
        for place in _places(path):
            self._places[place][value] = None
        if isinstance(record, dict) and len(record) <= _RECORD and (type(value) is str or _is_id(path, record)):
            self._records[value].append(record)
        names = [spaced(part) for part in (path[:-2] if path[-1] == _KEY else path) if isinstance(part, str)]
        if path[-1] != _KEY and names[-1:] in (["id"], ["name"]):
            names = [name for name in names if "9" not in shape(name)]
            self._fields[names.pop()][value] = None
        if names and (path[-1] != _KEY or isinstance(record, dict | list) or "9" in shape(value)):
            self._fields[names[-1]][value] = self._fields[names[-1].removesuffix("s")][value] = None


def _is_id(path: Path, record: dict[str, Any]) -> bool:
    """Say whether a number stands for its record: it is the key, is named as an id, or is a listed record's first."""
    first = len(path) > 1 and isinstance(path[-2], int) and path[-1] == next(iter(record), None)
    return path[-1] == _KEY or first or spaced(str(path[-1])).split()[-1:] in (["id"], ["number"], ["no"])


def _places(path: Path) -> Iterator[Path]:
    """Yield the path with each step but a field's name left open in turn. Values of one kind share one of these."""
    for step in range(1, len(path)):
        if step < len(path) - 1 or step == 1 or not re.fullmatch("[a-z_]*", str(path[step])):
            yield (*path[:step], -1, *path[step + 1 :])
