import dataclasses
import enum
import itertools
import json
import logging
import math
import random
import runpy
import struct
import threading
from collections import Counter, OrderedDict, defaultdict, deque
from types import MappingProxyType, SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest

from uavsim.errors import InputError
from uavsim.files.object_state import load_objects, load_state, save_objects, save_state
from uavsim.geometry.pose import Pose
from uavsim.sim.randomness import Stream


class Box:
    def __init__(self, **attributes):
        vars(self).update(attributes)

    def method(self):
        return self


class Gear(enum.Enum):
    LOW, HIGH = 1, 2


class Point(NamedTuple):
    x: float
    y: float = 7.0


@dataclasses.dataclass(frozen=True, slots=True)
class Frozen:
    first: object
    second: int = 2
    third: tuple = dataclasses.field(default_factory=tuple)


IDLE, BUSY = Box(name="idle"), Box(name="busy")

VALUES = [
    *(None, True, 2**80, "é\ud800", 0.1, -0.0, -math.inf, 1 + 2j, b"\0\xff", bytearray(b"a")),
    *((), (1, [2]), {3: "a", (1, 2): None}, {"a"}, frozenset({1}), range(1, 9, 2)),
    *(deque([1], 3), Counter(b=0, a=2), OrderedDict(b=1), defaultdict(list, a=[1])),
    *(MappingProxyType({"a": 1}), Gear.HIGH, Point(1.0), Frozen(Gear.LOW), Pose(1.0)),
    *(itertools.count(-3, -1), SimpleNamespace(a=1), np.float32(0.1), np.bool_(True)),
    *(np.array(1.5), np.zeros((0, 3)), np.eye(2, 3, dtype=">i2").T, np.arange(6.0)[::-2]),
]


def through_json(saved):
    return json.loads(json.dumps(saved, allow_nan=False, sort_keys=True))


def restored(old, fresh=None, **keywords):
    fresh = fresh or Box()
    load_state(fresh, through_json(save_state(old, **keywords)), **keywords)
    return fresh


@pytest.mark.parametrize("value", VALUES, ids=lambda value: type(value).__name__)
def test_a_value_comes_back_as_it_was(value):
    new = restored(Box(value=value)).value
    assert (type(new), repr(new)) == (type(value), repr(value))


def test_a_nan_keeps_its_bits():
    bits = bytes.fromhex("fff8000000000123")
    assert struct.pack(">d", restored(Box(nan=struct.unpack(">d", bits)[0])).nan) == bits


@pytest.mark.parametrize("bits", ["PCG64", "MT19937", "Philox", "SFC64"])
def test_generators_go_on_with_the_same_draws(bits):
    def draws(box):
        child = box.new.spawn(1)[0].random()
        return (
            box.own.gauss(),
            box.new.random(),
            child,
            box.old.randn(),
            box.ours.below(99),
        )

    new = np.random.Generator(getattr(np.random, bits)(3))
    box = Box(own=random.Random(1), new=new, old=np.random.RandomState(2), ours=Stream(4))
    draws(box)
    assert draws(restored(box)) == draws(box)


def test_what_was_shared_is_shared_and_cycles_close():
    shared, table, array = [], {}, np.zeros((2, 3))
    shared.append(ring := (shared, Box()))
    old = Box(a=ring, b=shared, view=MappingProxyType(table), table=table, row=array[1], z=array)
    old.me, old.call = old, ring[1].method
    new = restored(old)
    new.table[1] = new.row[2] = 5
    assert new.a[0] is new.b
    assert new.b[0] is new.a
    assert new.me is new
    assert new.call() is new.a[1]
    assert new.view[1] == new.z[1, 2] == 5


def test_objects_are_loaded_in_place_and_constants_are_left_alone():
    table, inner = [1], Box(added=1, count=0)
    fresh = Box(inner=inner, twin=inner, table=table, mode=IDLE)
    restored(Box(inner=Box(count=5), twin=Box(count=6), table=[2], mode=BUSY), fresh)
    assert fresh.inner is inner
    assert vars(inner) == {"added": 1, "count": 5}
    assert (fresh.twin.count, fresh.table, table) == (6, [2], [1])
    assert fresh.mode is BUSY
    assert IDLE.name == "idle"


def test_given_and_unsaved_attributes_and_functions_stay_those_of_the_fresh_object():
    class Holder:
        unsaved = ("cache",)

        def __init__(self):
            self.cache, self.lock = threading.Lock(), threading.Lock()
            self.log, self.me, self.sine = logging.getLogger("x"), lambda: self, math.sin

    old, new = Holder(), Holder()
    before = dict(vars(new))
    load_state(new, through_json(save_state(old, {"lock": old.lock})), {"lock": new.lock})
    assert vars(new) == before


