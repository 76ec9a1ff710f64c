"""The numbers of CANopen (CiA 301), its drives (402) and its encoders (406)."""

import struct
from typing import NamedTuple

from uavsim.chassis.frames import CanFrame

# Ids. All but the first have the node added.
NMT, EMERGENCY, STATUS, COMMAND, FEEDBACK = 0x000, 0x080, 0x180, 0x200, 0x280
SDO_REPLY, SDO_REQUEST, GUARD = 0x580, 0x600, 0x700
NODE_MASK, SERVICE_MASK, ALL_NODES = 0x07F, 0x780, 0

START, STOP_NODE, ENTER_PRE_OPERATIONAL, RESET_NODE, RESET_COMMUNICATION = 1, 2, 0x80, 0x81, 0x82
BOOT_UP, STOPPED, OPERATIONAL, PRE_OPERATIONAL, TOGGLE = 0x00, 0x04, 0x05, 0x7F, 0x80
GUARDING_EXPIRED = 0x8130
EMERGENCY_DATA = struct.Struct("<HB5x")  # the code and the error register

# Controlwords and their bits.
DISABLE_VOLTAGE, QUICK_STOP, SHUT_DOWN, SWITCH_ON, ENABLE_OPERATION = 0x00, 0x02, 0x06, 0x07, 0x0F
NEW_TARGET, AT_ONCE, RELATIVE, FAULT_RESET, HALT = 0x10, 0x20, 0x40, 0x80, 0x100
TARGET_REACHED, TARGET_TAKEN = 0x400, 0x1000  # of the statusword
POSITION_MODE, VELOCITY_MODE = 1, 3
QUICK_STOP_ON_LOSS = 3  # for `CONNECTION_LOSS_OPTION`
BRAKE_THEN_DISABLE = 2  # for `QUICK_STOP_OPTION`: a late "enable operation" then restarts nothing
ON_EVENT = 255  # a PDO's transmission type

NOT_READY, DISABLED, READY, SWITCHED_ON = "not ready", "switch-on disabled", "ready", "switched on"
ENABLED, STOPPING, REACTING, FAULT = "enabled", "quick stop", "fault reaction", "fault"
STATE_BITS = {  # mask and value
    NOT_READY: (0x4F, 0x00),
    DISABLED: (0x4F, 0x40),
    READY: (0x6F, 0x21),
    SWITCHED_ON: (0x6F, 0x23),
    ENABLED: (0x6F, 0x27),
    STOPPING: (0x6F, 0x07),
    REACTING: (0x4F, 0x0F),
    FAULT: (0x4F, 0x08),
}
_STATES = [
    next((name for name, (mask, bits) in STATE_BITS.items() if word & mask == bits), NOT_READY)
    for word in range(0x80)
]


class Entry(NamedTuple):
    """A place in a device's object dictionary. `kind` is the `struct` letter of its type."""

    address: int
    subindex: int
    kind: str

    def __str__(self) -> str:
        return f"{self.address:04X}:{self.subindex:02X}"

    @property
    def size(self) -> int:
        return struct.calcsize("<" + self.kind)

    @property
    def mapping(self) -> int:
        return self.address << 16 | self.subindex << 8 | 8 * self.size


DEVICE_TYPE, ERROR_REGISTER = Entry(0x1000, 0, "I"), Entry(0x1001, 0, "B")
GUARD_TIME, LIFE_FACTOR = Entry(0x100C, 0, "H"), Entry(0x100D, 0, "B")
HEARTBEAT_TIME = Entry(0x1017, 0, "H")
STATUS_TYPE, STATUS_PERIOD = Entry(0x1800, 2, "B"), Entry(0x1800, 5, "H")
FEEDBACK_TYPE, FEEDBACK_PERIOD = Entry(0x1801, 2, "B"), Entry(0x1801, 5, "H")
COMMAND_TYPE = Entry(0x1400, 2, "B")
PDO_IDS = {
    Entry(0x1400, 1, "I"): COMMAND,
    Entry(0x1800, 1, "I"): STATUS,
    Entry(0x1801, 1, "I"): FEEDBACK,
}
COMMAND_MAP, STATUS_MAP, FEEDBACK_MAP = 0x1600, 0x1A00, 0x1A01
CONNECTION_LOSS_OPTION, QUICK_STOP_OPTION = Entry(0x6007, 0, "h"), Entry(0x605A, 0, "h")
CONTROLWORD, STATUSWORD = Entry(0x6040, 0, "H"), Entry(0x6041, 0, "H")
ERROR_CODE, CURRENT = Entry(0x603F, 0, "H"), Entry(0x6078, 0, "h")
MODE, MODE_DISPLAY = Entry(0x6060, 0, "b"), Entry(0x6061, 0, "b")
POSITION, VELOCITY = Entry(0x6064, 0, "i"), Entry(0x606C, 0, "i")
TARGET_POSITION, TARGET_VELOCITY = Entry(0x607A, 0, "i"), Entry(0x60FF, 0, "i")
PROFILE_VELOCITY, SUPPORTED_MODES = Entry(0x6081, 0, "I"), Entry(0x6502, 0, "I")
ENCODER_COUNTS_PER_TURN, ENCODER_POSITION = Entry(0x6001, 0, "I"), Entry(0x6004, 0, "I")
ENCODER_PERIOD = Entry(0x6200, 0, "H")


def drive_state(statusword: int) -> str:
    return _STATES[statusword & 0x7F]


def wrapped(counts: int) -> int:
    """As a 32-bit counter holds it."""
    return (counts + 2**31) % 2**32 - 2**31


def nmt(command: int, node: int = ALL_NODES) -> CanFrame:
    return CanFrame(NMT, bytes((command, node)))


def guard_request(node: int) -> CanFrame:
    return CanFrame(GUARD + node, b"\0", True)
