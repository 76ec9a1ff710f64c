"""An MCU that speaks the bridge's bytes, with emulated devices on its ports."""

import math
import struct
from collections.abc import Callable, Mapping
from types import MappingProxyType

from uavsim.chassis.frames import CanDevices, CanFrame
from uavsim.chassis.mcu import protocol
from uavsim.chassis.mcu.line_faults import NoisyLine
from uavsim.chassis.mcu.packets import Parser, encode
from uavsim.chassis.mcu.protocol import CAN_PORT, PORT_DATA, REPLY, U32, WRITE_PORT, Error
from uavsim.errors import InputError, quoted

FAULTS = ("corrupt", "split", "silence", "reboot", "bus_off", "queue_full")

RESET_DELAY_S = 0.2
BOOT_S = 0.25  # assumed: it has to fit in the 500 ms that a host waits after a reset
CAN_FRAME_S = 125 / protocol.CAN_BIT_RATE  # 8 bytes with typical bit stuffing

_VERSION = struct.Struct("16s8s8s24s")  # product, tag, commit, build time


class McuEmulator:
    """The MCU's side of the serial protocol, in front of emulated CAN and serial devices.

    Each serial device is called with what was written to its port, and returns its answer.
    """

    def __init__(
        self,
        devices: CanDevices,
        serial_devices: Mapping[int, Callable[[bytes], bytes]] = MappingProxyType({}),
        old_firmware: bool = False,
    ) -> None:
        self.inputs = 0
        self.outputs = 0
        self._devices = devices
        self._serial_devices = dict(serial_devices)
        self._old_firmware = old_firmware
        self._parser = Parser()
        self._from_host = NoisyLine()
        self._to_host = NoisyLine()
        self._held_back = b""
        self._until_s = dict.fromkeys(("silence", "reboot", "bus_off", "queue_full"), -math.inf)
        self._reset_at_s = math.inf
        self._booted_s = 0.0
        self._ports: list[protocol.PortSetting] | None = None
        self._running = False
        self._bus_free_s = -math.inf
        self._serial_writes: dict[int, tuple[float, int, bytes]] = {}  # end, sequence, data
        self._outgoing: list[bytes] = []

    @property
    def corrupt_frames(self) -> int:
        """How many of the host's frames were discarded as corrupt or split."""
        return self._parser.corrupt_frames

    def inject(self, fault: str, now_s: float, duration_s: float = 0.0) -> None:
        """Begin one of `FAULTS`, replacing any earlier one of its kind.

        Without a duration, `corrupt` and `split` strike one frame each way, `reboot` takes the
        usual time, and the others last for good.
        """
        if fault not in FAULTS:
            raise InputError(f"the MCU's faults are {', '.join(FAULTS)}, not {quoted(fault)}")
        if not duration_s >= 0:
            raise InputError(f"duration_s must be zero or more, not {quoted(duration_s)}")
        if fault in ("corrupt", "split"):
            self._from_host.inject(fault, now_s + duration_s)
            self._to_host.inject(fault, now_s + duration_s)
        elif fault == "reboot":
            self._reboot(now_s + max(duration_s, BOOT_S))
        else:
            self._until_s[fault] = now_s + (duration_s or math.inf)

    def receive(self, data: bytes, now_s: float) -> bytes:
        """Hear one burst from the host, and return the answer."""
        if not self._is_cut_off(now_s):
            for burst in self._from_host.carry(data, now_s):
                if burst:
                    self._hear(burst, now_s)
        return self._flush(now_s)

    def update(self, now_s: float) -> bytes:
        """Let the devices run, and return what the MCU sends unasked."""
        self._is_cut_off(now_s)
        self._forward(self._devices.update(now_s), now_s)
        for port, (end_s, sequence, data) in list(self._serial_writes.items()):
            if now_s >= end_s:
                del self._serial_writes[port]
                self._emit(WRITE_PORT | REPLY, sequence, now_s)
                self._ask_serial_device(port, data, now_s)
        return self._flush(now_s)

    def _is_cut_off(self, now_s: float) -> bool:
        if now_s >= self._reset_at_s:
            self._reboot(self._reset_at_s + BOOT_S)
        return now_s < self._until_s["silence"] or now_s < self._until_s["reboot"]

    def _reboot(self, until_s: float) -> None:
        self._until_s["reboot"] = self._booted_s = until_s
        self._reset_at_s = math.inf
        self._ports, self._running, self.outputs = None, False, 0
        self._serial_writes.clear()

    def _flush(self, now_s: float) -> bytes:
        if not (self._outgoing or self._held_back):
            return b""
        data, earlier = b"".join(self._outgoing), self._held_back
        self._outgoing.clear()
        self._held_back = b""
        if self._is_cut_off(now_s):
            return b""
        data, self._held_back = self._to_host.carry(data, now_s)
        return earlier + data

    def _emit(
        self, command: int, sequence: int, now_s: float, error: int = 0, body: bytes = b""
    ) -> None:
        self._outgoing.append(encode(command, sequence, self._uptime_ms(now_s), error, body))

    def _uptime_ms(self, now_s: float) -> int:
        return int((now_s - self._booted_s) * 1000)

    def _hear(self, burst: bytes, now_s: float) -> None:
        for command, sequence, _timestamp_ms, _error, body in self._parser.feed(burst):
            if command != WRITE_PORT:
                self._emit(command | REPLY, sequence, now_s, *self._obey(command, body, now_s))
            elif error := self._write_port(sequence, body, now_s):
                self._emit(WRITE_PORT | REPLY, sequence, now_s, error)
        self._parser.discard_unfinished()

    def _obey(self, command: int, body: bytes, now_s: float) -> tuple[int, bytes]:
        """The reply's error and body."""
        match command:
            case protocol.STATE:
                configured = self._ports is not None and not self._old_firmware
                run = protocol.RUNNING if self._running else protocol.IDLE
                return 0, bytes([run, configured, 0, protocol.BRIDGE_MODE])
            case protocol.VERSION:
                tag = b"old" if self._old_firmware else b"current"
                return 0, _VERSION.pack(protocol.EMULATOR_PRODUCT, tag, b"", b"")
            case protocol.RESET:
                self._reset_at_s = min(self._reset_at_s, now_s + RESET_DELAY_S)
                return 0, b""
            case protocol.CONFIGURE:
                return self._configure(body), b""
            case protocol.START if not self._old_firmware:
                return self._start(), b""
            case protocol.READ_INPUTS:
                return 0, U32.pack(self.inputs)
            case protocol.WRITE_OUTPUTS:
                if len(body) != U32.size:
                    return Error.BAD_PAYLOAD, b""
                (self.outputs,) = U32.unpack(body)
                return 0, b""
        return Error.UNKNOWN_COMMAND, b""

    def _configure(self, body: bytes) -> int:
        if self._ports is not None:
            return Error.ALREADY_CONFIGURED
        self._ports = protocol.decode_ports(body)
        if self._ports is None:
            return Error.BAD_PAYLOAD
        self._running = self._old_firmware
        return 0

    def _start(self) -> int:
        if self._ports is None:
            return Error.NOT_CONFIGURED
        if self._running:
            return Error.ALREADY_RUNNING
        self._running = True
        return 0

    def _write_port(self, sequence: int, body: bytes, now_s: float) -> int:
        """The error, if the write is refused. One that is taken is acknowledged when it is out."""
        if not self._running or self._ports is None:
            return Error.NOT_RUNNING
        data = protocol.decode_port_data(body)
        if data is None:
            return Error.BAD_PAYLOAD
        port = body[0]
        if port >= len(self._ports):
            return Error.BAD_PORT
        if self._ports[port].kind == protocol.CAN:
            return self._write_can(sequence, body, now_s)
        if port in self._serial_writes:
            return Error.PORT_BUSY
        end_s = now_s + len(data) * protocol.SERIAL_BITS_PER_BYTE / self._ports[port].baud
        self._serial_writes[port] = end_s, sequence, data
        return 0

    def _write_can(self, sequence: int, body: bytes, now_s: float) -> int:
        frame = protocol.decode_can(body)
        if frame is None:
            return Error.BAD_CAN_DATA
        if body[0] != CAN_PORT or not self._is_on_bus(now_s):
            return Error.CAN_SEND_FAILED
        # Frames are delivered at once, but each holds a slot for as long as the bus would take.
        backlog_s = max(self._bus_free_s - now_s, 0.0)
        full = round(backlog_s / CAN_FRAME_S) >= protocol.QUEUE_SLOTS
        if not full and now_s >= self._until_s["queue_full"]:  # or it is dropped silently
            self._bus_free_s = now_s + backlog_s + CAN_FRAME_S
            self._emit(WRITE_PORT | REPLY, sequence, now_s)
            self._forward(self._devices.receive(frame, now_s), now_s)
        return 0

    def _is_on_bus(self, now_s: float) -> bool:
        if not (self._running and self._ports) or now_s < self._until_s["bus_off"]:
            return False
        return self._ports[CAN_PORT][:2] == (protocol.CAN, protocol.CAN_BIT_RATE)

    def _forward(self, frames: list[CanFrame], now_s: float) -> None:
        if frames and self._is_on_bus(now_s):
            uptime_ms, bodies = self._uptime_ms(now_s), map(protocol.encode_can, frames)
            self._outgoing += [encode(PORT_DATA, 0, uptime_ms, 0, body) for body in bodies]

    def _ask_serial_device(self, port: int, data: bytes, now_s: float) -> None:
        answer = self._serial_devices[port](data) if port in self._serial_devices else b""
        for start in range(0, len(answer), protocol.MOST_PORT_BYTES):
            piece = answer[start : start + protocol.MOST_PORT_BYTES]
            self._emit(PORT_DATA, 0, now_s, 0, protocol.encode_port_data(port, piece))
