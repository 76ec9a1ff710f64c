"""Asking the MCU, the battery and the devices on the bus how they are. Only reads are sent."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from uavsim.chassis import cia
from uavsim.chassis.battery import Battery
from uavsim.chassis.cia import Entry
from uavsim.chassis.mcu import protocol
from uavsim.chassis.mcu.packets import Packet, Parser, encode
from uavsim.chassis.pdo import DriveLayouts
from uavsim.chassis.profile import ChassisProfile, Encoder
from uavsim.chassis.sdo import REPLY_TIMEOUT_S
from uavsim.commissioning.link import TURN_S, DriveBus
from uavsim.commissioning.objects import drive_labels, encoder_labels, read_available
from uavsim.errors import UnavailableError
from uavsim.transport.mcu_bus import McuBus
from uavsim.transport.serial_port import SerialPort

_MCU_TIMEOUT_S, _MCU_TRIES = 0.5, 3
_BATTERY_TIMEOUT_S = 1.5
_VERSION_FIELDS = ((0, 16), (16, 24), (24, 32), (32, 56))  # product, tag, commit, build time
_RUN_STATES = {protocol.IDLE: "idle", protocol.RUNNING: "running", protocol.FAILED: "failed"}
_NO_REMOTE_REQUESTS = 1 << 30  # a flag beside a PDO's id, of no concern here
_PDO_TYPES = (cia.COMMAND_TYPE, cia.STATUS_TYPE, cia.FEEDBACK_TYPE)
_UNSYNCHRONISED = (254, cia.ON_EVENT)  # the driver sends no SYNC
_DRIVE_ENTRIES = (
    cia.STATUSWORD,
    cia.POSITION,
    cia.GUARD_TIME,
    cia.LIFE_FACTOR,
    cia.HEARTBEAT_TIME,
    cia.CONNECTION_LOSS_OPTION,
    cia.QUICK_STOP_OPTION,
    cia.STATUS_PERIOD,
    cia.FEEDBACK_PERIOD,
    *cia.PDO_IDS,
    *_PDO_TYPES,
)
_ENCODER_ENTRIES = (cia.ENCODER_POSITION, cia.ENCODER_COUNTS_PER_TURN, cia.ENCODER_PERIOD)

Values = Mapping[Entry, int]


@dataclass
class ProbeReport:
    lines: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # what is missing, or unlike the profile

    def add(self, subject: str, finding: str) -> None:
        self.lines.append(f"{subject:<32} {finding}")


def probe_mcu(port_name: str, report: ProbeReport) -> None:
    """Call it before the bus is opened, which resets the MCU and so loses its state."""
    with SerialPort(port_name) as port:
        state, version = _ask(port, protocol.STATE), _ask(port, protocol.VERSION)
    if version.error:
        report.add("MCU version", f"not given: {protocol.describe(version.error)}")
    else:
        parts = (version.body[start:end].partition(b"\0")[0] for start, end in _VERSION_FIELDS)
        text = ", ".join(part.decode("ascii", "replace") for part in parts if part)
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
    for sequence in range(1, _MCU_TRIES + 1):
        port.write(encode(command, sequence))
        end_s = time.monotonic() + _MCU_TIMEOUT_S
        while time.monotonic() < end_s:
            time.sleep(TURN_S)
            for packet in parser.feed(port.read()):
                if (packet.command, packet.sequence) == (command | protocol.REPLY, sequence):
                    return packet
    raise UnavailableError(f"the MCU on {port.name} does not answer: check its power and cable")


def probe_devices(link: DriveBus, profile: ChassisProfile, report: ProbeReport) -> None:
    labels = drive_labels(profile) | encoder_labels(profile)
    layouts = {part.node: DriveLayouts(profile.pdos, part) for _, part in profile.drives}
    encoders = {wheel.encoder.node: wheel.encoder for wheel in profile.wheels}
    answers = read_available(link, dict.fromkeys(labels, (cia.DEVICE_TYPE,)))
    wanted = {
        node: (*_DRIVE_ENTRIES, *layouts[node].mappings) if node in layouts else _ENCODER_ENTRIES
        for node in labels
        if answers[node]
    }
    found = read_available(link, wanted)
    for node, label in labels.items():
        if node not in found:
            finding = _why_silent(link, node)
            problems = [finding]
        elif lacking := [str(entry) for entry in wanted[node] if entry not in found[node]]:
            finding = f"answers, with device type {answers[node][cia.DEVICE_TYPE]:08X}"
            problems = [f"lacks the objects {', '.join(lacking)}"]
            if node in layouts:
                problems += _pdo_differences(node, layouts[node], found[node])
        elif node in layouts:
            finding, problems = _judge_drive(node, layouts[node], found[node])
        else:
            finding, problems = _judge_encoder(encoders[node], found[node])
        report.add(label, finding)
        report.problems += [f"{label} {problem}" for problem in problems]


def _why_silent(link: DriveBus, node: int) -> str:
    """Only silent nodes get a guard request, since one arms the life guarding of a drive."""
    frames, end_s = [cia.guard_request(node)], link.now_s() + REPLY_TIMEOUT_S
    while link.now_s() < end_s:
        for frame in link.turn(frames):
            if frame.id == cia.GUARD + node and not frame.remote:
                return "is on the bus but answers no SDO: it may be in the NMT state 'stopped'"
        frames = []
    return "does not answer"


def _judge_drive(node: int, layouts: DriveLayouts, values: Values) -> tuple[str, list[str]]:
    state = cia.drive_state(values[cia.STATUSWORD])
    problems = _pdo_differences(node, layouts, values)
    pdos = "differ" if problems else "match"
    if state in (cia.FAULT, cia.REACTING):
        problems.append("has a fault")
    elif state == cia.ENABLED:
        problems.append("is enabled: another program may be driving it")
    guard_ms, factor = values[cia.GUARD_TIME], values[cia.LIFE_FACTOR]
    guards = guard_ms and factor and not values[cia.HEARTBEAT_TIME]
    guarding = f"{guard_ms} ms x {factor}" if guards else "off"
    periods = f"{values[cia.STATUS_PERIOD]}/{values[cia.FEEDBACK_PERIOD]} ms"
    position = f"at {values[cia.POSITION]} counts"
    return f"{state}, guarding {guarding}, PDOs {pdos} ({periods}), {position}", problems


def _pdo_differences(node: int, layouts: DriveLayouts, values: Values) -> list[str]:
    allowed: dict[Entry, tuple[int, ...]] = dict.fromkeys(_PDO_TYPES, _UNSYNCHRONISED)
    allowed |= {entry: (value,) for entry, value in layouts.mappings.items()}
    for entry, service in cia.PDO_IDS.items():
        allowed[entry] = (service + node, service + node | _NO_REMOTE_REQUESTS)
    return [
        f"holds {values[entry]:#x} in PDO object {entry}, where the profile needs {choices[0]:#x}"
        for entry, choices in allowed.items()
        if entry in values and values[entry] not in choices
    ]


def _judge_encoder(encoder: Encoder, values: Values) -> tuple[str, list[str]]:
    counts_per_turn = values[cia.ENCODER_COUNTS_PER_TURN]
    finding = f"at {values[cia.ENCODER_POSITION]} of {counts_per_turn} counts"
    if counts_per_turn == encoder.counts_per_turn:
        return finding, []
    return finding, [
        f"has {counts_per_turn} counts a turn, and the profile says {encoder.counts_per_turn}"
    ]
