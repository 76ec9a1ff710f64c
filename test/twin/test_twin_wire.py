import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.twin_samples import COMMAND, DRIVE, FRAME, INIT, STATUS
from uavsim.errors import InputError
from uavsim.twin.codec import LARGEST_MESSAGE_BYTES, decode, encode, from_json
from uavsim.twin.faults import Code, RefusedError
from uavsim.twin.framing import FRAMINGS, Oversized, Splitter, pack
from uavsim.twin.requests import read_request

SAMPLES = [INIT, COMMAND | {"mode": {"type": "playback", "playbackId": "a"}}, DRIVE, FRAME, STATUS]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text('{}"\\\n a张\ud800'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('{}"a'), inner, max_size=3),
    max_leaves=6,
)


def parse(data):
    return from_json(decode(data))


def split(stream, cuts, framing="json"):
    splitter, edges = Splitter(framing), [0, *sorted(cut % (len(stream) + 1) for cut in cuts), None]
    chunks = [stream[edges[index] : edges[index + 1]] for index in range(len(edges) - 1)]
    return [piece for chunk in chunks for piece in splitter.feed(chunk)]


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample["msgType"])
def test_a_sample_keeps_every_field(sample):
    text = json.dumps(sample, ensure_ascii=False, indent=2).replace("\n", "\r\n")
    assert json.loads(encode(parse(text.encode("utf-8-sig")))) == sample


def test_whole_numbers_go_out_as_integers():
    assert b'"ts":1737388800123,' in encode(parse(json.dumps(FRAME).encode()))


@pytest.mark.parametrize(
    ("message", "code", "names"),
    [
        (b"{nope}", Code.MALFORMED, "broken JSON"),
        (b"[1]", Code.MALFORMED, "JSON object"),
        ('{"a":"张三"}'.encode("gbk"), Code.MALFORMED, "UTF-8"),
        (b"[" * 60000, Code.MALFORMED, "nested"),
        (b" " * 70000, Code.OVERSIZED, "65000"),
        ({"msgType": "driv"}, Code.INVALID, "Did you mean 'drive'"),
        (FRAME, Code.INVALID, "from the twin"),
        (DRIVE | {"speed": float("nan")}, Code.INVALID, "drive.speed"),
        (DRIVE | {"speed": True}, Code.INVALID, "drive.speed"),
        (DRIVE | {"steer": None}, Code.INVALID, "drive.steer: is required"),
        (DRIVE | {"lights": {"turn": 4}}, Code.INVALID, "drive.lights.turn"),
        (COMMAND | {"action": "go"}, Code.INVALID, "command.action"),
        (INIT | {"vehicleParams": {"wheelbase": 0}}, Code.INVALID, "vehicleParams.wheelbase"),
        (INIT | {"recording": {"videoResolution": "9999x9"}}, Code.INVALID, "videoResolution"),
        (INIT | {"vehicle": {"color": "white"}}, Code.INVALID, "vehicle.color"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_named(message, code, names):
    with pytest.raises(RefusedError, match=names) as caught:
        read_request(message if isinstance(message, bytes) else json.dumps(message).encode())
    assert caught.value.fault.code == code


def test_a_flawed_emergency_stop_is_still_one():
    flawed = COMMAND | {"action": "emergency_stop", "camera": {"fov": 0}, "seqId": "x"}
    assert read_request(json.dumps(flawed).encode()).action == "emergency_stop"


@given(st.sampled_from(SAMPLES), st.data(), VALUES)
def test_any_value_in_any_field_is_refused_or_survives_the_wire(sample, data, value):
    document = place = json.loads(json.dumps(sample))
    key = data.draw(st.sampled_from(sorted(place)))
    while isinstance(place[key], dict) and data.draw(st.booleans()):
        place = place[key]
        key = data.draw(st.sampled_from(sorted(place)))
    place[key] = value
    message = None
    with contextlib.suppress(InputError):
        message = parse(json.dumps(document).encode())
    assert message is None or parse(encode(message)) == message


@given(
    st.lists(VALUES, max_size=4),
    st.sampled_from([None, 2]),
    st.sampled_from([b"", b"\n", b"\r\n", b"\0", b"\xef\xbb\xbf"]),
    st.lists(st.integers(0, 999)),
)
def test_objects_are_found_at_any_split(values, indent, between, cuts):
    payloads = [json.dumps({"a": value}, indent=indent).encode() for value in values]
    assert split(between.join(payloads), cuts) == payloads


@given(st.lists(st.binary()), st.sampled_from(FRAMINGS[1:]), st.lists(st.integers(0, 999)))
def test_prefixed_messages_are_found_at_any_split(payloads, framing, cuts):
    assert split(b"".join(pack(one, framing) for one in payloads), cuts, framing) == payloads


@given(st.text('{}"\\\n:, a', max_size=40), st.lists(st.integers(0, 999)))
def test_junk_splits_alike_and_costs_at_most_the_next_line(junk, cuts):
    stream = junk.encode() + b'\n{"a":1}\n{"b":2}\n'
    pieces = split(stream, cuts)
    assert pieces == split(stream, []) == split(stream, range(len(stream)))
    assert pieces[-1] == b'{"b":2}'


@pytest.mark.parametrize("framing", FRAMINGS)
def test_an_oversized_message_is_skipped_unheld(framing):
    stream = pack(b'{"a":"' + b"x" * 10**6 + b'"}', framing) + pack(b"{}", framing)
    splitter, pieces = Splitter(framing), []
    for start in range(0, len(stream), 4096):
        pieces += splitter.feed(stream[start : start + 4096])
        assert len(splitter.unfinished) <= LARGEST_MESSAGE_BYTES
    assert pieces == [Oversized(), b"{}"]
