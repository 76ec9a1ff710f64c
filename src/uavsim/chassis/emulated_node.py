"""An emulated CANopen device: NMT, guarding and an SDO server. And the simplest, an encoder.

As in CANopenNode, an NMT command waits for the node's next cycle, and a later one replaces it.
"""

import math

from uavsim.chassis import cia, sdo
from uavsim.chassis.cia import Entry
from uavsim.chassis.frames import CanFrame
from uavsim.chassis.pdo import ENCODER_DATA
from uavsim.chassis.profile import Encoder
from uavsim.control.messages import ROUNDING_S

# SDO abort codes.
BAD_COMMAND, READ_ONLY, NO_OBJECT = 0x05040001, 0x06010002, 0x06020000
BAD_LENGTH, NO_SUBINDEX, BAD_VALUE = 0x06070010, 0x06090011, 0x06090030
_FIRST_PROFILE_OBJECT = 0x2000  # a reset of communication keeps the objects from here on
_NMT_STATES = {
    cia.START: cia.OPERATIONAL,
    cia.STOP_NODE: cia.STOPPED,
    cia.ENTER_PRE_OPERATIONAL: cia.PRE_OPERATIONAL,
}


class Timer:
    def __init__(self) -> None:
        self._fired_s = -math.inf

    def fires(self, period_ms: int, now_s: float) -> bool:
        period_s = period_ms / 1000
        due_s = self._fired_s + period_s
        if not period_ms or now_s + ROUNDING_S < due_s:
            return False
        self._fired_s = due_s if now_s - due_s < period_s else now_s
        return True


