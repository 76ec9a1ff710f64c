"""Comparing the devices on the bus with a profile. Only reads are sent."""

from collections.abc import Mapping

from uavsim.chassis import cia
from uavsim.chassis.cia import Entry
from uavsim.chassis.pdo import DriveLayouts
from uavsim.chassis.profile import ChassisProfile, Encoder
from uavsim.chassis.sdo import REPLY_TIMEOUT_S
from uavsim.commissioning.link import DriveBus
from uavsim.commissioning.objects import drive_labels, encoder_labels, read_available
from uavsim.commissioning.report import ProbeReport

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
