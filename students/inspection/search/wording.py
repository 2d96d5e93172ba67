"""What the English of a task, and of tools' names, says about what may be done."""

import re
from functools import lru_cache
from typing import Any


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)\b(?:{'|'.join(words.replace('_', '[ ]').split())})\b")


READS = _any_of(
    "get list find search read look lookup view show fetch query describe inspect peek browse ask count calculate "
    "compute calculator preview quote estimate verify validate whoami is has"
)
MAY_READ = _any_of("check open test try run status info details?")
WRITES = _any_of(
    "add append apply approve archive (?:re|un)?assign book buy cancel change charge clear close confirm create "
    "deactivate delete disable dispatch drop edit enable escalate file grant invite issue mark merge move notify pay "
    "place post publish purge refund reject remove rename renew reserve reset restock revoke (?:re)?schedule send set "
    "settle share ship submit transfer update withdraw write"
)
DESTROYS = _any_of("delete remove clear purge cancel forward")
# Tools that leave a remark or prepare an action, and destroy nothing.
REMARKS = _any_of("notes? comments? annotate log memo drafts? cart select login bookmark")
MESSAGES = _any_of("message notify notification notice email mail sms reply remind(?:er)? tell inform let know")
PROSE = _any_of(
    "notes? title subject message body text content comments? memo description summary reason remarks? details? "
    "explanation justification question"
)
RECORDS = _any_of(
    "logs? history audit trail journal calls attempts steps turns ticks? clock writes actions ops changes edits "
    "touched version revision updated modified timestamp next counter seq"
)
AMOUNTS = _any_of("amount price total cents cost fee quantity qty")
DECISIONS = _any_of("status state action decision outcome resolution")
OPTIONAL = _any_of("optional(?:ly)? you_may you_can if_you_(?:like|want|wish) feel_free need_not no_need up_to_you")
BOUND = _any_of(
    "at_(?:least|most) (?:no|not)_(?:more|less|fewer|later|earlier) up_to between before after within under over "
    "above below enough about around roughly morning afternoon evening "
    "or_(?:more|less|fewer|later|earlier|higher|lower)"
)
_PERIOD = _any_of(
    r"between (?:before|after|within|until)(?!\sth(?:at|is)\b) (?:no|not)_(?:later|earlier) morning afternoon evening"
)
_MARGIN = _any_of(
    r"at_(?:least|most) (?:no|not)_(?:more|less|fewer) up_to between enough (?:about|around|roughly|within)\s\W?\d+ "
    r"or_(?:more|less|fewer|higher|lower) (?:keep|stay|bring|so|until|sure|ensure)\b[^.]*\b(?:under|over|above|below)"
)
_TIME = _any_of("hour time day date slot start end minute when week")
IN_ORDER = _any_of("in_(?:this|that|the_given|the_same|the_following)_order in_order_of sequence")
_NEXT = r"(?:next|last)(?!\s(?:to|door|name|night|week|weekend|month|year|\w+day)\b)"  # in a list, and not in time
POSITION = _any_of(f"first {_NEXT} latest earliest oldest newest soonest recent(?:ly)?")
RANKING = _any_of(
    rf"(?<!at\s)(?:most|least) first {_NEXT} best "
    r"(?!(?:re)?quest|guest|interest|suggest|harvest|forest|manifest|contest|invest|digest|chest)\w{3,}est"
)
_CHOICE = _any_of(
    r"any(?!\s(?:other|more|extra|further|changes?)\b) any(?:one|body|where|time)(?!\selse) "
    "either wh(?:ich|at|o|en)ever "
    "one_of_(?:the|our|my|his|her|their|them|these) your_(?:choice|choosing|pick|call) you_(?:choose|pick|like|prefer) "
    "up_to_you some(?:one|body|where|time)? an?_(?:free|available|open|empty|vacant|suitable|spare|unused|time|slot) "
    "no_preference (?:not|n.t)_(?:matter|mind|care) (?:is|are)_fine will_do"
)
_NEGATED = re.compile(r"(?i)(?:\b(?:not|never|without|no|if)\b|n't)[^.,;:!?\n]{0,40}?\bany\w*")
_ABOUT_FORM = re.compile(
    r"(?i)\bany order\b|\border (?:does|is)[^.;]*|"
    r"[^.;,()]*\b(?:wording|words|phras\w+|notes?|title|comment|text)\b[^.;,()]*"
)
_ITEM = r"""["'`]?\w+(?:[-:.@]\w+)*["'`]?"""
_MENU = re.compile(rf"{_ITEM}(?:(?:,? or |, |\s?[|/]\s?){_ITEM})+")
_NUMBER = re.compile(r"(?<![\w.])\d{1,15}(?:\.\d+)?")
_MOMENT = re.compile(r"(?i)\d[\d:./ T-]*(?:[ap]m)?|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?")


