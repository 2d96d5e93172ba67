"""The sandbox against CPython. Only our own code and the recorded modules run in the host here."""

import json
import random
import re

import pytest

from blocks.requirements import demands
from blocks.templates import template
from builder.authoring.recordings import recording, recording_names
from builder.authoring.replies import extract_module
from builder.engine.services import offered
from students.environments.authored import assignments, solver
from students.environments.contract import load, seeds
from students.environments.sandbox import Sandbox
from students.environments.services import Host
from students.inspection import inspect
from students.loop import play_one
from students.types import Limits
from tests.support.modules import LOCKERS

IMPORTS = """
import datetime, itertools, json, math, random, re
import re as regex
from re import sub as replace
from collections import Counter, defaultdict, deque

def twice(items):
    return [list(items), list(items)]

def letters():
    return (letter
            for letter in "éb")

def failure(number):
    try:
        assert number == 1, "It is not one."
    except AssertionError as error:
        return str(error)
"""
IDIOMS = r"""
re.sub(r"(\d+) kg", r"\1kg", "5 kg")
re.sub(r"(\d+) kg", r"\g<1>kg", "5 kg")
re.sub(r"(?P<n>\d+) kg", r"\g<n>kg", "5 kg")
re.sub(r"(\d+)", r"$\1", "5 kg")
re.sub(r"(\d+)", "$1", "5 kg")
re.sub(r"x", r"\n", "axb")
re.sub(r"x", r"\\", "axb")
re.sub(r"x*", "-", "axb")
re.sub(r"(a)|b", r"[\1]", "ab")
re.sub(r"a", "b", "aaa", count=1)
re.sub(r"a", "b", "aAa", flags=re.I)
re.compile("(a)").sub(r"\1x","a")
bool(re.match(r"\d+$", "5\n"))
bool(re.fullmatch(r"\d+$", "5\n"))
re.findall(r"\d$", "5\n6\n", re.M)
re.findall(r"(?m)\d$", "5\n6\n")
bool(re.search(r"5\Z", "5\n"))
bool(re.search(r"5\Z", "5"))
re.sub(r"\s+$", "", "a \n")
re.findall(r"x*", "axb")
re.findall(r"\b", "a b")
re.findall(r"(a)|(b)", "ab")
re.findall(r"(a)?b", "b")
re.split(r"(,)", "a,b")
re.split(r"\s*", "a b")
re.split(r"(a)|b", "1a2b3")
re.split(r",", "a,b,c", maxsplit=1)
re.split(r"(?<=[.!])\s+", "a. b! c")
re.findall(r"[\w-]+", "a-b c")
re.findall(r"[]a]", "]a")
re.findall(r"[^]]+", "]a")
re.findall(r"[\[\]]", "]a[")
re.findall(r"[()[\]{}]", "]a[(")
re.findall(r"a{,2}", "aaa")
re.findall(r"{a}", "{a}")
re.findall(r"\{.*?}", "{a}")
re.findall(r"\<a\>", "<a> a")
re.findall(r"\w+", "é٣_² é", re.A)
re.findall(r"\w+", "é٣_² e\u0301")
re.findall(r".", "a\r\n")
re.findall(r"(\w)\1", "aab")
re.findall(r"(?P<x>\w)(?P=x)", "aab")
re.match(r"a|ab", "ab").group()
re.fullmatch(r"a|ab", "ab").group()
re.fullmatch(r"a+?", "aa").group()
re.match(r"b", "a\nb", re.M)
re.search(r"b", "éb").span()
re.search(r"(a)?b", "b").span(1)
re.search(r"(a)?b", "b").groups()
re.search(r"(?P<x>a)?b", "b").groupdict()
re.search(r"(a)(b)", "ab").group(1,2)
[m.span() for m in re.finditer(r"a*", "baé")]
re.compile("a$").pattern
re.escape("a b-c_d.é#&~/'\n")
re.findall(re.escape("a b-c<#&~\n"), "a b-c<#&~\n")
re.findall(r"(?x) a b", "ab")
re.findall(r"(?i)ß", "SSẞ")
round(2.675, 2)
round(0.5)
round(1.5)
round(2.5)
round(0.125, 2)
round(1.005, 2)
round(25, -1)
round(35, -1)
round(-0.5)
round(1234.5, -2)
[round(n/1000,2) for n in range(5,3000,10)]
[f"{n/1000:.2f}" for n in range(5,3000,10)]
f'{1234567.891:,.2f}'
f'{5:03d}'
f'{0.256:.1%}'
f'{1e+21}'
f'{1e-05}'
f"{'a':>4}"
f'{1234.5:g}'
f'{1000000.0:g}'
f'{-0.0}'
f'{5:+}'
f'{255:x}'
f'{1.0!r}'
f'{True}'
f'{True:d}'
f'{1e+16}'
[-7//2,-7%3,7%-3,-7.5//2,-7.5%2,divmod(-7,2),2**-1,2**70,10**30//7,int(-2.7),7/2,10**20/3,pow(2,5,7)]
'ß'.upper()
'İ'.lower()
'ß'.casefold()
"they're bill's a1b".title()
'aB'.capitalize()
'²'.isdigit()
'½'.isnumeric()
''.isalpha()
'a1'.islower()
'ΑΣ'.lower()
' a  b '.split()
' a  b '.split(' ')
' a b c '.split(None, 1)
'a b c'.rsplit(None, 1)
'a\r\nb\x0bc\u2028d\n'.splitlines()
'\x1c a\xa0'.strip()
''.split(',')
'abc'.center(6, '*')
'ab'.center(5, '*')
'-5'.zfill(4)
'aaa'.count('')
'abc'.replace('', '-')
'éab'.find('b')
'abc'[::-1]
'abc'[5:1:-2]
'a\tb'.expandtabs(4)
'abc'.startswith(('x', 'a'))
'a=b=c'.rpartition('=')
repr("it's")
repr('a"b\'c')
repr('é\x00\u200b')
str([1, 'a', None, (1,), {'a': 1.0}])
str(set())
str(1e+100)
str(0.1 + 0.2)
str(100.0)
json.dumps({'é': 1.0, 1: None, None: (1, 2), True: 1e+22})
json.dumps({'b': 1, 'a': []}, sort_keys=True, indent=2)
json.dumps('é', ensure_ascii=False)
json.dumps([1, 2], separators=(',', ':'))
json.dumps(float('nan'))
json.dumps({"d":datetime.date(2020,1,1)},default=str)
json.loads('1e2')
json.loads('100000000000000000000000')
json.loads('{"a":1,"a":2}')
json.loads('"\\ud83d\\ude00"')
json.loads('-0')
json.loads('1.0')
sorted(['b', 'A', 'é', 'a'])
sorted([(1, 'b'), (1, 'a')], key=lambda p: p[0], reverse=True)
max([(1, 'a'), (1, 'b')], key=lambda p: p[0])
min([], default=3)
sorted([True, 0.5, 2])
{1: 'a', 1.0: 'b', True: 'c'}
1 == 1.0
(1, 2) < (1, 2, 0)
[1] == (1,)
True + True
isinstance(True, int)
type(True) is int
{1, 2} <= {1, 2, 3}
1 in [True]
Counter('abbccd').most_common(3)
str(Counter('abb'))
list((Counter('abb') - Counter('bbb')).items())
Counter('a') == Counter({'a': 1, 'b': 0})
Counter('a')['z']
list(Counter('abb').elements())
[list(deque([1,2,3],maxlen=2)),str(defaultdict(list)),str(deque([1]))]
[(k, list(g)) for k, g in itertools.groupby('aab')]
list(itertools.product('ab', repeat=2))
list(itertools.combinations(range(3), 2))
list(itertools.permutations(range(3), 2))
list(itertools.accumulate([1, 2]))
list(itertools.zip_longest('a', 'bc'))
str(datetime.date(2024, 1, 31) + datetime.timedelta(days=30))
datetime.date(2024, 1, 5).strftime('%A %d %B %Y %j %a %b %y %U')
str(datetime.timedelta(hours=-1))
datetime.datetime(2024, 1, 5, 13).strftime('%I:%M %p')
datetime.date(2024, 1, 5).weekday()
str(datetime.datetime.strptime('2024-1-5 3', '%Y-%m-%d %H'))
datetime.datetime(2024, 1, 5, 1, 2).isoformat()
(datetime.date(2024, 3, 1) - datetime.date(2024, 2, 1)).days
f"{datetime.date(2024,1,5):%d %b}"
math.floor(-0.5)
math.ceil(2.1)
math.isclose(0.1 + 0.2, 0.3)
math.log(1000, 10)
math.sqrt(2)
math.gcd(4, 6)
math.comb(5, 2)
math.log10(1000)
math.prod([2, 3])
[f() for f in [lambda: i for i in range(3)]]
[list(zip(*[iter([1,2,3,4])]*2)),list(enumerate("ab",1)),list(reversed(range(3))),list(range(10)[2:8:2])]
dict(a=1) | dict(b=2)
list(dict.fromkeys('aba'))
{'a': 1, 'b': 2}.popitem()
{'a': 1}.keys() & {'a'} == {'a'}
{'a': 1, 'b': 2} == {'b': 2, 'a': 1}
[isinstance(1,int|float),isinstance("a",(int,str)),type(1.0).__name__,str(type([]))]
str(KeyError("a"))+repr(ValueError("a"))
[(1e308*10),0.1*3,5%0.3,2**0.5,(-8)**2,abs(-0.0),(2.5).is_integer(),int(1e22),2**53+1==float(2**53)]
regex.sub(r"(\d+)", r"\1st", "1") + replace(r"(\d+)", r"\1st", "1")
"%5.2f %s %d %r" % (1.005, None, 3.7, "a") + "{} {a:>3}".format("x", a=2)
[(r := random.Random(2**61 + 5)).random(), r.randint(1, 10**9), r.sample(range(1000), 5), r.uniform(1, 2)]
[(r := random.Random("abc")).choices("abc", weights=[1, 2, 3], k=4), r.gauss(0, 1), r.randrange(5, 50, 5)]
[int(" 5 "), int("1_000"), float("1e3"), int("ff", 16), int("+5")]
twice(letter for letter in "ab")
[twice(letters()), twice(items=zip("ab", reversed("ab"))), twice(enumerate("ab", 1)), twice(reversed([1, 2]))]
[twice(map(str, [1])), twice(filter(None, [1])), twice(itertools.chain("a")), twice(re.finditer("a", "b"))]
[max(numbers := (n for n in (1, 2))), sum(numbers), next(pairs := zip("ab", "cd")), dict(pairs)]
[f"{sum(n for n in (1, 2))}", [*zip(*zip("ab", "cd"))]]
failure(2)
__name__ == "__main__"
""".strip().splitlines()