def test_a_class_may_move_and_gain_fields():
    saved = {"a": ["old.place:Point", {"x": 1.0}], "b": ["old.place:Frozen", {"first": 1}]}
    load_state(new := Box(), saved)
    assert (new.a, new.b) == (Point(1.0, 7.0), Frozen(1, 2, ()))


def test_the_form_of_version_1_is_read():
    saved = {
        "pose": ["Pose", [1.0, 2.0, 0.0, 0.5]],
        "map": ["dict", [["a", ["array", ["<f8", [2], [1.0, math.inf]]]]]],
        "one": ["array", ["<i8", [], [3]]],
    }
    load_state(new := Box(), saved, allowed=["uavsim.geometry"])
    assert (new.pose, new.map["a"].tolist(), new.one) == (Pose(1, 2, 0, 0.5), [1, math.inf], 3)


def test_a_controller_from_a_file_brings_its_classes_or_its_own_methods(tmp_path):
    (path := tmp_path / "mine.py").write_text(
        "import collections, threading\n"
        "Fix = collections.namedtuple('Fix', 'x')\n"
        "class Plain:\n"
        "    def step(self): self.fix = Fix(1)\n"
        "class Own(Plain):\n"
        "    def __init__(self): self.lock = threading.Lock()\n"
        "    def save_state(self): return self.fix\n"
        "    def load_state(self, state): self.fix = state\n"
    )
    first, second = runpy.run_path(str(path)), runpy.run_path(str(path))
    for name in ("Plain", "Own"):
        old, new = first[name](), second[name]()
        old.step()
        load_objects({"controller": new}, through_json(save_objects({"controller": old})))
        assert new.fix == (1,)
        assert type(new.fix) is second["Fix"]


def _counter(count=0):
    return lambda: count


def _nested(depth, make):
    value = make(None)
    for _ in range(depth):
        value = make(value)
    return value


@pytest.mark.parametrize(
    "value",
    [
        *(threading.Lock(), iter([]), (n for n in ()), _counter(), object(), np.array([None])),
        *(dataclasses.make_dataclass("Hidden", [])(), _nested(200, lambda inner: [inner])),
    ],
)
def test_what_cannot_be_saved_is_named(value):
    with pytest.raises(InputError, match=r"cannot hold pilot\.inner\.bad: .*save_state"):
        save_objects({"pilot": Box(inner=Box(bad=[value]))})


def _doubling(count):
    tuples = [["tuple", [["ref", n], ["ref", n]], n + 1] for n in range(count)]
    return ["list", [["tuple", [], 0], *tuples, ["set", [["ref", count]]]]]


def _view(shape, offset, strides):
    base = save_state(Box(a=np.zeros(4)))["a"]
    return ["view", ["tuple", ["<f8", ["tuple", shape], base, offset, ["tuple", strides]]]]


@pytest.mark.parametrize(
    "node",
    [
        ["subprocess:Popen", {}],
        ["threading:Thread", {}],
        ["logging:Logger", {"disabled": True}],
        ["type", "eval"],
        ["fresh", "system"],
        ["method", [["given", "self"], "__init__"]],
        ["method", ["text", "format"]],
        ["array", ["|O", [1], [1]]],
        ["bytearray", 10**12],
        ["ref", 1],
        ["set", [n * (2**61 - 1) for n in range(100)]],
        _doubling(80),
        _nested(200, lambda inner: ["list", [inner]]),
        _view([10**12], 0, [0]),
        _view([5], 0, [2**62]),
        _view([2], 24, [8]),
    ],
    ids=lambda node: node[0],
)
def test_harmful_data_is_refused(node):
    with pytest.raises(InputError):
        load_state(Box(value=logging.getLogger("x")), {"value": node})


def test_damage_anywhere_is_an_input_error_or_loads():
    old = Box(values=VALUES, again=VALUES, new=np.random.default_rng(1), call=Box().method)
    text, draws, refused = json.dumps(save_state(old)), random.Random(0), 0
    for _ in range(300):
        lists = [(saved := json.loads(text))["again"], saved["new"], saved["call"]]
        for one in lists:
            lists += [item for item in one if isinstance(item, list) and item]
        place = draws.choice(lists)
        junk = [None, -1, 2**70, 1e308, "", "ref", [], {}, draws.choice(lists)[:]]
        place[draws.randrange(len(place))] = draws.choice(junk)
        try:
            load_state(Box(), saved)
        except InputError:
            refused += 1
    assert refused > 100