class EmulatedNode:
    def __init__(self, node: int, fixed: dict[Entry, int], settings: dict[Entry, int]) -> None:
        self.node = node
        self.silent_until_s = -math.inf  # as with its cable pulled: it runs on, deaf and mute
        self._settings = settings | {cia.GUARD_TIME: 0, cia.LIFE_FACTOR: 0, cia.HEARTBEAT_TIME: 0}
        self._values = fixed | {cia.ERROR_REGISTER: 0} | self._settings
        self._entries = {entry[:2]: entry for entry in self._values}
        self._nmt_state, self._toggle = cia.BOOT_UP, 0
        self._boot_s, self._guarded_s = -math.inf, math.inf
        self._heartbeat = Timer()
        self._outbox: list[CanFrame] = []
        self._nmt_command: int | None = None
        self._after_nmt: list[CanFrame] = []  # a cycle serves them in the state that it leads to

    def reboot(self, now_s: float, duration_s: float = 0.0) -> None:
        self._values |= self._settings
        self._restart_communication(now_s + duration_s)

    def receive(self, frame: CanFrame, now_s: float) -> list[CanFrame]:
        if now_s < self.silent_until_s or now_s < self._boot_s:
            return []
        self._boot()
        if frame.id == cia.NMT and not frame.remote:
            if len(frame.data) == 2 and frame.data[1] in (cia.ALL_NODES, self.node):
                self._nmt_command = frame.data[0]
        elif self._nmt_command is None:
            self._answer(frame, now_s)
        else:
            self._after_nmt.append(frame)
        frames, self._outbox = self._outbox, []
        return frames

    def update(self, now_s: float) -> list[CanFrame]:
        if now_s < self._boot_s:
            return []
        self._boot()
        if (command := self._nmt_command) is not None:
            waiting, self._after_nmt, self._nmt_command = self._after_nmt, [], None
            self._obey(command, now_s)
            for frame in waiting:
                self._answer(frame, now_s)
        values = self._values
        lifetime_s = values[cia.GUARD_TIME] * values[cia.LIFE_FACTOR] / 1000
        if heartbeat_ms := values[cia.HEARTBEAT_TIME]:
            if self._heartbeat.fires(heartbeat_ms, now_s):
                self._send(cia.GUARD, bytes((self._nmt_state,)))
        elif lifetime_s and now_s - self._guarded_s + ROUNDING_S >= lifetime_s:
            self._guarded_s = math.inf  # the next request arms it again
            self._emergency(cia.GUARDING_EXPIRED)
            self._lose_connection(now_s)
        self._advance(now_s)
        frames, self._outbox = self._outbox, []
        return frames if now_s >= self.silent_until_s else []

    def _advance(self, now_s: float) -> None:
        """Let time pass, and send the PDOs that are due."""

    def _take_command(self, data: bytes, now_s: float) -> None:
        """RPDO 1, for a device that has one."""

    def _lose_connection(self, now_s: float) -> None:
        """Guarding expired, or the master stopped or reset the node."""

    def _write(self, entry: Entry, value: int, now_s: float) -> bool:
        """Says whether the value is allowed."""
        self._values[entry] = value
        return True

    def _read(self, entry: Entry) -> int:
        return self._values[entry]

    def _send(self, service: int, data: bytes) -> None:
        # Half the cost of the constructor, on some 1,500 frames a second.
        self._outbox.append(tuple.__new__(CanFrame, (service + self.node, data, False)))

    def _emergency(self, code: int) -> None:
        self._values[cia.ERROR_REGISTER] = int(code != 0)
        if self._nmt_state != cia.STOPPED:
            self._send(cia.EMERGENCY, cia.EMERGENCY_DATA.pack(code, int(code != 0)))

    def _boot(self) -> None:
        if self._nmt_state == cia.BOOT_UP:
            self._send(cia.GUARD, bytes((cia.BOOT_UP,)))
            self._nmt_state = cia.PRE_OPERATIONAL

    def _restart_communication(self, boot_s: float) -> None:
        for entry, value in self._settings.items():
            if entry.address < _FIRST_PROFILE_OBJECT:
                self._values[entry] = value
        self._nmt_state, self._toggle = cia.BOOT_UP, 0
        self._boot_s, self._guarded_s = boot_s, math.inf
        self._outbox.clear()
        self._nmt_command, self._after_nmt = None, []

    def _answer(self, frame: CanFrame, now_s: float) -> None:
        service = frame.id - self.node
        if frame.remote:
            if service == cia.GUARD and not self._values[cia.HEARTBEAT_TIME]:
                self._send(cia.GUARD, bytes((self._nmt_state | self._toggle,)))
                self._toggle, self._guarded_s = self._toggle ^ cia.TOGGLE, now_s
        elif service == cia.COMMAND:
            if self._nmt_state == cia.OPERATIONAL:
                self._take_command(frame.data, now_s)
        elif service == cia.SDO_REQUEST and self._nmt_state != cia.STOPPED:
            self._serve(frame.data, now_s)

    def _obey(self, command: int, now_s: float) -> None:
        self._nmt_state = _NMT_STATES.get(command, self._nmt_state)
        if command in (cia.STOP_NODE, cia.RESET_COMMUNICATION):
            self._lose_connection(now_s)
        if command == cia.RESET_NODE:
            self.reboot(now_s)
        elif command == cia.RESET_COMMUNICATION:
            self._restart_communication(now_s)
        self._boot()

    def _serve(self, request: bytes, now_s: float) -> None:
        if len(request) != sdo.SDO_DATA.size or request[0] == sdo.ABORT:
            return
        command, address, subindex, data = sdo.SDO_DATA.unpack(request)
        entry, kind = self._entries.get((address, subindex)), command & sdo.KIND_MASK
        if kind != sdo.READ and not (kind == sdo.WRITE and command & sdo.EXPEDITED):
            abort = BAD_COMMAND
        elif entry is None:
            abort = NO_SUBINDEX if any(key[0] == address for key in self._entries) else NO_OBJECT
        elif kind == sdo.READ:
            self._send(cia.SDO_REPLY, sdo.with_value(sdo.READ, entry, self._read(entry)))
            return
        elif entry not in self._settings:
            abort = READ_ONLY
        elif command & sdo.SIZED and 4 - (command >> 2 & 3) != entry.size:
            abort = BAD_LENGTH
        else:
            abort = 0 if self._write(entry, sdo.value_of(entry, data), now_s) else BAD_VALUE
        answer, code = sdo.ABORT if abort else sdo.WRITTEN, abort.to_bytes(4, "little")
        self._send(cia.SDO_REPLY, sdo.SDO_DATA.pack(answer, address, subindex, code))


class EmulatedEncoder(EmulatedNode):
    """Absolute, single-turn, by CiA 406."""

    def __init__(self, part: Encoder) -> None:
        fixed = {
            cia.DEVICE_TYPE: 0x0001_0000 | 406,
            cia.ENCODER_COUNTS_PER_TURN: part.counts_per_turn,
            cia.ENCODER_POSITION: 0,
        }
        super().__init__(part.node, fixed, {cia.ENCODER_PERIOD: 0})
        self.angle_rad = 0.0
        self._part, self._timer = part, Timer()

    def _read(self, entry: Entry) -> int:
        if entry == cia.ENCODER_POSITION:
            return self._part.counts(self.angle_rad)
        return super()._read(entry)

    def _advance(self, now_s: float) -> None:
        period_ms = self._values[cia.ENCODER_PERIOD]
        if self._nmt_state == cia.OPERATIONAL and self._timer.fires(period_ms, now_s):
            self._send(cia.STATUS, ENCODER_DATA.pack(self._part.counts(self.angle_rad)))
