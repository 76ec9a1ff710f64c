import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from uavsim.chassis.frames import CanFrame
from uavsim.chassis.mcu import protocol
from uavsim.chassis.mcu.crc import crc16
from uavsim.chassis.mcu.packets import Packet, Parser, encode
from uavsim.errors import InputError

STATE = bytes.fromhex("BB AA 0D 00 FF F2 03 01 00 00 00 00 00 00 00 00 00 00 00 FB EB EE EE")
WRITE = bytes.fromhex(
    "BB AA 14 00 FF EB 10 02 00 00 00 00 00 00 00 00 00 00 00 00 04 00 01 22 0F 00 3A B2 EE EE"
)
LONGEST_HEAD = bytes.fromhex("BB AA B0 04 FB 4F")

words = st.integers(0, 0xFFFFFFFF)
packets = st.builds(Packet, st.integers(0, 255), words, words, words, st.binary(max_size=40))
scraps = st.sampled_from([b"\xbb", b"\xbb\xaa", b"\xee\xee", LONGEST_HEAD, WRITE[:6], WRITE[:-3]])
garbage = st.lists(scraps | st.binary(max_size=30), max_size=5).map(b"".join)


def test_crc_has_the_modbus_check_value():
    assert crc16(b"123456789") == 0x4B37


@given(st.binary(max_size=80))
def test_crc_agrees_with_its_bitwise_definition(data):
    crc = 0xFFFF
    for bit in (byte >> index & 1 for byte in data for index in range(8)):
        crc = crc >> 1 ^ 0xA001 * ((crc ^ bit) & 1)
    assert crc16(data) == crc


def test_known_frames_encode_and_decode_exactly():
    frame = CanFrame(0x201, b"\x0f\x00")
    assert encode(protocol.STATE, 1) == STATE
    assert encode(protocol.WRITE_PORT, 2, body=protocol.encode_can(frame)) == WRITE
    state, write = Parser().feed(STATE + WRITE)
    assert state == Packet(0x03, 1, 0, 0, b"")
    assert write[:4] == (0x10, 2, 0, 0)
    assert protocol.decode_can(write.body) == frame


def test_a_remote_request_carries_its_length_in_bytes():
    body = protocol.encode_can(CanFrame(0x701, b"\x00", remote=True))
    assert body == bytes.fromhex("00 03 00 01 1F 00")
    assert protocol.decode_can(body) == CanFrame(0x701, b"\x00", remote=True)


def test_the_ports_are_can_and_three_serial_lines():
    can = "02 20A10700 0A000000 00000000000000"
    serial = "01 80250000 0A000000 00000000000000"
    assert protocol.encode_ports(protocol.PORTS) == bytes.fromhex("04000000" + can + 3 * serial)


def test_a_payload_holds_1200_bytes():
    longest = encode(0x20, 0, body=bytes(1187))
    assert longest.startswith(LONGEST_HEAD)
    assert len(Parser().feed(longest)) == 1
    with pytest.raises(InputError, match="1200 bytes, not 1201"):
        encode(0x20, 0, body=bytes(1188))


@settings(max_examples=400, deadline=None)
@given(st.lists(st.tuples(garbage, packets), max_size=5), st.integers(1, 70))
def test_every_frame_is_found_at_once_after_any_garbage_in_any_pieces(parts, piece_bytes):
    parser = Parser()
    for junk, packet in parts:
        stream = junk + encode(*packet)
        starts = range(0, len(stream), piece_bytes)
        found = [p for start in starts for p in parser.feed(stream[start : start + piece_bytes])]
        assert found[-1] == packet


@pytest.mark.parametrize("cut", range(1, len(WRITE)))
def test_a_frame_read_in_two_pieces_is_whole(cut):
    parser = Parser()
    assert parser.feed(WRITE[:cut]) + parser.feed(WRITE[cut:]) == Parser().feed(WRITE)
    assert (parser.corrupt_frames, parser.skipped_bytes) == (0, 0)


def test_any_flipped_bit_costs_only_its_own_frame():
    for bit in range(8 * len(WRITE)):
        damaged = (int.from_bytes(WRITE) ^ 1 << bit).to_bytes(len(WRITE))
        parser = Parser()
        assert parser.feed(damaged) + parser.feed(STATE) == [Packet(0x03, 1)]
        assert (parser.corrupt_frames, parser.skipped_bytes) == (1, len(WRITE))


def test_endless_false_starts_are_not_hoarded():
    parser = Parser()
    for _ in range(50):
        assert parser.feed(LONGEST_HEAD * 20) == []
    assert parser.skipped_bytes >= 6000 - 1210


@given(st.binary(max_size=40))
def test_a_body_either_decodes_or_is_refused(body):
    data = protocol.decode_port_data(body)
    assert data is None or protocol.encode_port_data(body[0], data) == body
    frame = protocol.decode_can(body)
    assert frame is None or len(protocol.encode_can(frame)) == len(body)
    ports = protocol.decode_ports(body)
    assert ports is None or len(protocol.encode_ports(ports)) == len(body)
