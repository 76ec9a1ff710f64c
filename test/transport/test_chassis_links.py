"""The same driver on the bridge and on a python-can adapter, in made-up time."""

import contextlib
import itertools
import time

import can
import pytest

from support.profiles import WIRED
from transport.emulated_mcu import eventually
from uavsim.chassis.emulated_drives import EmulatedDrives
from uavsim.chassis.mcu import protocol
from uavsim.chassis.mcu.emulator import McuEmulator
from uavsim.chassis.mcu.packets import Parser, encode
from uavsim.chassis.profile_files import load_profile
from uavsim.control.messages import ALIGN, MOVE, ChassisCommand
from uavsim.errors import UnavailableError
from uavsim.geometry.planar import Twist2D
from uavsim.transport import chassis_links
from uavsim.transport.can_messages import to_frame, to_message
from uavsim.transport.chassis_links import AdapterLink, BridgeLink
from uavsim.transport.emulated_link import EmulatedLink
from uavsim.transport.emulator_port import LoopbackPort, PtyPort

PROFILE = WIRED.model_copy(update={"verified": True})


class Bench:
    """A chassis on blocks. It stands in for the `time` module: sleeping is what runs it."""

    def __init__(self, kind, resources, profile=PROFILE):
        self.drives, self._now_s = EmulatedDrives(profile), 0.0
        if kind == "scene":
            self.mcu, self.port = McuEmulator(self.drives), resources.enter_context(PtyPort())
            self.open = lambda: EmulatedLink(self.port.name, profile)
        elif kind == "bridge":
            self.mcu, self.port = McuEmulator(self.drives), resources.enter_context(LoopbackPort())
            self.open = lambda: BridgeLink(self.port.name, profile)
        else:
            self.mcu, self._bus = None, resources.enter_context(can.Bus("bench", "virtual"))
            self.open = lambda: AdapterLink("virtual", "bench", profile)

    def monotonic(self):
        return self._now_s

    def sleep(self, seconds):
        self._now_s += seconds
        drives, now_s = self.drives, self._now_s
        drives.sense(drives.wheel_angles_rad, drives.wheel_speeds_mps, 0.0)
        if self.mcu:
            self.port.write(self.mcu.receive(self.port.read(), now_s) + self.mcu.update(now_s))
            return
        heard = map(to_frame, iter(lambda: self._bus.recv(0), None))
        replies = itertools.chain.from_iterable(drives.receive(frame, now_s) for frame in heard)
        for frame in [*replies, *drives.update(now_s)]:
            self._bus.send(to_message(frame))

    def run(self, link, seconds, command=None):
        for _ in range(round(seconds / 0.005)):
            if command:
                link.driver.command(command, self._now_s)
            link.poll(self._now_s)
            self.sleep(0.005)


@pytest.fixture(params=["bridge", "adapter"])
def make_bench(request, monkeypatch):
    with contextlib.ExitStack() as resources:

        def make(*profile):
            monkeypatch.setattr(
                chassis_links, "time", bench := Bench(request.param, resources, *profile)
            )
            return bench

        yield make


def test_it_drives_and_closing_stops_it(make_bench):
    bench, ahead = make_bench(), Twist2D(0.3)
    link = bench.open()
    bench.run(link, 3)
    assert link.driver.enable(bench.monotonic()) == ""
    bench.run(link, 1, ChassisCommand(ALIGN, 0.0, ahead, number=1))
    bench.run(link, 1, ChassisCommand(MOVE, 0.0, ahead, number=1))
    assert link.driver.feedback(bench.monotonic()).twist_in_body == pytest.approx(ahead, abs=1e-3)
    assert not bench.mcu or bench.mcu.outputs == 1
    closed_s = bench.monotonic()
    link.close()
    assert not bench.mcu or bench.mcu.outputs == 0
    assert all(
        closed_s <= stop_s < closed_s + 0.05 for stop_s in bench.drives.stopping_since_s().values()
    )


def test_the_shipped_profile_cannot_be_enabled(make_bench):
    bench = make_bench(load_profile())
    with contextlib.closing(bench.open()) as link:
        bench.run(link, 3)
        assert "not marked as verified" in link.driver.enable(bench.monotonic())


def test_a_missing_line_is_named(tmp_path):
    with pytest.raises(UnavailableError, match="no-such-port"):
        BridgeLink(str(tmp_path / "no-such-port"), PROFILE)
    with pytest.raises(UnavailableError, match="no-such-kind"):
        AdapterLink("no-such-kind", "0", PROFILE)
    with pytest.raises(UnavailableError, match="no pseudo-terminal"):
        EmulatedLink(str(tmp_path / "no-such-port"), PROFILE)


def test_a_scene_drives_the_emulator_and_only_asks_any_other_mcu_for_its_version(monkeypatch):
    with contextlib.ExitStack() as resources:
        bench, heard = Bench("scene", resources, load_profile()), []
        link = bench.open()
        for step in range(200):
            link.poll(step / 100)
            time.sleep(0.001)  # a terminal hands its bytes over in its own time
            for packet in Parser().feed(bench.port.read()):
                heard.append(packet.command)
                reply = encode(packet.command | protocol.REPLY, packet.sequence, body=b"DIVER")
                bench.port.write(reply)
        assert set(heard) == {protocol.VERSION}
        assert "emulator has not answered" in link.driver.enable(2.0)
        monkeypatch.setattr(chassis_links, "time", bench)
        bench.sleep(2.0)
        assert eventually(lambda: bench.run(link, 0.1) or not link.driver.enable(bench.monotonic()))
        link.close()


def test_a_garbled_line_of_an_slcan_adapter_is_a_lost_link(monkeypatch):
    monkeypatch.setattr("can.interfaces.slcan.time.sleep", lambda seconds: None)
    with PtyPort() as port, contextlib.closing(AdapterLink("slcan", port.name, PROFILE)) as link:

        def garble():
            port.write(b"t2x\r")
            link.poll(time.monotonic())
            return "the CAN adapter failed" in link.driver.status().obstacle

        assert eventually(garble)
