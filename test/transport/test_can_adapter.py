"""python-can's real backends, over stand-ins for the devices."""

import importlib
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import can
import pytest

from uavsim.commissioning import link
from uavsim.errors import UnavailableError
from uavsim.transport import can_adapter
from uavsim.transport.can_adapter import drain, open_adapter
from uavsim.twin_service.controller import can_drives


@pytest.fixture
def slcan(monkeypatch):
    """Its line gives back what is written to it."""
    monkeypatch.setattr(can_adapter, "time", SimpleNamespace(perf_counter=lambda: 0.0))
    with open_adapter("slcan", "loop://", sleep_after_open=0) as bus:
        yield bus


@pytest.mark.parametrize("between", [b"", b"z\r", b"\r", b"z\r\az\rZ\r"])
def test_an_slcan_adapter_is_drained_past_its_acknowledgements(slcan, between):
    slcan.serialPortOrig.write(between.join(b"t%03X1FF\r" % number for number in range(50)))
    slcan.serialPortOrig.write(b"t7")
    messages, is_empty = drain(slcan)
    assert ([one.arbitration_id for one in messages], is_empty) == (list(range(50)), True)
    slcan.serialPortOrig.write(b"010\r" + between + b"t7020\r")
    assert [frame.id for frame in link.BusLink(slcan).turn()] == [0x701, 0x702]


def test_a_bus_that_never_runs_dry_does_not_hold_its_reader():
    assert not drain(SimpleNamespace(recv=lambda _timeout_s: can.Message())).is_empty


@pytest.fixture
def gs_usb_devices(monkeypatch):
    devices = [MagicMock(**{"device_capability.fclk_can": 48_000_000}) for _ in range(2)]
    library = MagicMock(**{"GsUsb.scan.return_value": devices})
    for name in ("usb", "gs_usb", "gs_usb.constants", "gs_usb.gs_usb", "gs_usb.gs_usb_frame"):
        monkeypatch.setitem(sys.modules, name, library)
    backend = importlib.import_module("can.interfaces.gs_usb")
    yield devices
    del sys.modules[backend.__name__]


@pytest.mark.parametrize(
    "open_second",
    [lambda: link.open_bus("1", "gs_usb"), lambda: can_drives.open_bus("gs_usb", "1", 500_000)],
)
def test_gs_usb_is_opened_by_its_number(gs_usb_devices, open_second):
    with open_second() as bus:
        assert bus.gs_usb is gs_usb_devices[1]


@pytest.mark.parametrize(
    ("interface", "channel", "address"),
    [
        ("neousys", "0", {"channel": 0}),
        ("usb2can", "00012345", {"channel": "00012345"}),
        ("vector", "0,1", {"channel": "0,1"}),
        ("socketcand", "can0@robot:29536", {"channel": "can0", "host": "robot", "port": 29536}),
    ],
)
def test_a_channel_is_given_as_its_backend_takes_it(monkeypatch, interface, channel, address):
    monkeypatch.setattr(can, "Bus", dict)
    given = open_adapter(interface, channel)
    assert given == {"interface": interface, "ignore_config": True, **address}


def test_socketcand_without_a_host_is_told_the_form():
    with pytest.raises(UnavailableError, match="can0@HOST:29536"):
        open_adapter("socketcand", "can0")
