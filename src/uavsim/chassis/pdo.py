"""A profile's PDO layouts, compiled for one drive."""

import struct
from collections.abc import Mapping, Sequence

from uavsim.chassis import cia
from uavsim.chassis.cia import Entry
from uavsim.chassis.profile import Clamp, Pdos, Steering, Traction

ENCODER_DATA = struct.Struct("<I")
_ENTRIES = {
    "controlword": cia.CONTROLWORD,
    "mode": cia.MODE,
    "statusword": cia.STATUSWORD,
    "mode_display": cia.MODE_DISPLAY,
    "error_code": cia.ERROR_CODE,
    "current": cia.CURRENT,
    "velocity": cia.VELOCITY,
    "position": cia.POSITION,
}


class PdoLayout:
    def __init__(self, map_address: int, entries: Sequence[Entry]) -> None:
        self.entries = tuple(entries)
        self.format = struct.Struct("<" + "".join(entry.kind for entry in entries))
        # What the device's mapping object holds for this layout.
        self.mapping = {Entry(map_address, 0, "B"): len(entries)} | {
            Entry(map_address, place, "I"): entry.mapping for place, entry in enumerate(entries, 1)
        }

    def pack(self, values: Mapping[Entry, int]) -> bytes:
        return self.format.pack(*[values[entry] for entry in self.entries])


class DriveLayouts:
    """Traction runs by velocity; steering and the arms by position."""

    def __init__(self, pdos: Pdos, part: Traction | Steering | Clamp) -> None:
        rolls = isinstance(part, Traction)
        self.mode = cia.VELOCITY_MODE if rolls else cia.POSITION_MODE
        self.target = cia.TARGET_VELOCITY if rolls else cia.TARGET_POSITION
        entries = _ENTRIES | {"target": self.target}
        self.command = PdoLayout(cia.COMMAND_MAP, [entries[name] for name in pdos.command])
        self.status = PdoLayout(cia.STATUS_MAP, [entries[name] for name in pdos.status])
        self.feedback = PdoLayout(cia.FEEDBACK_MAP, [entries[name] for name in pdos.feedback])
        self.mappings = self.command.mapping | self.status.mapping | self.feedback.mapping
        self.statusword_at = pdos.status.index("statusword")
        self.velocity_at = pdos.feedback.index("velocity")
        self.position_at = pdos.feedback.index("position")
