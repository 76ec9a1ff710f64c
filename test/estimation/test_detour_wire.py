import contextlib
import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from uavsim.control.messages import DetourReading
from uavsim.errors import InputError
from uavsim.estimation.detour_wire import is_in_range, parse_reading, pose_in_detour, reading_json

REPLY = {"x": 1500, "y": -250.5, "th": 270.0, "tick": 638_900_000_000_000_001, "l_step": 3}


def encoded(**changes):
    return json.dumps(REPLY | changes).encode()


@pytest.mark.parametrize("data", [encoded(), encoded(error=None, z=0), b"\xef\xbb\xbf" + encoded()])
def test_a_reply_keeps_its_whole_tick_and_converts_to_si(data):
    reading = parse_reading(data)
    assert reading == DetourReading(1500, -250.5, 270, 638_900_000_000_000_001, 3, "")
    assert pose_in_detour(reading) == pytest.approx((1.5, -0.2505, -math.pi / 2))


@pytest.mark.parametrize(
    ("field", "value"),
    [("x", math.nan), ("x", "1"), ("y", 1e300), ("th", True), ("tick", 1.5), ("tick", -1)],
)
def test_a_bad_field_is_named(field, value):
    with pytest.raises(InputError, match=f"reply.{field}"):
        parse_reading(encoded(**{field: value}))


@pytest.mark.parametrize("data", [b"", b"[]", b"{}", b"\xff", b"[" * 4000, encoded()[:-1]])
def test_other_documents_are_refused(data):
    with pytest.raises(InputError, match=r"^reply"):
        parse_reading(data)


MM = st.floats(-1e8, 1e8)
TICKS = st.integers(0, 2**63 - 1)


@given(
    st.builds(DetourReading, MM, MM, st.floats(-360, 360), TICKS, st.integers(0, 9999), st.text())
)
def test_a_reading_survives_the_wire(reading):
    assert parse_reading(json.dumps(reading_json(reading)).encode()) == reading


VALUES = st.none() | st.floats() | st.integers() | st.text() | st.lists(st.integers())
EDITED = st.dictionaries(st.sampled_from([*REPLY, "error"]), VALUES).map(lambda d: encoded(**d))
SPLICED = st.builds(
    lambda at, junk: encoded()[:at] + junk + encoded()[at + 1 :],
    st.integers(0, len(encoded())),
    st.binary(max_size=4),
)


@given(st.binary() | EDITED | SPLICED)
def test_any_bytes_give_a_usable_reading_or_an_input_error(data):
    with contextlib.suppress(InputError):
        assert is_in_range(parse_reading(data))
