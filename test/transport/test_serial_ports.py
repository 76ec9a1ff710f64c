import subprocess
import sys

import pytest

from transport.emulated_mcu import eventually
from uavsim.errors import InputError, UnavailableError
from uavsim.transport.emulator_port import LoopbackPort, PtyPort
from uavsim.transport.serial_port import SerialPort

EVERY_BYTE = bytes(range(256))
HOST = """
import signal, sys
from uavsim.transport.serial_port import SerialPort
port = SerialPort(sys.argv[1])
port.write(b"first")
signal.pause()
"""


@pytest.fixture(params=[PtyPort, LoopbackPort])
def port(request):
    with request.param() as port:
        yield port


def collect(reader, ending):
    data = bytearray()
    eventually(lambda: data.extend(reader.read()) or data.endswith(ending))
    return data


def test_every_byte_passes_unchanged_both_ways(port):
    with SerialPort(port.name) as host:
        assert (host.read(), port.read()) == (b"", b"")
        host.write(EVERY_BYTE)
        assert collect(port, b"\xff") == EVERY_BYTE
        port.write(EVERY_BYTE)
        assert collect(host, b"\xff") == EVERY_BYTE
        assert port.read() == b""


def test_what_nobody_read_does_not_reach_a_later_host(port):
    for _ in range(2000):
        port.write(EVERY_BYTE)
    assert port.read() == b""
    with SerialPort(port.name) as host:
        host.write(b"?")
        collect(port, b"?")
        port.write(b"fresh")
        assert collect(host, b"fresh") == b"fresh"


def test_a_killed_host_makes_way_for_the_next(port):
    with subprocess.Popen([sys.executable, "-c", HOST, port.name]) as first:
        try:
            collect(port, b"first")
            for _ in range(2000):  # it never reads
                port.write(EVERY_BYTE * 4)
        finally:
            first.kill()
    port.write(b"lost")
    with SerialPort(port.name) as host:
        host.write(b"second")
        assert collect(port, b"second") == b"second"
        port.write(b"answer")
        assert collect(host, b"answer") == b"answer"


def test_a_device_is_opened_exclusively():
    with (
        PtyPort() as port,
        SerialPort(port.name),
        pytest.raises(UnavailableError, match="another program"),
    ):
        SerialPort(port.name)


def test_a_second_host_is_hung_up_on():
    with LoopbackPort() as port, SerialPort(port.name) as first, SerialPort(port.name) as second:
        with pytest.raises(UnavailableError, match="disconnected"):
            eventually(lambda: port.read() or second.read())
        first.write(b"still here")
        assert collect(port, b"here") == b"still here"


def test_a_port_that_vanishes_is_unavailable(port):
    with SerialPort(port.name) as host:
        port.close()
        with pytest.raises(UnavailableError, match="cannot be read"):
            eventually(host.read)


def test_a_write_that_nobody_takes_times_out():
    with (
        PtyPort() as port,
        SerialPort(port.name) as host,
        pytest.raises(UnavailableError, match="cannot be written"),
    ):
        host.write(bytes(1_000_000))


def test_a_bad_name_says_why(tmp_path):
    (tmp_path / "file").touch()
    for name, cause in [
        (f"{tmp_path}/absent", "No such file"),
        (f"{tmp_path}/file", "configure"),
        ("pigeon://loft", "not known"),
    ]:
        with pytest.raises(UnavailableError, match=cause):
            SerialPort(name)
    for name in "", None:
        with pytest.raises(InputError, match="name a serial port"):
            SerialPort(name)
