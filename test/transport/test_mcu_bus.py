import subprocess
import sys

import can
import pytest

from transport.emulated_mcu import PATIENCE_S, ServedMcu, eventually, forgive_stalls
from uavsim.chassis.frames import CanFrame
from uavsim.transport.can_messages import to_frame, to_message
from uavsim.transport.emulator_port import LoopbackPort, PtyPort

FRAMES = [CanFrame(0x201, b"\x0f\x00"), CanFrame(0x701, b"\x00", True), CanFrame(0x080)]


@pytest.fixture(params=[PtyPort, LoopbackPort])
def mcu(request):
    served = ServedMcu(request.param())
    yield served
    served.close()


def open_bus(name, **options):
    return can.Bus(name, "uavsim_mcu", ignore_config=True, **options)


def tool(name, mcu, *arguments):
    return [sys.executable, "-u", "-m", name, "-i", "uavsim_mcu", "-c", mcu.port.name, *arguments]


def test_frames_and_peripherals_pass_both_ways(mcu):
    mcu.emulator.inputs = 6
    with open_bus(mcu.port.name) as bus:
        for frame in FRAMES:
            bus.send(to_message(frame))
        replies = [to_frame(bus.recv(PATIENCE_S)) for _ in FRAMES]
        assert mcu.devices.heard == FRAMES
        assert replies == [CanFrame(frame.id + 0x80, frame.data) for frame in FRAMES]
        assert bus.recv(0) is None
        with bus.lock:
            bus.session.write_outputs(9)
            bus.session.write_serial(3, b"volts")
            assert bus.lock.wait_for(lambda: bus.session.take_serial(3), PATIENCE_S) == b"VOLTS"
            assert (bus.session.inputs, mcu.emulator.outputs) == (6, 9)
        with pytest.raises(can.CanOperationError, match="11-bit"):
            bus.send(can.Message(arbitration_id=0x201, is_extended_id=True))
    with pytest.raises(can.CanOperationError, match="shut down"):
        bus.send(to_message(FRAMES[0]))
    with pytest.raises(can.CanOperationError, match="shut down"):
        bus.recv()


def test_a_fast_sender_is_held_back_and_shutdown_loses_nothing(mcu, monkeypatch):
    forgive_stalls(monkeypatch)
    monkeypatch.setattr("uavsim.transport.mcu_bus.DRAIN_S", 30)
    frames = [CanFrame(0x201, bytes([index])) for index in range(150)]
    with open_bus(mcu.port.name) as bus:
        for frame in frames:
            bus.send(to_message(frame))
            assert bus.session.queued <= 12
        with bus.lock:
            bus.session.write_outputs(5)
    assert mcu.emulator.outputs == 5
    assert mcu.devices.heard == frames


def test_a_failure_is_reported_and_the_stop_outlasts_it(mcu):
    with open_bus(mcu.port.name) as bus:
        mcu.inject("silence")
        assert bus.recv(PATIENCE_S).is_error_frame
        assert bus.state == can.BusState.ERROR
        with pytest.raises(can.CanOperationError, match="silence"):
            bus.send(to_message(FRAMES[1]))
        bus.send_urgent([to_message(FRAMES[0])])
        mcu.inject("silence", 0.001)
        eventually(lambda: bus.state == can.BusState.ACTIVE)
        assert set(mcu.devices.heard) == {FRAMES[0]}


def test_a_device_that_comes_back_is_reopened_without_a_reset(tmp_path):
    mcu, link = ServedMcu(PtyPort()), tmp_path / "bridge"
    link.symlink_to(mcu.port.name)
    try:
        with open_bus(str(link)) as bus:
            link.unlink()
            with mcu.lock:
                mcu.port.close()
                mcu.port = PtyPort()
            with pytest.raises(can.CanOperationError, match="serial port"):
                bus.recv(PATIENCE_S)
            link.symlink_to(mcu.port.name)
            eventually(lambda: not bus.failure)
            bus.send(to_message(FRAMES[0]))
            eventually(lambda: mcu.devices.heard)
            assert bus.session.counters.resets == 1
    finally:
        mcu.close()


def test_opening_fails_with_the_cause_and_frees_the_port(tmp_path):
    with pytest.raises(can.CanInitializationError, match="No such file"):
        open_bus(str(tmp_path / "absent"))
    with PtyPort() as port:
        for _ in range(2):
            with pytest.raises(can.CanInitializationError, match=r"silence|did not start"):
                open_bus(port.name, startup_timeout_s=0.1)
        with pytest.raises(ValueError, match="500000"):
            open_bus(port.name, bitrate=250_000)


def test_python_cans_player_sends_through_the_bridge(mcu, tmp_path):
    with can.Logger(tmp_path / "frames.asc") as log:
        for index, frame in enumerate(FRAMES * 10):
            log(to_message(frame, 1 + index / 1000))
    subprocess.run(tool("can.player", mcu, tmp_path / "frames.asc"), check=True, timeout=60)
    assert mcu.devices.heard == FRAMES * 10


def test_python_cans_logger_receives_through_the_bridge(mcu):
    with subprocess.Popen(tool("can.logger", mcu), stdout=subprocess.PIPE, text=True) as logger:
        try:
            assert "MCU bridge" in logger.stdout.readline()
            mcu.broadcast(CanFrame(0x18B, b"\x12\x34"))
            line = next(line for line in logger.stdout if "18b" in line)
            assert "12 34" in line
        finally:
            logger.terminate()
    assert mcu.devices.heard == []
