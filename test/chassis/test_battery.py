import random

import pytest

from uavsim.chassis.battery import Battery
from uavsim.chassis.emulated_drives import BATTERY, battery_reply


def test_it_asks_in_modbus_once_a_period(profile):
    battery = Battery(profile)
    request = bytes.fromhex("01 03 00 00 00 03 05 cb")
    assert [battery.request(now_s) for now_s in (0.0, 0.99, 1.0)] == [request, b"", request]
    assert battery_reply(profile, request[:-1]) == b""


@pytest.mark.parametrize("piece_bytes", [1, 4, 1000])
def test_a_reply_is_found_in_pieces_and_noise(changed, piece_bytes):
    profile = changed({"battery.voltage_v.offset": 9, "battery.current_a.scale": -0.1})
    battery = Battery(profile)
    reply = battery_reply(profile, battery.request(0.0))
    data = random.Random(0).randbytes(200) + reply[:5] + reply + b"\x01"
    for start in range(0, len(data), piece_bytes):
        battery.receive(data[start : start + piece_bytes], 0.0)
    assert battery.reading == pytest.approx(BATTERY)


def test_no_corrupt_reply_is_believed(profile):
    battery = Battery(profile)
    reply = battery_reply(profile, battery.request(0.0))
    for bit in range(8 * len(reply)):
        battery.receive((int.from_bytes(reply) ^ 1 << bit).to_bytes(len(reply)), 0.0)
    assert battery.reading is None


def test_a_reading_lapses(profile):
    battery = Battery(profile)
    battery.receive(battery_reply(profile, battery.request(0.0)), 0.0)
    for now_s, kept in ((3.4, True), (3.6, False)):
        battery.request(now_s)
        assert (battery.reading is not None) == kept
