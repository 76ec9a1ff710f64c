"""The bridge's slow traffic: its serial ports, and its digital inputs and outputs."""

import math
from collections import deque

from uavsim.chassis.mcu import protocol
from uavsim.chassis.mcu.packets import Packet
from uavsim.chassis.mcu.protocol import READ_INPUTS, SERIAL_PORTS, U32, WRITE_OUTPUTS, WRITE_PORT
from uavsim.errors import InputError, quoted

INPUT_PERIOD_S = 0.2
MOST_WAITING_WRITES = 8  # on each port
MOST_UNREAD_BYTES = 4096  # on each port; the oldest go first


class Peripherals:
    COMMANDS = (WRITE_PORT, WRITE_OUTPUTS, READ_INPUTS)

    def __init__(self) -> None:
        self.inputs = 0
        self._inputs_due_s = -math.inf
        self._outputs: bytes | None = None  # until acknowledged
        self._outputs_asked = False
        self._waiting: dict[int, deque[bytes]] = {port: deque() for port in SERIAL_PORTS}
        self._busy_ports: set[int] = set()  # the MCU takes one write at a time on each
        self._unread = dict.fromkeys(SERIAL_PORTS, b"")

    @property
    def outputs_unwritten(self) -> bool:
        return self._outputs is not None

    @property
    def outputs_due(self) -> bool:
        return self.outputs_unwritten and not self._outputs_asked

    def check_serial(self, port: int, data: bytes = b"") -> None:
        if port not in SERIAL_PORTS:
            raise InputError(f"the serial ports are {SERIAL_PORTS}, not {quoted(port)}")
        if len(data) > protocol.MOST_PORT_BYTES:
            raise InputError(f"a write holds {protocol.MOST_PORT_BYTES} bytes, not {len(data)}")

    def write_serial(self, port: int, data: bytes) -> bool:
        if len(self._waiting[port]) >= MOST_WAITING_WRITES:
            return False
        if data:
            self._waiting[port].append(protocol.encode_port_data(port, data))
        return True

    def hear_serial(self, port: int, data: bytes) -> None:
        self._unread[port] = (self._unread[port] + data)[-MOST_UNREAD_BYTES:]

    def take_serial(self, port: int) -> bytes:
        self.check_serial(port)
        data, self._unread[port] = self._unread[port], b""
        return data

    def discard_serial(self) -> None:
        for waiting in self._waiting.values():
            waiting.clear()

    def write_outputs(self, bits: int) -> None:
        if not 0 <= bits <= 0xFFFFFFFF:
            raise InputError(f"the outputs are 32 bits, not {quoted(bits)}")
        self._outputs = U32.pack(bits)

    def discard_outputs(self) -> None:
        self._outputs = None

    def request(self, now_s: float) -> tuple[int, bytes] | None:
        """The next command and body to send, if any. Each must be settled."""
        if self._outputs is not None and not self._outputs_asked:
            self._outputs_asked = True
            return WRITE_OUTPUTS, self._outputs
        for port, waiting in self._waiting.items():
            if waiting and port not in self._busy_ports:
                self._busy_ports.add(port)
                return WRITE_PORT, waiting.popleft()
        if now_s >= self._inputs_due_s:
            self._inputs_due_s = now_s + INPUT_PERIOD_S
            return READ_INPUTS, b""
        return None

    def settle(self, command: int, body: bytes, reply: Packet | None) -> None:
        """A request was answered, or timed out."""
        if command == WRITE_PORT:
            self._busy_ports.discard(body[0])
        elif command == WRITE_OUTPUTS:
            self._outputs_asked = False
            if reply and body == self._outputs:  # a refusal would only be repeated
                self._outputs = None
        elif command == READ_INPUTS and reply and not reply.error and len(reply.body) == U32.size:
            (self.inputs,) = U32.unpack(reply.body)