def test_ordinary_idioms_give_what_cpython_gives():
    names = {"__name__": "environment"}
    exec(IMPORTS, names)
    with Sandbox(f"{IMPORTS}\nRESULTS = [{', '.join(f'repr({idiom})' for idiom in IDIOMS)}]") as sandbox:
        results = dict(zip(IDIOMS, sandbox.value("RESULTS"), strict=True))
    assert results == {idiom: repr(eval(idiom, names)) for idiom in IDIOMS}


def test_floats_are_summed_as_in_cpython_from_3_12():
    with Sandbox("") as sandbox:
        assert sandbox.value("[sum([0.1] * 10), sum([1e16, 1.0, -1e16])]") == [1.0, 1.0]


def test_a_set_keeps_the_order_in_which_it_was_filled():
    with Sandbox("") as sandbox:
        assert sandbox.value("list(set([3, 'b', 1, 'a', 3]) | {2})") == [3, "b", 1, "a", 2]


def test_drawn_regular_expressions_give_what_cpython_gives():
    draw = random.Random(0)
    atoms = ["a", r"\d", r"\w", r"\W", r"\s", ".", "[a$]", r"[^\w ]", r"\$", "(a|1)", r"(\w)"]
    uses = (
        r"[re.findall(p, s, f), re.split(p, s, flags=f), re.sub(p, r'<\g<0>\n$1', s, flags=f),"
        " re.compile(p, f).sub('', s, 1), [m.span() for m in re.finditer(p, s, f)], bool(re.fullmatch(p, s, f))]"
    )
    with Sandbox("import re") as sandbox:
        for _ in range(400):
            body = "".join(draw.choice(atoms) + draw.choice(["", "", "*", "+", "?"]) for _ in range(draw.randint(1, 3)))
            case = {
                "p": draw.choice(["", "", "^", r"\b"]) + body + draw.choice(["", "", "$", r"\b"]),
                "s": "".join(draw.choices("aa1 $\né²\u0301", k=draw.randint(1, 6))) + draw.choice(["", "\n"]),
                "f": int(draw.choice([0, 0, re.M, re.I, re.A, re.S])),
            }
            assert sandbox.run(f"repr({uses})", **case) == repr(eval(uses, {"re": re, **case})), case


@pytest.mark.parametrize("name", recording_names())
def test_a_recorded_module_plays_as_in_cpython(name):
    source = next(filter(None, (extract_module(one.reply) for one in reversed(recording(name).replies))))
    module = load(source, offered(demands(template("text-to-sql"))) if "sql" in name else None)
    for seed in seeds("like cpython", 3):
        episode = play_one(assignments(module, [seed])[0], solver(module), Limits())
        names = {"__name__": "builtins", **Host(module.services).functions}
        exec(source, names)
        world = names["Environment"](seed, *[1 + seed % (module.levels or 1)] * bool(module.levels))
        assert world.task() == episode.task
        for call in episode.calls:
            assert json.loads(json.dumps(getattr(world, call.name)(**call.arguments))) == call.output
        calls = [call.model_dump(exclude={"fault"}) for call in episode.calls]
        assert world.grade(calls, episode.answer) == pytest.approx(episode.reward)


def test_a_main_guard_does_not_run():
    assert inspect(LOCKERS + 'if __name__ == "__main__":\n    print(Environment(7).task())\n') == inspect(LOCKERS)