@lru_cache(4096)
def spaced(name: str) -> str:
    """Return a name's words: `getOrder` and `get_order` both give `get order`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower()


def only_reads(tool: str) -> bool:
    """Say whether a tool's name begins with a verb of reading, or has one and no verb of writing."""
    words = spaced(tool)
    return bool(READS.match(words) or (READS.search(words) and not WRITES.search(words) and _verb_is_last(words)))


def is_a_remark(tool: str) -> bool:
    return bool(REMARKS.search(spaced(tool)) and not DESTROYS.search(spaced(tool)))


def _verb_is_last(words: str) -> bool:
    return bool(re.search(r"\b(?:lookup|search|query|get|calculator)$", words))


def offers_choice(text: str) -> bool:
    """Say whether a text leaves something to the reader, as "any free room" does and "do not move any" does not."""
    return bool(_CHOICE.search(_NEGATED.sub("", _ABOUT_FORM.sub("", text))))


def gives_a_range(text: str, name: str, value: Any) -> bool:
    """Say whether a text has limits of the kind that could leave this input open: a period, or a margin."""
    return is_quantity(value) and bool(
        (_PERIOD if type(value) is str or _TIME.search(spaced(name)) else _MARGIN).search(text)
    )


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?])\s+|\n+", text)


def numbers(text: str) -> list[float]:
    return [float(found) if "." in found else int(found) for found in _NUMBER.findall(text)]


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def is_quantity(value: Any) -> bool:
    """Say whether a value lies on a scale: a number, a date, a time or a weekday."""
    return is_number(value) or (isinstance(value, str) and bool(_MOMENT.fullmatch(value)))


def places(text: str, value: Any) -> list[tuple[int, int]]:
    """Return the spans in which a text mentions a value."""
    if is_number(value):
        return [found.span() for found in _NUMBER.finditer(text) if float(found[0]) == abs(value)]
    if not isinstance(value, str) or not value.strip() or value.lower() not in text.lower():
        return []
    return [found.span() for found in re.finditer(rf"(?i)(?<!\w){re.escape(value)}(?!\w)", text)]


def shares_stem(text: str, name: str) -> bool:
    """Say whether a word of the text begins like one of the name's, as "Close" does like `closed`."""
    return any(re.search(rf"(?i)\b{re.escape(word[:4])}", text) for word in spaced(name).split() if len(word) > 2)


def menus(text: str) -> list[list[str]]:
    """Return the items of each list such as "bike, van or truck"."""
    found = (re.findall(_ITEM, menu) for menu in _MENU.findall(text))
    return [[item.strip("\"'`") for item in items if item != "or"] for items in found]


def shape(value: Any) -> str:
    """Return what a value looks like: `T1042` gives `T9`, and `Ana Lee` gives `a a`."""
    return _shape_of_text(value) if isinstance(value, str) else type(value).__name__


@lru_cache(4096)
def _shape_of_text(text: str) -> str:
    return re.sub(r"\d+", "9", text) if re.search(r"\d", text) else re.sub(r"[^\W_]+", "a", text)
