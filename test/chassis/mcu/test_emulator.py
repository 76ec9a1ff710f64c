import pytest

from chassis.mcu.bench import Echoes
from uavsim.chassis.frames import CanFrame
from uavsim.chassis.mcu import protocol
from uavsim.chassis.mcu.emulator import McuEmulator
from uavsim.chassis.mcu.packets import Parser, encode
from uavsim.chassis.mcu.protocol import CONFIGURE, RESET, START, STATE, WRITE_PORT
from uavsim.errors import InputError

PORTS = protocol.encode_ports(protocol.PORTS)
FRAME = protocol.encode_can(CanFrame(0x201, b"\x0f\x00"))


def ask(mcu, command, body=b"", now_s=0.0):
    return Parser().feed(mcu.receive(encode(command, 7, body=body), now_s))


def running(devices=None, ports=PORTS):
    mcu = McuEmulator(devices or Echoes(), {3: bytes.upper})
    ask(mcu, CONFIGURE, ports)
    ask(mcu, START)
    return mcu


def test_start_up_out_of_order_gets_the_documented_errors():
    mcu = McuEmulator(Echoes())
    for command, body, error in [
        (WRITE_PORT, FRAME, 0xF0000000),
        (START, b"", 0xF0000002),
        (CONFIGURE, PORTS[:-1], 0xE0000006),
        (CONFIGURE, PORTS, 0),
        (CONFIGURE, PORTS, 0xF0000003),
        (START, b"", 0),
        (START, b"", 0xF0000001),
        (0x33, b"", 0xE0000005),
        (WRITE_PORT, b"\x04\x01\x00a", 0xC0000000),
        (WRITE_PORT, b"\x00\x02\x00\x01\x22", 0x02000000),
        (WRITE_PORT, FRAME[:-1], 0xE0000006),
    ]:
        (reply,) = ask(mcu, command, body)
        assert (reply.command, reply.sequence, reply.error) == (command | 0x80, 7, error)


def test_the_older_firmware_runs_once_configured():
    mcu = McuEmulator(Echoes(), old_firmware=True)
    ask(mcu, CONFIGURE, PORTS)
    assert ask(mcu, START)[0].error == 0xE0000005
    assert ask(mcu, STATE)[0].body == b"\x0f\x00\x00\x00"
    assert len(ask(mcu, protocol.VERSION)[0].body) == 56


def test_a_reset_reboots_200_ms_later():
    mcu = running()
    mcu.outputs = 5
    ask(mcu, RESET, now_s=1.0)
    assert ask(mcu, STATE, now_s=1.19)[0].body[0] == 0x0F
    assert ask(mcu, STATE, now_s=1.21) == []
    assert ask(mcu, STATE, now_s=1.5)[0].body == bytes(4)
    assert mcu.outputs == 0


def test_a_frame_in_two_bursts_is_discarded():
    mcu, request = running(), encode(STATE, 1)
    assert mcu.receive(request[:10], 0.0) + mcu.receive(request[10:], 0.0) == b""
    assert len(Parser().feed(mcu.receive(request * 2, 0.0))) == 2


def test_the_seventeenth_frame_at_once_is_dropped_silently():
    devices = Echoes()
    mcu = running(devices)
    assert [len(ask(mcu, WRITE_PORT, FRAME)) for _ in range(17)] == [2] * 16 + [0]
    assert len(devices.heard) == 16
    assert len(ask(mcu, WRITE_PORT, FRAME, 0.001)) == 2


def test_a_serial_port_takes_one_write_and_acknowledges_it_when_sent():
    mcu, body = running(), protocol.encode_port_data(3, b"a" * 96)  # 0.1 s
    assert ask(mcu, WRITE_PORT, body) == []
    assert ask(mcu, WRITE_PORT, body)[0].error == 0x10000001
    assert mcu.update(0.09) == b""
    acknowledgement, answer = Parser().feed(mcu.update(0.11))
    assert (acknowledgement.command, acknowledgement.sequence) == (0x90, 7)
    assert (answer.command, answer.sequence, answer.body) == (0x20, 0, body.replace(b"a", b"A"))


def test_another_bit_rate_reaches_no_device():
    mcu = running(ports=protocol.encode_ports([protocol.PortSetting(protocol.CAN, 250_000, 10)]))
    assert ask(mcu, WRITE_PORT, FRAME)[0].error == 0x02000001


@pytest.mark.parametrize("fault", ["silence", "reboot", "bus_off", "queue_full"])
def test_devices_run_on_but_hear_nothing_during_a_fault(fault):
    devices = Echoes()
    mcu = running(devices)
    mcu.inject(fault, 1.0, 0.5)
    ask(mcu, WRITE_PORT, FRAME, 1.4)
    devices.unasked = [CanFrame(0x181)]
    assert bool(mcu.update(1.4)) == (fault == "queue_full")
    assert (devices.heard, devices.updates) == ([], 1)


@pytest.mark.parametrize(("fault", "duration_s"), [("fire", 0), ("silence", -1)])
def test_a_bad_fault_is_refused(fault, duration_s):
    with pytest.raises(InputError, match=r"not ('fire'|-1)"):
        running().inject(fault, 0.0, duration_s)
