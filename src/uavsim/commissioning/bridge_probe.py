"""Asking the MCU about itself, its inputs and the battery."""

import time

from uavsim.chassis.battery import Battery
from uavsim.chassis.mcu import protocol
from uavsim.chassis.mcu.packets import Packet, Parser, encode
from uavsim.chassis.profile import ChassisProfile
from uavsim.commissioning.link import TURN_S
from uavsim.commissioning.report import ProbeReport
from uavsim.errors import UnavailableError
from uavsim.transport.mcu_bus import McuBus
from uavsim.transport.serial_port import SerialPort

_REPLY_TIMEOUT_S, _TRIES = 0.5, 3
_BATTERY_TIMEOUT_S = 1.5
_VERSION_FIELDS = ((0, 16), (16, 24), (24, 32), (32, 56))  # product, tag, commit, build time
_RUN_STATES = {protocol.IDLE: "idle", protocol.RUNNING: "running", protocol.FAILED: "failed"}


def probe_mcu(port_name: str, report: ProbeReport) -> None:
    """Call it before the bus is opened, which resets the MCU and so loses its state."""
    with SerialPort(port_name) as port:
        state, version = _ask(port, protocol.STATE), _ask(port, protocol.VERSION)
    if version.error:
        report.add("MCU version", f"not given: {protocol.describe(version.error)}")
    else:
        fields = (version.body[start:end].partition(b"\0")[0] for start, end in _VERSION_FIELDS)
        text = ", ".join(field.decode("ascii", "replace") for field in fields if field)
        report.add("MCU version", "".join(filter(str.isprintable, text)))
    if state.error or len(state.body) < 4:
        report.problems.append("the MCU does not give its state")
    else:
        run, _configured, _programmed, mode = state.body[:4]
        role = "a bridge" if mode == protocol.BRIDGE_MODE else "with a program of its own"
        report.add("MCU state, as found", f"{_RUN_STATES.get(run, hex(run))}, {role}")


def probe_peripherals(bridge: McuBus, profile: ChassisProfile, report: ProbeReport) -> None:
    battery, port = Battery(profile), profile.battery.port
    end_s = time.monotonic() + _BATTERY_TIMEOUT_S
    while battery.reading is None and (now_s := time.monotonic()) < end_s:
        with bridge.lock:
            bridge.session.write_serial(port, battery.request(now_s))
            battery.receive(bridge.session.take_serial(port), now_s)
        time.sleep(TURN_S)
    if reading := battery.reading:
        volts, amperes, share = reading
        report.add("battery", f"{volts:.1f} V, {amperes:.1f} A, {share:.0%} charged")
    else:
        report.add("battery", "does not answer")
        report.problems.append(f"the battery does not answer on serial port {port}")
    with bridge.lock:
        report.add("digital inputs", f"{bridge.session.inputs:#010x}")


def _ask(port: SerialPort, command: int) -> Packet:
    parser = Parser()
    for sequence in range(1, _TRIES + 1):
        port.write(encode(command, sequence, 0, 0, b""))
        end_s = time.monotonic() + _REPLY_TIMEOUT_S
        while time.monotonic() < end_s:
            time.sleep(TURN_S)
            for packet in parser.feed(port.read()):
                if (packet.command, packet.sequence) == (command | protocol.REPLY, sequence):
                    return packet
    raise UnavailableError(f"the MCU on {port.name} does not answer: check its power and cable")
